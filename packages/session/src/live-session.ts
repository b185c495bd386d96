import { randomUUID } from 'node:crypto';
import type { AgentConnection, ConnectOptions, Profile } from '@acphub/agents';
import {
  type Acknowledgement,
  type Checkpoint,
  ErrorCode,
  type Failure,
  failureOf,
  HubError,
  messageOf,
  type Receipt,
  type SessionState,
  summarize,
} from '@acphub/protocol';
import { type Actor, createActor } from 'xstate';
import type { SessionEdges } from './edges.ts';
import { prepareLaunch } from './launch.ts';
import type { Settlement } from './ledger.ts';
import { createLink } from './link.ts';
import { type SessionRequest, sessionMachine } from './machine.ts';
import { Recorder, receiptName } from './recorder.ts';
import { type SessionSpec, specAttachment } from './spec.ts';

/** Editors open a session with every panel, so one that was never prompted gives its process back soon. */
const UNUSED_IDLE_SECONDS = 60;
const REPUBLISH_MS = 2000;

/** A session's actor, wired to the journal, the directory and the operating system. */
export class LiveSession {
  /** What its agent was last started with. */
  profile?: Profile;
  /** Its agent was started with something that has been changed since. */
  outdated = false;
  #spec: SessionSpec;
  readonly #edges: SessionEdges;
  readonly #actor: Actor<typeof sessionMachine>;
  readonly #recorder: Recorder;
  readonly #tickets = new Map<string, (settlement: Settlement) => void>();
  /** Held outside the machine, because an actor that throws runs none of its clean-up. */
  #agent?: AgentConnection;
  #timeouts = { start: 0, cancel: 0, idle: 0 };
  #committedState: SessionState;
  #summary = '';
  #markedConversation?: string;
  #failure?: Failure;
  #finish = () => {};
  readonly #finished = new Promise<void>((resolve) => {
    this.#finish = resolve;
  });

  /** `onRest` is called when the actor has nothing left to do, or has broken. */
  constructor(spec: SessionSpec, { seq, state }: Checkpoint, edges: SessionEdges, onRest: () => void) {
    this.#spec = spec;
    this.#edges = edges;
    this.#committedState = state;
    const onBroken = (error: unknown) => this.#break(error) && onRest();
    this.#recorder = new Recorder({
      journal: edges.journal,
      sessionId: spec.id,
      seq,
      onCommitted: (state) => this.#publish(state),
      onStalled: (error) => {
        edges.log.error({ session: spec.id, reason: messageOf(error) }, 'the journal refuses commits; the agent waits');
        edges.onStalled?.(spec.id, messageOf(error));
        const message = `${messageOf(error)} This request is held, and takes effect once that is mended.`;
        this.#refuseAll({ ...failureOf(error), message });
      },
      onFailed: onBroken,
    });

    const link = createLink({
      prepare: () => this.#prepare(),
      committed: () => this.#recorder.committed(),
    });
    const machine = sessionMachine.provide({
      actors: { link },
      delays: {
        start: () => this.#readTimeouts().start * 1000,
        cancel: () => this.#timeouts.cancel * 1000,
        idle: ({ context }) =>
          Math.min(this.#timeouts.idle, context.state.prompted ? Infinity : UNUSED_IDLE_SECONDS) * 1000,
      },
    });
    this.#actor = createActor(machine, {
      input: { agentName: spec.agent, state },
      ...(edges.clock && { clock: edges.clock }),
    });
    this.#actor.on('recorded', ({ events, state }) => this.#recorder.record(events, state));
    this.#actor.on('settled', (settlement) => this.#tickets.get(settlement.ticket)?.(settlement));
    this.#actor.subscribe({
      next: ({ value }) => value === 'asleep' && this.#recorder.committed().then(onRest, () => {}),
      error: onBroken,
      complete: this.#finish,
    });
    this.#actor.start();
    // The summary may be older than the journal, if the hub died between the two.
    this.#recorder.committed().then(
      () => this.#publish(this.#committedState),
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
    this.outdated = true;
    this.#recorder.record([], this.state, specAttachment(spec));
    return { seq: await this.#recorder.committed() };
  }

  get state(): SessionState {
    return this.#actor.getSnapshot().context.state;
  }

  get resting(): boolean {
    return this.#actor.getSnapshot().value === 'asleep';
  }

  /** Asleep with everything stored, so that nothing would be lost with the actor. */
  get dispensable(): boolean {
    return this.resting && this.#recorder.caughtUp;
  }

  /** It has an agent that is not on its way out. */
  get running(): boolean {
    return !this.resting && !this.#actor.getSnapshot().matches({ awake: 'stopping' });
  }

  get maySleep(): boolean {
    return this.#actor.getSnapshot().can({ type: 'sleep' });
  }

  sleep(): void {
    this.#actor.send({ type: 'sleep' });
  }

  /** Resolves to the journal's position once everything so far is in it. */
  committed(): Promise<number> {
    return this.#recorder.committed();
  }

  get broken(): boolean {
    return this.#failure !== undefined;
  }

  async receipt(promptId: string): Promise<Acknowledgement | undefined> {
    this.#assertWorking();
    await this.#recorder.committed();
    const json = await this.#edges.journal.attachment(this.#spec.id, receiptName(promptId));
    return json === undefined
      ? undefined
      : { seq: await this.#recorder.committed(), receipt: JSON.parse(json) as Receipt };
  }

  /** Hands the request to the actor at once, and resolves when what came of it is committed. */
  async request(request: SessionRequest): Promise<Acknowledgement> {
    this.#assertWorking();
    const ticket = randomUUID();
    let deadline: NodeJS.Timeout | undefined;
    try {
      return await new Promise((resolve, reject) => {
        this.#tickets.set(ticket, ({ error, receipt }) => {
          if (error) reject(HubError.from(error));
          else this.#recorder.committed().then((seq) => resolve({ seq, receipt }), reject);
        });
        this.#actor.send({ ...request, ticket });
        if (request.type !== 'configure' || this.resting) return;
        const silent = new HubError(ErrorCode.internal, `${this.#spec.agent} did not confirm the change. Try again.`);
        deadline = setTimeout(reject, this.#timeouts.start * 1000, silent);
      });
    } finally {
      clearTimeout(deadline);
      this.#tickets.delete(ticket);
    }
  }

  /** Ends the agent and the actor. A running turn is marked as interrupted, for this reason. */
  async close(reason: Failure): Promise<void> {
    if (!this.broken) this.#actor.send({ type: 'close', reason });
    await this.#finished;
    this.#recorder.abandon();
    await this.#recorder.committed().catch(() => {});
    await this.#agent?.end();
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
    this.outdated = false;
    const { connect, profile, ...launch } = await prepareLaunch(this.#edges, this.#spec);
    this.profile = profile;
    return {
      ...launch,
      connect: (onEvents: ConnectOptions['onEvents']) => (this.#agent = connect(this.state, onEvents)),
    };
  }

  async #publish(state: SessionState): Promise<void> {
    this.#committedState = state;
    const summary = summarize(this.#spec, state);
    if (summary.conversationId && summary.conversationId !== this.#markedConversation)
      this.#edges.marks.add('conversation', summary.conversationId);
    this.#markedConversation = summary.conversationId;
    const json = JSON.stringify(summary);
    if (json === this.#summary) return;
    this.#summary = json;
    await this.#edges.directory.put(summary).catch((error) => {
      this.#summary = '';
      setTimeout(
        () => this.#actor.getSnapshot().status === 'active' && this.#publish(this.#committedState),
        REPUBLISH_MS,
      ).unref();
      this.#edges.log.error({ session: summary.id, reason: messageOf(error) }, 'could not update the list of sessions');
    });
  }

  #assertWorking(): void {
    if (this.#failure) throw HubError.from(this.#failure);
    if (this.#recorder.stalledBy) throw this.#recorder.stalledBy;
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
