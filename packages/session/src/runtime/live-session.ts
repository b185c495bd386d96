import { randomUUID } from 'node:crypto';
import type { AgentOutput } from '@acphub/agents';
import type { Slot } from '@acphub/keeper';
import {
  type Acknowledgement,
  type Checkpoint,
  type CommandOf,
  ErrorCode,
  type Failure,
  failureOf,
  HubError,
  isGranted,
  isTextChunk,
  messageOf,
  nextPrompt,
  type Receipt,
  receiptName,
  reduce,
  type SessionEvent,
  type SessionState,
} from '@acphub/protocol';
import { type Actor, createActor } from 'xstate';
import { saveMachine } from '../core/adoption.ts';
import { cancelStopsWork } from '../core/commands.ts';
import type { SessionInput } from '../core/context.ts';
import { sessionMachine } from '../core/machine.ts';
import type { HostEvent, SessionRequest, Settlement } from '../core/messages.ts';
import { type SessionEdges, stoppedUnexpectedly } from '../edges.ts';
import { DEFAULT_TIMEOUTS } from '../settings.ts';
import { type SessionSpec, specAttachment } from '../spec.ts';
import { type Tracked, WorkTracker } from '../work/work-tracker.ts';
import type { Inheritance } from './adoption-record.ts';
import { createAgentActor } from './agent-actor.ts';
import { JournalWriter } from './journal-writer.ts';
import { prepareLaunch } from './launch.ts';
import { type OnEvents, SessionAgent } from './session-agent.ts';
import { SummaryPublisher } from './summary-publisher.ts';

/** Editors open a session with every panel, so one that was never prompted gives its process back soon. */
const UNUSED_IDLE_SECONDS = 60;

export const ARCHIVED: Failure = {
  code: ErrorCode.conflict,
  message: 'The session is archived. Bring it back first, with `acphub unarchive`.',
};

const allows = ({ asks }: SessionState, { askId, answer }: CommandOf<'answer'>) =>
  asks.some((ask) => ask.id === askId && isGranted(ask, answer));

interface Start extends Pick<SessionInput, 'restarts' | 'draining'>, Inheritance {
  slot: Slot;
}

/** A session's actor, wired to the journal, the directory and the operating system. */
export class LiveSession {
  readonly agent: SessionAgent;
  /** Resolves once the directory has the session as this host has it. */
  readonly listed: Promise<void>;
  readonly #work: WorkTracker;
  #spec: SessionSpec;
  readonly #edges: SessionEdges;
  readonly #actor: Actor<typeof sessionMachine>;
  readonly #writer: JournalWriter;
  readonly #tickets = new Map<string, (settlement: Settlement) => void>();
  #timeouts = DEFAULT_TIMEOUTS;
  /** The state once the actor has ended, since snapshots may still be recorded then. */
  #lastState?: SessionState;
  #failure?: Failure;
  #finish = () => {};
  readonly #finished = new Promise<void>((resolve) => {
    this.#finish = resolve;
  });

  /** `onRest` is called when the actor has nothing left to do, or has broken. */
  constructor(
    spec: SessionSpec,
    { seq, state }: Checkpoint,
    edges: SessionEdges,
    onRest: () => void,
    { slot, record, refusal, ...start }: Start,
  ) {
    this.#spec = spec;
    this.#edges = edges;
    const summary = new SummaryPublisher(edges, spec, state, () => this.#actor.getSnapshot().status === 'active');
    this.agent = new SessionAgent(edges, spec, slot, record);
    this.#readTimeouts();
    const onBroken = (error: unknown) => this.#break(error) && onRest();
    this.#writer = new JournalWriter({
      journal: edges.journal,
      sessionId: spec.id,
      seq,
      openCalls: record ? state.calls : [],
      cut: (seq) => this.agent.cut(seq, this.broken ? undefined : saveMachine(this.#actor.getSnapshot())),
      onCommitted: (state) => summary.publish(this.#spec, state),
      onStalled: (error) => {
        edges.log.error({ session: spec.id, reason: messageOf(error) }, 'the journal refuses commits; the agent waits');
        edges.onStalled?.(spec.id, messageOf(error));
        const message = `${messageOf(error)} This request is held, and takes effect once that is mended.`;
        this.#refuseAll({ code: edges.worker ? ErrorCode.held : failureOf(error).code, message });
      },
      onFailed: onBroken,
    });

    const restIfAsleep = () => this.resting && this.#writer.committed().then(onRest, () => {});
    const tracked: Tracked = {
      spec: () => this.#spec,
      state: () => this.state,
      awaited: () => {
        const { unsent, prepared } = this.#actor.getSnapshot().context;
        return prepared ? undefined : unsent?.id;
      },
      record: (events, error) => this.#recordWork(events, error),
      prepared: (turnId) => this.#send({ type: 'prepared', turnId }),
      onIdle: restIfAsleep,
    };
    this.#work = new WorkTracker(edges, tracked, state);

    const agent = createAgentActor({
      adopt: (onEvents) => this.agent.adopt(onEvents),
      prepare: () => this.#prepare(),
      awaitsTrust: () => this.#actor.getSnapshot().hasTag('askingTrust'),
      takeText: (outputs) => this.#takeText(outputs),
      onExit: () => this.agent.noteExit(),
      committed: () => this.#writer.committed(),
    });
    const machine = sessionMachine.provide({
      actors: { agent },
      delays: {
        start: () => this.#readTimeouts().start * 1000,
        cancel: () => this.#timeouts.cancel * 1000,
        idle: ({ context }) =>
          Math.min(this.#timeouts.idle, context.state.prompted ? Infinity : UNUSED_IDLE_SECONDS) * 1000,
      },
    });
    this.#actor = createActor(machine, {
      input: {
        agentName: spec.agent,
        state,
        now: Date.now(),
        idPrefix: randomUUID(),
        adopted: record?.machine,
        cutOffBy: refusal ?? edges.cutOffBy ?? stoppedUnexpectedly(edges),
        ...start,
      },
      ...(edges.clock && { clock: edges.clock }),
    });
    this.#actor.on('recorded', ({ events, state }) => this.#writer.record(events, state));
    this.#actor.on('settled', (settlement) => this.#tickets.get(settlement.ticket)?.(settlement));
    // A change that makes no event still needs a commit, since that is when the keeper gets its record for the next hub.
    slot.onChange = () => this.broken || this.#writer.record([], this.state);
    this.#actor.subscribe({
      next: ({ status }) => {
        slot.onChange();
        if (status === 'active') this.#work.notice();
        restIfAsleep();
      },
      error: onBroken,
      complete: this.#finish,
    });
    this.#actor.start();
    // The summary may be older than the journal, if the hub died between the two.
    this.listed = this.#writer.committed().then(
      () => summary.publish(this.#spec),
      () => {},
    );
  }

  get spec(): SessionSpec {
    return this.#spec;
  }

  /** The agent gets the change with its next start. */
  async changeSpec(spec: SessionSpec): Promise<Acknowledgement> {
    this.#assertWorking();
    this.#spec = spec;
    this.agent.outdated = true;
    this.#writer.record([], this.state, specAttachment(spec));
    return { seq: await this.#writer.committed() };
  }

  get state(): SessionState {
    return this.#lastState ?? this.#actor.getSnapshot().context.state;
  }

  /** Commits what the hub has done in the folder. */
  async record(events: SessionEvent[], spec = this.#spec): Promise<void> {
    this.#assertWorking();
    if (spec !== this.#spec) this.#writer.record([], this.state, specAttachment(spec));
    this.#spec = spec;
    this.#recordWork(events);
    await this.#writer.committed();
  }

  /** Resolves once the snapshots that are due are in the journal, and with `fresh` one of the folder as it is. */
  async settleWork(fresh?: boolean): Promise<void> {
    this.#assertWorking();
    await this.#work.settle(fresh);
    await this.#writer.committed();
  }

  /** Refuses work that changes or copies the folder's files while something else may write to them. */
  assertBetweenTurns(): void {
    const { turn, archived, setup, move } = this.state;
    if (archived) throw HubError.from(ARCHIVED);
    const other = move ? 'a move' : setup === 'running' && "the worktree's setup";
    const busy = turn || nextPrompt(this.state) ? 'a turn' : other;
    if (busy)
      throw new HubError(ErrorCode.conflict, `That cannot be done during ${busy}. Wait for it to end, or cancel it.`);
  }

  get resting(): boolean {
    return this.#actor.getSnapshot().value === 'asleep';
  }

  /** Asleep with everything stored, so that nothing would be lost with the actor. */
  get dispensable(): boolean {
    return this.resting && this.#writer.caughtUp && !this.#work.busy;
  }

  /** It has an agent that is not on its way out. */
  get running(): boolean {
    return !this.resting && !this.#actor.getSnapshot().matches({ awake: 'stopping' });
  }

  get maySleep(): boolean {
    return this.#actor.getSnapshot().can({ type: 'sleep', at: Date.now() });
  }

  /** A new agent could take over from this one, and nothing would be lost. */
  get mayRestart(): boolean {
    const snapshot = this.#actor.getSnapshot();
    return this.maySleep || (snapshot.hasTag('quiet') && snapshot.context.abilities?.resumable === true);
  }

  drain(): void {
    this.#send({ type: 'drain' });
  }

  sleep(): void {
    this.#send({ type: 'sleep' });
  }

  /** Resolves to the journal's position once everything so far is in it. */
  committed(): Promise<number> {
    return this.#writer.committed();
  }

  get broken(): boolean {
    return this.#failure !== undefined;
  }

  async receipt(promptId: string): Promise<Acknowledgement | undefined> {
    this.#assertWorking();
    await this.#writer.committed();
    const json = await this.#edges.journal.attachment(this.#spec.id, receiptName(promptId));
    if (json === undefined) return undefined;
    const released = this.state.queue.some(({ id, held }) => id === promptId && !held);
    const receipt: Receipt = released ? { disposition: 'queued' } : JSON.parse(json);
    return { seq: await this.#writer.committed(), receipt };
  }

  /** Hands the request to the actor at once, and resolves when what came of it is committed. */
  async request(request: SessionRequest): Promise<Acknowledgement> {
    if (request.type === 'cancel' && cancelStopsWork(this.state, request)) this.#work.stopSetup();
    if (request.type === 'cancel' && this.#writer.stalledBy && !this.broken) return this.#stopWithoutCommit(request);
    this.#assertWorking();
    if (request.type === 'answer' && allows(this.state, request) && this.agent.renewAsk(request.askId))
      throw new HubError(
        ErrorCode.conflict,
        'A file has changed since that request was shown, so nothing was approved. Look at it again.',
      );
    const ticket = randomUUID();
    try {
      return await new Promise((resolve, reject) => {
        this.#tickets.set(ticket, ({ error, receipt }) => {
          if (error) reject(HubError.from(error));
          else this.#writer.committed().then((seq) => resolve({ seq, receipt }), reject);
        });
        this.#send({ ...request, ticket });
      });
    } finally {
      this.#tickets.delete(ticket);
    }
  }

  /** Ends the agent and the actor. A running turn is marked as interrupted, for this reason. */
  async close(reason: Failure, restarts = false): Promise<void> {
    if (!this.broken) this.#send({ type: 'close', reason, restarts });
    await this.#finished;
    await this.#work.close();
    // The turn's last snapshot is taken now. If the next actor took it, it would include what people edit until then.
    await this.#work.settle();
    this.#writer.abandon();
    await this.#writer.committed().catch(() => {});
    await this.agent.close();
  }

  /** Stops the setup command, which no other hub could adopt, and waits for the last commit. */
  async handOver(): Promise<void> {
    await this.#work.close();
    await this.committed();
  }

  /** A cancel would reach the agent only after its commit, and a full disk must not keep work from being stopped. */
  async #stopWithoutCommit(cancel: SessionRequest): Promise<Acknowledgement> {
    this.#send({ ...cancel, ticket: randomUUID() });
    if (!this.state.turn || this.#actor.getSnapshot().hasTag('cancelling')) await this.agent.end();
    return { seq: 0, unrecorded: true };
  }

  /** Most of what an agent writes is text in a running turn. That changes no state, so the machine need not step. */
  #takeText(outputs: AgentOutput[]): boolean {
    const snapshot = this.#actor.getSnapshot();
    const { state } = snapshot.context;
    const events = outputs as SessionEvent[];
    const onlyText = events.every((event) => isTextChunk(event) && reduce(state, event) === state);
    if (!onlyText || snapshot.status !== 'active' || !snapshot.hasTag('prompting')) return false;
    this.#writer.record(events, state);
    return true;
  }

  #recordWork(events: SessionEvent[], error?: Failure): void {
    if (this.#actor.getSnapshot().status === 'active') return this.#send({ type: 'worked', events, error });
    // The state is updated even if nothing can be stored, or the tracker would take the same snapshot for ever.
    this.#lastState = events.reduce(reduce, this.state);
    if (!this.broken) this.#writer.record(events, this.#lastState);
  }

  #send(event: HostEvent): void {
    this.#actor.send({ ...event, at: Date.now() });
  }

  #readTimeouts() {
    try {
      this.#timeouts = this.#edges.settings().timeouts;
    } catch {
      // The same mistake in the configuration stops the agent from starting, and is reported there.
    }
    return this.#timeouts;
  }

  async #prepare() {
    this.agent.outdated = false;
    const { setup, ...launch } = await prepareLaunch(this.#edges, this.#spec);
    return { ...launch, connect: (onEvents: OnEvents) => this.agent.start(setup(this.state), onEvents) };
  }

  #assertWorking(): void {
    if (this.#failure) throw HubError.from(this.#failure);
    if (this.#writer.stalledBy) throw this.#writer.stalledBy;
  }

  #refuseAll(error: Failure): void {
    for (const [ticket, settle] of this.#tickets) settle({ ticket, error });
  }

  #break(error: unknown): boolean {
    if (this.#failure) return false;
    this.#edges.log.error({ session: this.#spec.id, err: error }, 'the session broke');
    this.#failure = { code: ErrorCode.internal, message: `The session failed: ${messageOf(error)}. Try again.` };
    this.#actor.stop();
    this.#refuseAll(this.#failure);
    this.#finish();
    return true;
  }
}
