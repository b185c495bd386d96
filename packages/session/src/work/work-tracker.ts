import {
  type Failure,
  messageOf,
  type SessionEvent,
  type SessionState,
  sameJson,
  standingWarning,
} from '@acphub/protocol';
import { repositoryRootOf } from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import type { SessionSpec } from '../spec.ts';
import { account, accountLoss, isFollowed, isSnapshotDue, progressIn, stepsOf } from './accounting.ts';
import { placeOf } from './place.ts';
import { closeSetupCalls, runSetup } from './setup.ts';

/** The session, as its tracker sees it. */
export interface Tracked {
  spec(): SessionSpec;
  state(): SessionState;
  /** The id of a turn whose prompt waits for the folder to be ready. */
  awaited(): string | undefined;
  record(events: SessionEvent[], error?: Failure): void;
  prepared(turnId: string): void;
  onIdle(): void;
}

const SLOW_FAILURE_MS = 30_000;

/** A prompt that is retried keeps its turn's id. */
const turnKey = ({ turn }: SessionState) => turn && `${turn.id} ${turn.startedAt}`;

/**
 * Does in a session's folder whatever its state calls for: the setup command, and snapshots. What is due follows from
 * the state, so the next hub goes on where this one stopped.
 */
export class WorkTracker {
  readonly #edges: SessionEdges;
  readonly #session: Tracked;
  #taking?: Promise<void>;
  #setup?: { stop: AbortController; ended: Promise<void> };
  /** Someone wants a snapshot that nothing else calls for. */
  #wanted: boolean;
  /** The turn whose first snapshot has been taken, or tried. */
  #opened?: string;
  #closing = false;
  /** A snapshot has failed only after a long time, which no further prompt should wait for. */
  #gaveUp = false;

  constructor(edges: SessionEdges, session: Tracked, { work, archived }: SessionState) {
    this.#edges = edges;
    this.#session = session;
    // All that is done in a worktree will land, so its changes count from its start.
    this.#wanted = session.spec().worktree !== undefined && !work && !archived;
  }

  get busy(): boolean {
    return this.#taking !== undefined || this.#setup !== undefined;
  }

  /** To be called after each change of the session. */
  notice(): void {
    if (this.#taking) return;
    const state = this.#session.state();
    const opens = this.#opens(state);
    if (
      this.#wanted ||
      isSnapshotDue(state) ||
      (opens && !this.#gaveUp && repositoryRootOf(this.#session.spec().cwd))
    ) {
      this.#taking = this.#take(state, opens).finally(() => {
        this.#taking = undefined;
        this.#goOn();
      });
      return;
    }
    if (this.#closing || this.#setup) return;
    const awaited = this.#session.awaited();
    if (state.setup && !state.archived && (state.setup !== 'failed' || awaited)) return this.#startSetup();
    if (opens) this.#opened = turnKey(state);
    if (awaited) this.#session.prepared(awaited);
  }

  /** Resolves once the snapshots that are due now are recorded, and with `fresh` one of the folder as it is. */
  async settle(fresh = false): Promise<void> {
    this.#wanted ||= fresh;
    this.notice();
    // The snapshot under way may have begun before this call, so wait for the next one too. Waiting for all of them
    // might never end while an agent is busy.
    await this.#taking;
    await this.#taking;
  }

  stopSetup(): void {
    this.#setup?.stop.abort(new Error('it was stopped'));
  }

  /** Leaves a setup for the session's next actor. */
  async close(): Promise<void> {
    this.#closing = true;
    this.#setup?.stop.abort(null);
    await this.#setup?.ended;
  }

  #opens(state: SessionState): boolean {
    if (!state.turn || state.setup || isFollowed(state) || this.#opened === turnKey(state)) return false;
    // Otherwise the turn was well under way when this hub adopted it.
    return this.#session.awaited() !== undefined || state.turn.prompts.length === 0;
  }

  #goOn(): void {
    this.notice();
    if (!this.busy) this.#session.onIdle();
  }

  #startSetup(): void {
    const session = this.#session;
    const stop = new AbortController();
    const run = async () => {
      session.record(closeSetupCalls(session.state()));
      await runSetup(this.#edges, session.spec(), stop.signal, session.record);
      this.#setup = undefined;
      this.#goOn();
    };
    this.#setup = { stop, ended: Promise.resolve().then(run) };
  }

  async #take(seen: SessionState, opens: boolean): Promise<void> {
    const { snapshots, log } = this.#edges;
    const session = this.#session;
    const spec = session.spec();
    const began = Date.now();
    this.#wanted = false;
    if (opens) this.#opened = turnKey(seen);
    try {
      const place = await placeOf(this.#edges, spec, seen.work?.total.to);
      // A restored backup has the ids of snapshots, and none of their files.
      const usable = seen.work && !snapshots.has(spec.id, seen.work.total.from) ? { ...seen, work: undefined } : seen;
      const id = await snapshots.take(place);
      if (!id) return session.record(accountLoss(seen));
      // It may hold edits of a step that has begun meanwhile, so the next one has to cover both steps.
      const now = session.state();
      if (isFollowed(seen) && (!isFollowed(now) || progressIn(stepsOf(now)) !== progressIn(stepsOf(seen)))) return;
      const events = await account(usable, id, opens, (range) => snapshots.count(place, range));
      if (!sameJson(events, [{ type: 'snapshot', work: seen.work }])) session.record(events);
    } catch (error) {
      this.#gaveUp = Date.now() - began > SLOW_FAILURE_MS;
      log.warn({ session: spec.id, reason: messageOf(error) }, 'could not take a snapshot');
      const warning = standingWarning(
        'The folder could not be snapshotted, so some changes cannot be shown or undone',
        messageOf(error),
      );
      session.record([...accountLoss(seen), warning]);
    }
  }
}
