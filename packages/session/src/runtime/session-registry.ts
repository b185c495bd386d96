import { randomUUID } from 'node:crypto';
import type { StoredTurn } from '@acphub/agents';
import {
  type Acknowledgement,
  type CommandOf,
  type Env,
  ErrorCode,
  type Failure,
  HubError,
  hasCode,
  isUnavailable,
  KeyedQueue,
  nextPrompt,
  RETRY_ADVICE,
  type SessionEvent,
  type SessionState,
  sameJson,
  stateAt,
} from '@acphub/protocol';
import type { SessionRequest } from '../core/messages.ts';
import { hostTitle, type SessionEdges } from '../edges.ts';
import { appendEvents } from '../library/copied-history.ts';
import { readSpec, type SessionSpec, specAttachment } from '../spec.ts';
import { summaryOf } from '../summary.ts';
import { readInheritance } from './adoption-record.ts';
import { ARCHIVED, LiveSession } from './live-session.ts';
import { findTerminalTurns, takeUpTerminalTurns } from './terminal-turns.ts';

const RETRY_MS = 1000;
export const STOPPED: Failure = { code: ErrorCode.conflict, message: 'It was stopped, and nothing was changed.' };
const DRAINING: Failure = {
  code: ErrorCode.conflict,
  message: 'The hub is about to stop, and takes no new turn. Send the prompt again once it has stopped.',
};

/**
 * Keeps an actor for each session that has something to do, and none for the others. To revive a session is to make its
 * actor from the journal, and to retire it is to end that actor.
 */
export class SessionRegistry {
  readonly #edges: SessionEdges;
  readonly #live = new Map<string, LiveSession>();
  /** Reviving, commanding and retiring a session never overlap. */
  readonly #queues = new KeyedQueue();
  readonly #uses = new Map<string, AbortController>();
  readonly #stopped: Failure;
  #draining = false;
  #closing = false;

  constructor(edges: SessionEdges) {
    this.#edges = edges;
    const message = `${hostTitle(edges)} was stopped during this turn. ${RETRY_ADVICE}`;
    this.#stopped = { code: ErrorCode.unavailable, message };
    edges.alarms.onDue = (id) =>
      this.#retryAsScheduled(id).catch((err) => edges.log.warn({ session: id, err }, 'could not retry a turn yet'));
  }

  get live(): LiveSession[] {
    return [...this.#live.values()];
  }

  /** Adopts the last hub's agents, marks the turns that have lost theirs, and takes up the queues that were waiting. */
  async recover(): Promise<void> {
    const { directory, keeper } = this.#edges;
    const ids = new Set([...keeper.inheritedSlots, ...(await directory.unsettled())]);
    await Promise.all([...ids].map((id) => this.#inBackground(id, () => this.#takeUp(id))));
  }

  async request(id: string, request: SessionRequest, callerEnv?: Env): Promise<Acknowledgement> {
    if (request.type === 'cancel') this.#callOff([id]);
    // The session's queue is held until the actor has the request, not until the agent has answered it.
    const { acknowledged } = await this.#queues.run(id, async () => {
      let session = await this.#revive(id);
      if (await this.#edges.environments.supply(id, session.spec.env, callerEnv)) session.agent.outdated = true;
      // An imported session has yet to learn what its agent's options are.
      if (request.type === 'configure' && session.resting && session.state.options.length === 0) {
        this.#makeRoom();
        await session.request({ type: 'wake' });
      }
      const repeated = request.type === 'prompt' ? await session.receipt(request.promptId) : undefined;
      if (repeated) return { acknowledged: repeated };
      const prompts = request.type === 'prompt' || request.type === 'retry' || request.type === 'resume';
      if (prompts) {
        if (this.#draining) throw HubError.from(DRAINING);
        if (session.state.archived) throw HubError.from(ARCHIVED);
        session = await this.#bringUpToDate(session, { prompts: true });
      }
      if (!session.running && (prompts || request.type === 'wake')) this.#makeRoom();
      return { acknowledged: session.request(request) };
    });
    return acknowledged;
  }

  equip(id: string, { env, mcpServers, additionalDirectories }: CommandOf<'equip'>): Promise<Acknowledgement> {
    return this.#queues.run(id, async () => {
      const session = await this.#revive(id);
      const { spec } = session;
      const changed = {
        ...spec,
        mcpServers: mcpServers ?? spec.mcpServers,
        additionalDirectories: additionalDirectories ?? spec.additionalDirectories,
        env: env ? await this.#edges.environments.replace(id, env) : spec.env,
      };
      return env || !sameJson(changed, spec) ? session.changeSpec(changed) : { seq: await session.committed() };
    });
  }

  /** Brings the journal up to what the agent's own files have, for a fork. */
  takeUpTerminalTurns(id: string): Promise<unknown> {
    return this.#queues.run(id, async () =>
      (await this.#bringUpToDate(await this.#revive(id), { prompts: false })).committed(),
    );
  }

  /** Ends an idle agent now, which frees its conversation for a terminal. */
  sleep(id: string): Promise<Acknowledgement> {
    return this.#queues.run(id, async () => {
      const session = await this.#revive(id);
      if (session.running && !session.maySleep) {
        const why = 'It is at work, has jobs scheduled, or could not resume its conversation.';
        throw new HubError(
          ErrorCode.conflict,
          `The agent cannot be put to sleep. ${why} \`acphub status\` shows which.`,
        );
      }
      await this.#retire(id, this.#stopped);
      return { seq: await session.committed() };
    });
  }

  /** Ends the session's actor, and runs `then` before anything can bring it back. */
  end<Result>(id: string, reason: Failure, then: () => Promise<Result>): Promise<Result> {
    this.#callOff([id]);
    return this.#queues.run(id, () => this.#retire(id, reason).then(then));
  }

  /** Runs `work` while the session takes no command. A cancel, a deletion or the hub's end aborts the signal. */
  use<Result>(id: string, work: (session: LiveSession, signal: AbortSignal) => Promise<Result>): Promise<Result> {
    return this.#queues.run(id, async () => {
      const use = new AbortController();
      this.#uses.set(id, use);
      try {
        return await work(await this.#revive(id), use.signal);
      } finally {
        this.#uses.delete(id);
      }
    });
  }

  /** The state once the snapshots that are due are recorded, and a fresh one if that is wanted. Commands do not wait. */
  async settleWork(id: string, wantsFresh: (state: SessionState) => boolean): Promise<SessionState> {
    const settle = (session: LiveSession) => ({
      settled: session.settleWork(wantsFresh(session.state)).then(() => session.state),
    });
    // A session that is in use, as during a landing's hooks, is asked directly, since its queue is held.
    const inUse = this.#uses.has(id) ? this.#live.get(id) : undefined;
    return (inUse ? settle(inUse) : await this.#queues.run(id, async () => settle(await this.#revive(id)))).settled;
  }

  /** Ends the agent of a session that is between turns, and lets `work` change the session's place. */
  change<Result>(
    id: string,
    reason: Failure,
    work: (
      spec: SessionSpec,
      state: SessionState,
      commit: (spec: SessionSpec, events: SessionEvent[]) => Promise<void>,
      seq: number,
    ) => Promise<Result>,
    check = (session: LiveSession): unknown => session.state.archived || session.assertBetweenTurns(),
  ): Promise<Result> {
    const { journal, directory, worker } = this.#edges;
    return this.use(id, async (session) => {
      check(session);
      // An archived session's diff is of its worktree as it was left.
      if (!session.state.archived && session.spec.worktree) await session.settleWork(true);
      await this.#retire(id, reason);
      const at = await stateAt(journal, id);
      const commit = async (spec: SessionSpec, events: SessionEvent[]) => {
        const { state } = await appendEvents(journal, id, at, events, specAttachment(spec));
        if (spec.worker !== worker) return;
        await directory.put(summaryOf(spec, state));
        if (state.setup && !state.move) void this.#inBackground(id, () => this.#takeUp(id));
      };
      return work(session.spec, at.state, commit, at.seq);
    });
  }

  /** From now on no turn starts: prompts are refused, and queues are kept for the next start. */
  drain(): void {
    this.#draining = true;
    for (const session of this.#live.values()) session.drain();
  }

  /** Resolves once all that has been read is stored. The agents go on, for the next hub to adopt. */
  async handOver(): Promise<void> {
    this.#closing = true;
    this.#callOff(this.#uses.keys());
    this.#edges.keeper.stopListening();
    await Promise.allSettled(this.live.map((session) => session.handOver()));
  }

  /** Interrupts every turn and ends every agent. Queues are kept for the next start. */
  async close(reason = this.#stopped): Promise<void> {
    this.#closing = true;
    this.#callOff(this.#uses.keys());
    const ids = new Set([...this.#live.keys(), ...this.#queues.keys()]);
    await Promise.all([...ids].map((id) => this.#inBackground(id, () => this.#retire(id, reason))));
    this.#edges.alarms.clear();
  }

  #callOff(ids: Iterable<string>): void {
    for (const id of ids) this.#uses.get(id)?.abort(HubError.from(STOPPED));
  }

  async #retryAsScheduled(id: string): Promise<void> {
    const { retry } = (await this.#queues.run(id, () => this.#revive(id))).state;
    if (retry) await this.request(id, { type: 'retry', promptId: randomUUID(), by: retry.by });
  }

  /** Puts the agent that has been idle longest to sleep if another may not start beside it. */
  #makeRoom(): void {
    const { maxAgents } = this.#edges.settings();
    const running = this.live.filter((session) => session.running);
    if (running.length < maxAgents) return;
    const [idlest] = running
      .filter((session) => session.maySleep)
      .sort((a, b) => (a.state.lastTurn?.endedAt ?? 0) - (b.state.lastTurn?.endedAt ?? 0));
    if (idlest) return idlest.sleep();
    const remedy = 'Wait for one to finish, or raise "maxAgents" in config.json (on a worker, --capacity).';
    throw new HubError(ErrorCode.overloaded, `${maxAgents} agents are already at work. ${remedy}`);
  }

  /**
   * Runs before a prompt or a fork. It replaces an idle agent that was started with old settings, or whose conversation
   * has gone on in the agent's own terminal.
   */
  async #bringUpToDate(session: LiveSession, { prompts }: { prompts: boolean }): Promise<LiveSession> {
    const idle = () => !session.state.turn && !nextPrompt(session.state);
    if (!idle()) return session;
    const turns = await findTerminalTurns(this.#edges, session.spec, session.state, session.agent.profile);
    if (!idle() || (turns.length === 0 && !(prompts && session.agent.outdated && session.mayRestart))) return session;
    await this.#retire(session.spec.id, this.#stopped, prompts);
    return this.#revive(session.spec.id, turns, prompts);
  }

  async #revive(id: string, terminalTurns?: StoredTurn[], restarts?: boolean): Promise<LiveSession> {
    if (this.#closing)
      throw new HubError(ErrorCode.unavailable, `${hostTitle(this.#edges)} is stopping. Try again once it is back.`);
    const live = this.#live.get(id);
    if (live) return live;

    const { journal, directory, keeper } = this.#edges;
    const spec = await readSpec(this.#edges, id);
    await directory.markUnsettled(id, true);
    let at = await stateAt(journal, id);
    const slot = keeper.slot(id);
    const inheritance = readInheritance(slot.inherited(at.seq));
    await slot.takeOver(inheritance.record && at.seq);
    // Turns from a terminal have to be stored now, because a queued prompt starts as soon as there is an actor.
    if (!inheritance.record && (terminalTurns || nextPrompt(at.state)))
      at = await takeUpTerminalTurns(this.#edges, spec, at, terminalTurns);
    const session: LiveSession = new LiveSession(
      spec,
      at,
      this.#edges,
      () => this.#inBackground(id, () => this.#rest(id, session)),
      { slot, ...inheritance, restarts, draining: this.#draining },
    );
    this.#live.set(id, session);
    return session;
  }

  /** Retries in the background: no client will repeat this, and without an actor the session's queue never starts. */
  async #takeUp(id: string): Promise<void> {
    try {
      await this.#revive(id);
    } catch (error) {
      if (this.#closing) throw error;
      if (isUnavailable(error))
        return void setTimeout(() => this.#inBackground(id, () => this.#takeUp(id)), RETRY_MS).unref();
      await this.#edges.keeper.slot(id).takeOver();
      // The hub's list of unsettled sessions includes those of its workers, which are not this host's to take up.
      if (!hasCode(error, ErrorCode.elsewhere)) throw error;
    }
  }

  async #rest(id: string, session: LiveSession): Promise<void> {
    if (this.#live.get(id) !== session || !(session.dispensable || session.broken)) return;
    await this.#retire(id, this.#stopped);
    // A new actor ends what the broken one left open. One that broke without an agent would only break again.
    if (session.broken && session.state.awake && !this.#closing) await this.#takeUp(id);
  }

  async #retire(id: string, reason: Failure, restarts?: boolean): Promise<void> {
    const session = this.#live.get(id);
    if (!session) return this.#edges.keeper.slot(id).takeOver();
    await session.close(reason, restarts);
    this.#live.delete(id);
    const { state } = session;
    if (!session.broken && !nextPrompt(state) && !state.retry) await this.#edges.directory.markUnsettled(id, false);
  }

  async #inBackground(id: string, task: () => Promise<unknown>): Promise<void> {
    await this.#queues
      .run(id, task)
      .catch((err) => this.#edges.log.error({ session: id, err }, 'could not tend a session'));
  }
}
