import { randomUUID } from 'node:crypto';
import {
  answerProblem,
  type Command,
  ErrorCode,
  type Failure,
  hasBackgroundWork,
  type Outcome,
  remark,
  type SessionEvent,
  type SessionState,
} from '@acphub/protocol';
import { and, fromCallback, not, setup } from 'xstate';
import * as commands from './commands.ts';
import { abort, endCutOffWork, endTurn, fail, fallAsleep, interruptAgent, refuseUnconfirmed } from './endings.ts';
import { TRUST } from './launch.ts';
import { Ledger, type SessionContext, type Settlement } from './ledger.ts';
import { runaway } from './limits.ts';
import type { LinkCommand, LinkEvent } from './link.ts';
import { startPlan } from './plan-machine.ts';
import { finishRestoring, lostMode, restoreNext } from './restore.ts';

export type SessionRequest = Exclude<Command, { type: 'sleep' | 'equip' }> | { type: 'wake' };
type MachineEvent =
  commands.Ticketed<SessionRequest> | LinkEvent | { type: 'sleep' } | { type: 'close'; reason: Failure };
type On<Type extends MachineEvent['type']> = Extract<MachineEvent, { type: Type }>;

type Emitted = { type: 'recorded'; events: SessionEvent[]; state: SessionState } | ({ type: 'settled' } & Settlement);

const base = setup({
  types: {
    context: {} as SessionContext,
    events: {} as MachineEvent,
    emitted: {} as Emitted,
    input: {} as { agentName: string; state: SessionState },
  },
  // Each session provides its own link and delays.
  actors: { link: fromCallback<LinkCommand>(() => {}) },
  delays: { start: 0, cancel: 0, idle: 0 },
  guards: {
    hasUnsentPrompt: ({ context }) => context.unsent !== undefined,
    hasQueuedPrompt: ({ context }) => context.state.queue.length > 0 && !context.state.turn,
    hasBackgroundWork: ({ context: { state } }) => state.asks.length > 0 || hasBackgroundWork(state),
    // An agent that cannot resume would lose its conversation, and scheduled jobs run only in its process.
    maySleep: ({ context: { abilities, state } }) =>
      (abilities?.resumable === true || !state.prompted) && !state.scheduledJobs,
    answersValidly: ({ context, event }) =>
      event.type === 'answer' &&
      context.state.asks.some((ask) => ask.id === event.askId && !answerProblem(ask, event.answer)),
    stopsWork: ({ context, event }) => event.type === 'cancel' && commands.cancelStopsWork(context.state, event),
  },
});

/** An action that runs `step` on a ledger and then carries out what it wrote down. */
const act = <Event = unknown>(step: (ledger: Ledger, event: Event) => void) =>
  base.enqueueActions(({ context, event, enqueue }) => {
    const ledger = new Ledger(context);
    step(ledger, event as Event);
    enqueue.assign(ledger.context);
    if (ledger.events.length > 0) enqueue.emit({ type: 'recorded', events: ledger.events, state: ledger.state });
    for (const settlement of ledger.settlements) enqueue.emit({ type: 'settled', ...settlement });
    for (const command of ledger.commands) enqueue.sendTo('link', command);
  });

const CANCELLED: Outcome = { stopReason: 'cancelled' };
const UNTRUSTED: Failure = {
  code: ErrorCode.invalidParams,
  message: 'The prompt was not sent, because the project is not trusted. Send it again to be asked again.',
};

const absorb = act((ledger, { outputs }: On<'agent.output'>) => {
  for (const output of outputs) ledger.absorb(output);
});
const startQueued = act((ledger) => ledger.startTurn(ledger.state.queue[0]));
const withdrawOwnPrompts = act(commands.withdrawOwnPrompts);
const cancelTurn = act((ledger) => abort(ledger, CANCELLED));
const interruptTurn = act((ledger, { reason }: On<'close'>) =>
  abort(ledger, { stopReason: 'interrupted', error: reason }),
);
const endAgent = base.sendTo('link', { type: 'end' });

/** One session: its agent's process, its turns, its queue, its asks and its plans. */
export const sessionMachine = base.createMachine({
  id: 'session',
  context: ({ input }) => ({ ...input, plan: startPlan(input.state), waiting: [] }),
  entry: act(endCutOffWork),
  initial: 'asleep',
  on: {
    prompt: { actions: act(commands.acceptPrompt) },
    edit_prompt: { actions: act(commands.changeQueue) },
    move_prompt: { actions: act(commands.changeQueue) },
    withdraw_prompt: { actions: act(commands.changeQueue) },
    answer: { actions: act(commands.answerAsk) },
    rename: { actions: act(commands.rename) },
    configure: { actions: act(commands.configureLater) },
    wake: { actions: act((ledger, { ticket }: On<'wake'>) => ledger.await(ticket)) },
    cancel: [{ guard: 'stopsWork', actions: [withdrawOwnPrompts, cancelTurn] }, { actions: withdrawOwnPrompts }],
  },
  states: {
    asleep: {
      entry: act(fallAsleep),
      always: [
        { guard: 'hasQueuedPrompt', actions: startQueued },
        { guard: ({ context }) => context.unsent !== undefined || context.waiting.length > 0, target: 'awake' },
      ],
      on: { close: 'closed' },
    },

    awake: {
      entry: act((ledger) => ledger.record({ type: 'agent_changed', awake: true })),
      invoke: { id: 'link', src: 'link' },
      initial: 'waking',
      on: {
        'agent.output': { actions: absorb },
        'agent.failed': {
          target: '.stopping',
          actions: act((ledger, { error }: On<'agent.failed'>) => fail(ledger, error)),
        },
        'agent.exited': {
          target: 'asleep',
          actions: act((ledger, { error }: On<'agent.exited'>) => fail(ledger, error)),
        },
        close: { target: '.closing', actions: interruptTurn },
      },
      states: {
        waking: {
          initial: 'starting',
          after: {
            start: { actions: base.sendTo('link', { type: 'give_up' }) },
          },
          states: {
            starting: {
              on: {
                'agent.untrusted': [
                  {
                    guard: 'hasUnsentPrompt',
                    target: '#askingTrust',
                    actions: act((ledger, { ask }: On<'agent.untrusted'>) =>
                      ledger.absorb({ type: 'ask_opened', ask }),
                    ),
                  },
                  // An editor has only opened its panel. It gets its session, and is asked with its first prompt.
                  { target: '#stopping', actions: act((ledger) => ledger.settleWaiting()) },
                ],
                'agent.ready': {
                  target: 'restoring',
                  actions: act((ledger, { options, steers, resumable }: On<'agent.ready'>) => {
                    ledger.context.abilities = { steers, resumable };
                    ledger.context.restoring = { offered: options, tried: [], waiting: false };
                  }),
                },
                'agent.failed': {
                  guard: ({ context, event }) =>
                    event.forgotten === true && context.state.memory?.conversationId !== undefined,
                  target: '#stopping',
                  actions: act((ledger) => {
                    const reason = `${ledger.context.agentName} no longer has this conversation.`;
                    ledger.record({ type: 'context_lost', id: randomUUID(), reason });
                    ledger.record({ type: 'memory_changed' });
                  }),
                },
              },
            },
            restoring: {
              entry: act(restoreNext),
              always: [
                {
                  guard: ({ context }) => !context.restoring?.waiting && lostMode(context) !== undefined,
                  target: '#stopping',
                  actions: act((ledger) => fail(ledger, lostMode(ledger.context) as Failure)),
                },
                {
                  guard: ({ context }) => !context.restoring?.waiting,
                  target: '#ready',
                  actions: act(finishRestoring),
                },
              ],
              on: {
                'agent.options': {
                  actions: act(({ context }, { options }: On<'agent.options'>) => {
                    context.restoring &&= { ...context.restoring, offered: options };
                  }),
                },
                'agent.configured': {
                  target: 'restoring',
                  reenter: true,
                  actions: act(({ context }, { error }: On<'agent.configured'>) => {
                    context.restoring &&= { ...context.restoring, refusal: error ?? context.restoring.refusal };
                  }),
                },
              },
            },
          },
        },

        askingTrust: {
          id: 'askingTrust',
          always: { guard: ({ context }) => !context.state.turn, target: 'stopping' },
          on: {
            answer: [
              {
                guard: and([
                  'answersValidly',
                  ({ event }) => event.answer.action === 'select' && event.answer.optionId === TRUST,
                ]),
                target: 'waking',
                actions: [act(commands.closeAsk), base.sendTo('link', { type: 'trust' })],
              },
              { guard: 'answersValidly', actions: [act(commands.closeAsk), act((ledger) => fail(ledger, UNTRUSTED))] },
            ],
          },
        },

        ready: {
          id: 'ready',
          always: {
            guard: ({ context }) => runaway(context.agentName, context.state) !== undefined,
            target: 'stopping',
            actions: act((ledger) => fail(ledger, runaway(ledger.context.agentName, ledger.state) as Failure)),
          },
          exit: act(refuseUnconfirmed),
          initial: 'idle',
          on: {
            wake: { actions: act((ledger, { ticket }: On<'wake'>) => ledger.settle({ ticket })) },
            configure: { actions: act(commands.configureAgent) },
            'agent.options': { actions: act((ledger, { options }: On<'agent.options'>) => ledger.setOptions(options)) },
            'agent.configured': {
              actions: act((ledger, { ticket, error }: On<'agent.configured'>) => ledger.settle({ ticket, error })),
            },
          },
          states: {
            idle: {
              initial: 'quiet',
              always: [
                { guard: 'hasQueuedPrompt', actions: startQueued },
                {
                  guard: 'hasUnsentPrompt',
                  target: 'prompting',
                  actions: act((ledger) => {
                    ledger.tell({ type: 'prompt', content: ledger.context.unsent?.content ?? [] });
                    ledger.context.unsent = undefined;
                  }),
                },
              ],
              on: {
                'agent.turn_started': { target: 'prompting', actions: act((ledger) => ledger.startTurn()) },
                'agent.exited': {
                  target: '#session.asleep',
                  actions: act((ledger, { error }: On<'agent.exited'>) => {
                    ledger.record(remark('warning', 'The agent stopped', error.message));
                    fail(ledger, error);
                  }),
                },
              },
              states: {
                quiet: {
                  always: { guard: 'hasBackgroundWork', target: 'background' },
                  after: { idle: { guard: 'maySleep', target: '#stopping' } },
                  on: {
                    'agent.output': { target: 'quiet', reenter: true, actions: absorb },
                    sleep: { guard: 'maySleep', target: '#stopping' },
                  },
                },
                background: {
                  always: {
                    guard: not('hasBackgroundWork'),
                    target: 'quiet',
                  },
                  on: { cancel: { actions: [withdrawOwnPrompts, act(interruptAgent), cancelTurn] } },
                },
              },
            },
            prompting: {
              on: {
                prompt: {
                  guard: ({ context, event }) => event.steer === true && context.abilities?.steers === true,
                  actions: act(commands.steer),
                },
                cancel: {
                  guard: 'stopsWork',
                  target: 'cancelling',
                  actions: [withdrawOwnPrompts, act(interruptAgent)],
                },
                'agent.turn_ended': [
                  // Agents read their credentials when they start, so only a new one notices a login.
                  {
                    guard: ({ context, event }) =>
                      event.outcome.error?.code === ErrorCode.authRequired && context.abilities?.resumable === true,
                    target: '#stopping',
                    actions: act(endTurn),
                  },
                  { target: 'idle', actions: act(endTurn) },
                ],
              },
            },
            cancelling: {
              // A request may cross the cancel on the wire.
              always: { guard: ({ context }) => context.state.asks.length > 0, actions: act(interruptAgent) },
              after: { cancel: { target: '#stopping', actions: cancelTurn } },
              on: {
                cancel: { actions: withdrawOwnPrompts },
                'agent.turn_ended': { target: 'idle', actions: cancelTurn },
                'agent.exited': { target: '#session.asleep', actions: cancelTurn },
              },
            },
          },
        },

        stopping: {
          id: 'stopping',
          entry: endAgent,
          on: { 'agent.failed': {}, 'agent.exited': '#session.asleep' },
        },
        closing: {
          entry: endAgent,
          on: { close: {}, 'agent.failed': {}, 'agent.exited': '#session.closed' },
        },
      },
    },

    closed: { type: 'final', entry: act(fallAsleep) },
  },
});
