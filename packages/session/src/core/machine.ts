import {
  answerProblem,
  ErrorCode,
  type Failure,
  hasBackgroundWork,
  nextPrompt,
  type Outcome,
  remark,
} from '@acphub/protocol';
import { and, assign, enqueueActions, fromCallback, not, or, setup, stateIn } from 'xstate';
import { PHASES, type Phase } from './adoption.ts';
import * as commands from './commands.ts';
import { initialContext, type SessionContext, type SessionInput } from './context.ts';
import {
  abort,
  abortAsDecided,
  abortAtExit,
  endCutOffWork,
  endTurn,
  fail,
  fallAsleep,
  interruptAgent,
  refuseOverdue,
  refuseUnconfirmed,
} from './endings.ts';
import { runaway } from './limits.ts';
import { type AgentActorCommand, type Emitted, type MachineEvent, type On, TRUST } from './messages.ts';
import * as queue from './queue.ts';
import { finishRestoring, lostMode, restoreNext } from './restore.ts';
import { SessionStep } from './step.ts';

const base = setup({
  types: {
    context: {} as SessionContext,
    events: {} as MachineEvent,
    emitted: {} as Emitted,
    input: {} as SessionInput,
  },
  // Each session provides its own agent and delays.
  actors: { agent: fromCallback<AgentActorCommand>(() => {}) },
  delays: { start: 0, cancel: 0, idle: 0 },
  guards: {
    hasUnsentPrompt: ({ context }) => context.unsent !== undefined,
    hasQueuedPrompt: ({ context }) =>
      nextPrompt(context.state) !== undefined && !context.state.turn && !context.state.move && !context.draining,
    awaitsAgent: ({ context }) => context.waiting.length > 0,
    hasBackgroundWork: ({ context: { state } }) => state.asks.length > 0 || hasBackgroundWork(state),
    // An agent that cannot resume would lose its conversation, and scheduled jobs run only in its process.
    maySleep: ({ context: { abilities, state } }) =>
      (abilities?.resumable === true || !state.prompted) && !state.scheduledJobs,
    answersValidly: ({ context, event }) =>
      event.type === 'answer' &&
      context.state.asks.some((ask) => ask.id === event.askId && !answerProblem(ask, event.answer)),
    // An agent may finish just before it hears a prompt that is on its way. The turn then goes on.
    heardEveryPrompt: stateIn('#delivered'),
    stopsWork: ({ context, event }) => event.type === 'cancel' && commands.cancelStopsWork(context.state, event),
  },
});

/** An action that runs `change` on a new step, and then carries out the effects that the step has listed. */
const act = <Event extends MachineEvent = MachineEvent>(change: (step: SessionStep, event: Event) => void) =>
  enqueueActions<SessionContext, Event, undefined, MachineEvent, never, never, never, never, Emitted>(
    ({ context, event, enqueue }) => {
      const step = new SessionStep(context, event.at);
      change(step, event);
      enqueue.assign(step.context);
      if (step.events.length > 0) enqueue.emit({ type: 'recorded', events: step.events, state: step.state });
      for (const settlement of step.settlements) enqueue.emit({ type: 'settled', ...settlement });
      for (const command of step.commands) enqueue.sendTo('agent', command);
      if (step.commands.some(({ type }) => type === 'prompt')) enqueue.raise({ type: 'prompt_told' });
    },
  );

/** Marks a state that the next hub can take up. */
const phase = (name: Phase) => ({ id: name, tags: name });

const CANCELLED: Outcome = { stopReason: 'cancelled' };
const UNTRUSTED: Failure = {
  code: ErrorCode.invalidParams,
  message: 'The prompt was not sent, because the project is not trusted. Send it again to be asked again.',
};

const absorb = act((step, { outputs }: On<'agent.output'>) => {
  for (const output of outputs) step.absorb(output);
});
const startQueued = act(queue.startNext);
const deliverPrompt = act(queue.deliverPrompt);
const cancelWaiting = act(commands.cancelWaiting);
const cancelTurn = act((step) => abort(step, CANCELLED));
const interruptTurn = act((step) =>
  abort(step, { stopReason: 'interrupted', error: step.context.closedFor as Failure }),
);
const refuseWhileClosing = act((step, { ticket }: On<'prompt' | 'retry'>) =>
  step.settle({ ticket, error: step.context.closedFor }),
);
const endAgent = base.sendTo('agent', { type: 'end' });

/** One session: its agent's process, its turns, its queue, its asks and its plans. */
export const sessionMachine = base.createMachine({
  id: 'session',
  context: ({ input }) => initialContext(input),
  initial: 'reviving',
  on: {
    prompt: { actions: act(commands.acceptPrompt) },
    edit_prompt: { actions: act(commands.changeQueue) },
    move_prompt: { actions: act(commands.changeQueue) },
    withdraw_prompt: { actions: act(commands.changeQueue) },
    answer: { actions: act(commands.answerAsk) },
    resume: { actions: act(queue.resume) },
    retry: { actions: act(queue.retry) },
    dismiss: { actions: act(queue.dismiss) },
    drain: { actions: assign({ draining: true }) },
    worked: {
      actions: act((step, { events, error }: On<'worked'>) => {
        for (const event of events) event.type === 'remark' ? step.absorb(event) : step.record(event);
        if (error && step.context.unsent) fail(step, error);
      }),
    },
    prepared: {
      guard: ({ context, event }) => context.unsent?.id === event.turnId,
      actions: assign({ prepared: true }),
    },
    move: { actions: act(commands.beginMove) },
    call_off_move: { actions: act(commands.callOffMove) },
    rename: { actions: act(commands.rename) },
    configure: { actions: act(commands.configureLater) },
    wake: { actions: act((step, { ticket }: On<'wake'>) => step.await(ticket)) },
    cancel: [{ guard: 'stopsWork', actions: [cancelWaiting, cancelTurn] }, { actions: cancelWaiting }],
  },
  states: {
    // An adopted session enters the state that it was in, which sets that state's deadlines anew.
    reviving: {
      always: [
        ...PHASES.map((name) => ({
          guard: ({ context }: { context: SessionContext }) => context.adoptedPhase === name,
          target: `#${name}`,
        })),
        { target: 'asleep', actions: act(endCutOffWork) },
      ],
    },

    asleep: {
      entry: act(fallAsleep),
      always: [
        { guard: 'hasQueuedPrompt', actions: startQueued },
        { guard: or(['hasUnsentPrompt', 'awaitsAgent']), target: 'awake' },
      ],
      on: { close: 'closed' },
    },

    awake: {
      entry: [
        assign({ restarts: false }),
        act((step) => step.state.awake || step.record({ type: 'agent_changed', awake: true })),
      ],
      invoke: { id: 'agent', src: 'agent' },
      initial: 'waking',
      on: {
        'agent.output': { actions: absorb },
        'agent.failed': {
          target: '.stopping',
          actions: act((step, { error }: On<'agent.failed'>) => abortAtExit(step, { stopReason: 'failed', error })),
        },
        'agent.exited': {
          target: 'asleep',
          actions: act((step, { error }: On<'agent.exited'>) => fail(step, error)),
        },
        close: {
          target: '.closing',
          actions: assign(({ event }) => ({ closedFor: event.reason, restarts: event.restarts })),
        },
      },
      states: {
        waking: {
          initial: 'starting',
          after: {
            start: { actions: base.sendTo('agent', { type: 'give_up' }) },
          },
          states: {
            starting: {
              ...phase('starting'),
              on: {
                'agent.untrusted': [
                  {
                    guard: 'hasUnsentPrompt',
                    target: '#askingTrust',
                    actions: act((step, { ask }: On<'agent.untrusted'>) => step.absorb({ type: 'ask_opened', ask })),
                  },
                  // An editor has only opened its panel. It gets its session, and is asked with its first prompt.
                  { target: '#stopping', actions: act((step) => step.settleWaiting()) },
                ],
                'agent.ready': {
                  target: 'restoring',
                  actions: act((step, { options, steers, resumable }: On<'agent.ready'>) => {
                    step.context.abilities = { steers, resumable };
                    step.context.restoring = { offered: options, tried: [], waiting: false };
                  }),
                },
                'agent.failed': {
                  guard: ({ context, event }) =>
                    event.forgotten === true && context.state.memory?.conversationId !== undefined,
                  target: '#stopping',
                  actions: act((step) => {
                    const reason = `${step.context.agentName} no longer has this conversation.`;
                    step.record({ type: 'context_lost', id: step.newId(), reason });
                    step.record({ type: 'memory_changed' });
                  }),
                },
              },
            },
            restoring: {
              ...phase('restoring'),
              entry: act(restoreNext),
              always: [
                {
                  guard: ({ context }) => !context.restoring?.waiting && lostMode(context) !== undefined,
                  target: '#stopping',
                  actions: act((step) => fail(step, lostMode(step.context) as Failure)),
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
                    context.restoring &&= {
                      ...context.restoring,
                      waiting: false,
                      refusal: error ?? context.restoring.refusal,
                    };
                  }),
                },
              },
            },
          },
        },

        askingTrust: {
          ...phase('askingTrust'),
          always: { guard: ({ context }) => !context.state.turn, target: 'stopping' },
          on: {
            answer: [
              {
                guard: and([
                  'answersValidly',
                  ({ event }) => event.answer.action === 'select' && event.answer.optionId === TRUST,
                ]),
                target: 'waking',
                actions: [act(commands.closeAsk), base.sendTo('agent', { type: 'trust' })],
              },
              { guard: 'answersValidly', actions: [act(commands.closeAsk), act((step) => fail(step, UNTRUSTED))] },
            ],
          },
        },

        ready: {
          id: 'ready',
          always: {
            guard: ({ context }) => runaway(context.agentName, context.state) !== undefined,
            target: 'stopping',
            actions: act((step) =>
              abortAtExit(step, {
                stopReason: 'failed',
                error: runaway(step.context.agentName, step.state) as Failure,
              }),
            ),
          },
          exit: act(refuseUnconfirmed),
          type: 'parallel',
          on: {
            wake: { actions: act((step, { ticket }: On<'wake'>) => step.settle({ ticket })) },
            configure: { actions: act(commands.configureAgent) },
            'agent.options': { actions: act((step, { options }: On<'agent.options'>) => step.setOptions(options)) },
            'agent.configured': {
              actions: act((step, { ticket, error }: On<'agent.configured'>) => step.settle({ ticket, error })),
            },
          },
          states: {
            work: {
              initial: 'idle',
              states: {
                idle: {
                  ...phase('idle'),
                  initial: 'quiet',
                  always: [
                    { guard: 'hasQueuedPrompt', actions: startQueued },
                    { guard: 'hasUnsentPrompt', target: 'preparing' },
                  ],
                  on: {
                    'agent.turn_started': { target: 'prompting', actions: act((step) => step.startTurn()) },
                    'agent.exited': {
                      target: '#session.asleep',
                      actions: act((step, { error }: On<'agent.exited'>) => {
                        step.record(remark('warning', 'The agent stopped', error.message));
                        fail(step, error);
                      }),
                    },
                  },
                  states: {
                    quiet: {
                      tags: 'quiet',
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
                      on: { cancel: { actions: [cancelWaiting, act(interruptAgent), cancelTurn] } },
                    },
                  },
                },
                // No edit may get ahead of the setup command, or of the turn's first snapshot. Both have deadlines.
                preparing: {
                  // A hub that adopts the session here enters `idle`, and prepares the folder again.
                  tags: 'idle',
                  always: [
                    { guard: not('hasUnsentPrompt'), target: 'idle' },
                    { guard: ({ context }) => context.prepared === true, target: 'prompting', actions: deliverPrompt },
                  ],
                  on: {
                    'agent.turn_started': { target: 'prompting', actions: deliverPrompt },
                    cancel: {
                      guard: and(['stopsWork', 'hasBackgroundWork']),
                      actions: [cancelWaiting, act(interruptAgent), cancelTurn],
                    },
                  },
                },
                prompting: {
                  ...phase('prompting'),
                  on: {
                    prompt: {
                      guard: ({ context, event }) => event.steer === true && context.abilities?.steers === true,
                      actions: act(commands.steer),
                    },
                    cancel: {
                      guard: 'stopsWork',
                      target: 'cancelling',
                      actions: [cancelWaiting, act(interruptAgent)],
                    },
                    'agent.turn_ended': [
                      // Agents read their credentials when they start, so only a new one notices a login.
                      {
                        guard: and([
                          'heardEveryPrompt',
                          ({ context, event }) =>
                            event.outcome.error?.code === ErrorCode.authRequired &&
                            context.abilities?.resumable === true,
                        ]),
                        target: '#stopping',
                        actions: act(endTurn),
                      },
                      { guard: 'heardEveryPrompt', target: 'idle', actions: act(endTurn) },
                    ],
                  },
                },
                cancelling: {
                  ...phase('cancelling'),
                  // A request may cross the cancel on the wire.
                  always: { guard: ({ context }) => context.state.asks.length > 0, actions: act(interruptAgent) },
                  after: { cancel: { target: '#stopping', actions: act((step) => abortAtExit(step, CANCELLED)) } },
                  on: {
                    cancel: { actions: cancelWaiting },
                    'agent.turn_ended': { guard: 'heardEveryPrompt', target: 'idle', actions: cancelTurn },
                    'agent.exited': { target: '#session.asleep', actions: cancelTurn },
                  },
                },
              },
            },

            prompts: {
              initial: 'delivered',
              states: {
                delivered: { id: 'delivered', on: { prompt_told: 'onItsWay' } },
                onItsWay: {
                  on: {
                    // Prompts are sent in order, so the latest stands for them all.
                    'agent.prompt_sent': {
                      guard: ({ context, event }) => context.state.turn?.prompts.at(-1)?.id === event.promptId,
                      target: 'delivered',
                    },
                  },
                },
              },
            },

            settings: {
              initial: 'confirmed',
              states: {
                confirmed: { always: { guard: 'awaitsAgent', target: 'confirming' } },
                confirming: {
                  always: { guard: not('awaitsAgent'), target: 'confirmed' },
                  after: { start: { actions: act(refuseOverdue) } },
                },
              },
            },
          },
        },

        stopping: {
          id: 'stopping',
          tags: ['stopping', 'endingAgent'],
          entry: endAgent,
          on: { 'agent.failed': {}, 'agent.exited': { target: '#session.asleep', actions: act(abortAsDecided) } },
        },
        closing: {
          tags: 'endingAgent',
          entry: endAgent,
          on: {
            prompt: { actions: refuseWhileClosing },
            retry: { actions: refuseWhileClosing },
            close: {},
            'agent.failed': {},
            // The turn ends only now, so that what the agent still wrote stands above its end.
            'agent.exited': { target: '#session.closed', actions: [act(abortAsDecided), interruptTurn] },
          },
        },
      },
    },

    closed: { type: 'final', entry: act(fallAsleep) },
  },
});
