import type { AgentOutput } from '@acphub/agents';
import {
  type Ask,
  type acp,
  type CallUpdate,
  type Failure,
  headline,
  isCall,
  modeOption,
  type Outcome,
  openCall,
  type Prompt,
  reduce,
  SETUP_CALL,
  type SessionEvent,
  type SessionState,
  type SubagentInfo,
  sameJson,
  topicKey,
  updateEvent,
  wordsOf,
} from '@acphub/protocol';
import { entriesOf, withoutAdopting } from './checklists.ts';
import type { SessionContext } from './context.ts';
import type { AgentActorCommand, Settlement } from './messages.ts';
import { type PlanEvent, stepPlan } from './plan-machine.ts';

const STOPPED = { acphub: { ending: 'stopped' } };

/** History from elsewhere may have no times. */
type Moment = { at?: number };

/**
 * One step of a session: the context after it, and the effects that it asks for. The machine decides when something
 * happens; a step knows what must be written so that every start has its end.
 */
export class SessionStep {
  readonly context: SessionContext;
  readonly events: SessionEvent[] = [];
  readonly commands: AgentActorCommand[] = [];
  readonly settlements: Settlement[] = [];

  constructor(context: SessionContext, now = context.now) {
    this.context = { ...context, now };
  }

  get state(): SessionState {
    return this.context.state;
  }

  newId(): string {
    return `${this.context.idPrefix}-${++this.context.idsMade}`;
  }

  record(event: SessionEvent): void {
    this.events.push(event);
    const { retiredTasks } = this.state;
    this.context.state = reduce(this.state, event);
    // `retiredTasks` is a new array exactly when subagents have left the state, and their checklists go with them.
    if (this.state.retiredTasks !== retiredTasks)
      this.#stepPlan({ type: 'plan.owners_left', staying: this.state.subagents.map(({ id }) => id) });
  }

  tell(command: AgentActorCommand): void {
    this.commands.push(command);
  }

  await(ticket: string): void {
    this.context.waiting = [...this.context.waiting, ticket];
  }

  settle(settlement: Settlement): void {
    this.context.waiting = this.context.waiting.filter((ticket) => ticket !== settlement.ticket);
    this.settlements.push(settlement);
  }

  settleWaiting(error?: Failure): void {
    for (const ticket of this.context.waiting) this.settle({ ticket, error });
  }

  absorb(output: AgentOutput): void {
    const { state } = this;
    switch (output.type) {
      case 'update':
        // Output for a call that was closed would replace what clients show rather than extend it.
        if (output.append && isCall(output) && !openCall(state, output.update.toolCallId, output.sub)) break;
        this.record(output);
        break;
      case 'subagent':
        this.#noteSubagent(output.subagent);
        break;
      case 'ask_opened':
        this.#openAsk(output.ask);
        break;
      case 'ask_closed':
        if (state.asks.some(({ id }) => id === output.askId)) this.record(output);
        break;
      case 'titled':
        if (!state.named && output.title && output.title !== state.title) this.record(output);
        break;
      case 'renamed':
        this.record({ type: 'titled', title: output.title, by: state.turn?.prompts.at(-1)?.author });
        break;
      case 'remark':
        if (!output.key || !state.warned?.includes(output.key)) this.record(output);
        break;
      case 'warnings_checked': {
        const keys = state.warned?.filter(
          (key) => key.startsWith(topicKey(output.topic, '')) && !output.keys.includes(key),
        );
        if (keys?.length) this.record({ type: 'warnings_lifted', keys });
        break;
      }
      case 'schedule_changed':
        if (output.jobs !== (state.scheduledJobs ?? 0)) this.record(output);
        break;
      case 'limits_changed':
        if (!sameJson(reduce(state, output).limits, state.limits)) this.record(output);
        break;
      case 'memory_changed':
        if (!sameJson(output.memory, state.memory)) this.record(output);
        break;
      case 'background_changed':
        if (output.tasks !== state.backgroundTasks || !sameJson(output.names ?? [], state.backgroundNames ?? []))
          this.record(output);
        break;
      case 'steer_unheard': {
        const steer = state.turn?.steers?.at(-1);
        if (steer) this.returnPrompt(steer);
        break;
      }
      case 'retrying':
      case 'unknown_update':
      case 'message_retracted':
      case 'context_lost':
        this.record(output);
        break;
      case 'plan.replaced':
        if (!sameJson(output.entries, entriesOf(this.context.plan.context.lists, output.sub))) this.#stepPlan(output);
        break;
      case 'plan.task_returned':
        this.#stepPlan({ ...output, result: withoutAdopting(output.result, state.retiredTasks) });
        break;
      default:
        this.#stepPlan(output);
    }
  }

  setOptions(options: acp.SessionConfigOption[]): void {
    if (sameJson(options, this.state.options)) return;
    const [before, after] = [this.state.options, options].map((each) => modeOption(each)?.currentValue);
    this.record(updateEvent({ sessionUpdate: 'config_option_update', configOptions: options }));
    if (before && after && after !== before)
      this.record(updateEvent({ sessionUpdate: 'current_mode_update', currentModeId: after }));
  }

  /** Without a prompt, a turn that the agent began by itself. */
  startTurn(prompt?: Prompt, { at, retries }: Moment & { retries?: boolean } = { at: this.context.now }): void {
    this.record({ type: 'turn_started', turnId: prompt?.id ?? this.newId(), at, prompt, retries });
    this.context.unsent = prompt;
    this.context.prepared = undefined;
    const title = prompt && !this.state.title && headline(wordsOf(prompt.content), 60);
    if (title) this.record({ type: 'titled', title });
  }

  endTurn(outcome: Outcome, { at }: Moment = { at: this.context.now }): void {
    const { turn } = this.state;
    if (!turn) return;
    this.#stepPlan({ type: 'plan.abandoned' });
    this.context.unsent = undefined;
    const promptIds = turn.prompts.map(({ id }) => id);
    this.record({ type: 'turn_ended', turnId: turn.id, at, promptIds, outcome });
  }

  /** Puts a prompt that the agent never got back in the queue, held. */
  returnPrompt(prompt: Prompt): void {
    this.record({ type: 'prompt_returned', prompt });
    this.record({ type: 'prompts_held', promptIds: [prompt.id] });
  }

  closeAsks(): void {
    for (const { id } of this.state.asks) this.record({ type: 'ask_closed', askId: id });
  }

  /** The agent will report its open calls as failed. This mark lets clients say that they were stopped. */
  markCallsStopped(): void {
    for (const { id, sub } of this.state.calls) this.#changeCall({ toolCallId: id, _meta: STOPPED }, sub);
  }

  /** Ends everything that the agent had under way. */
  closeWork(status: 'cancelled' | 'failed'): void {
    this.closeAsks();
    for (const { checklist: _, steps: __, report: ___, ...subagent } of this.state.subagents) {
      if (subagent.status === 'running') this.#noteSubagent({ ...subagent, status });
    }
    const _meta = status === 'cancelled' ? STOPPED : undefined;
    for (const { id, sub } of this.state.calls)
      if (!id.startsWith(SETUP_CALL)) this.#changeCall({ toolCallId: id, status: 'failed', _meta }, sub);
    this.absorb({ type: 'background_changed', tasks: 0 });
    this.#stepPlan({ type: 'plan.calls_closed' });
  }

  #stepPlan(event: PlanEvent): void {
    const [plan, outputs] = stepPlan(this.context.plan, event);
    this.context.plan = plan;
    // An imported turn's prompt is never sent. Its steps get no times, since the present is not when they happened.
    const at = this.context.unsent ? undefined : this.context.now;
    for (const output of outputs) this.record(output.type === 'update' && !output.sub ? { ...output, at } : output);
  }

  #changeCall(fields: acp.ToolCallUpdate, sub: string | undefined): void {
    this.record(updateEvent({ sessionUpdate: 'tool_call_update', ...fields }, sub));
  }

  #ensureCall({ toolCallId, title, ...rest }: acp.ToolCallUpdate, sub: string | undefined): void {
    if (openCall(this.state, toolCallId, sub)) return;
    const fields = Object.fromEntries(Object.entries(rest).filter(([, value]) => value != null));
    const update: CallUpdate = {
      sessionUpdate: 'tool_call',
      toolCallId,
      title: title ?? 'Tool call',
      status: 'pending',
      ...fields,
    };
    this.record(updateEvent(update, sub));
  }

  /** Clients show a request on its tool call, so there has to be one. */
  #openAsk(ask: Ask): void {
    if (ask.kind === 'permission') this.#ensureCall(ask.toolCall, ask.sub);
    this.record({ type: 'ask_opened', ask });
  }

  /** A subagent lives inside a tool call of its parent, which is open exactly while it runs. */
  #noteSubagent(subagent: SubagentInfo): void {
    const { id, parent, toolCallId, title, status } = subagent;
    const known = this.state.subagents.find((each) => each.id === id);
    if (known?.status === status && known.title === title) return;
    if (status === 'running' || !known)
      this.#ensureCall({ toolCallId, title, kind: 'think', status: 'in_progress' }, parent);
    this.record({ type: 'subagent', subagent });
    if (status !== 'running')
      this.#changeCall({ toolCallId, status: status === 'completed' ? status : 'failed' }, parent);
    else if (known && known.title !== title) this.#changeCall({ toolCallId, title }, parent);
  }
}
