import { existsSync } from 'node:fs';
import { join } from 'node:path';
import {
  type Acknowledgement,
  type CommandOf,
  ErrorCode,
  type Failure,
  HubError,
  KeyedQueue,
  type Move,
  machineOf,
  OWNER,
  type SessionState,
  type Shipping,
} from '@acphub/protocol';
import { branchesOf, deleteIfMerged, findKnown, Git } from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import type { Library } from '../library/library.ts';
import { discard } from '../library/worktrees.ts';
import type { LiveSession } from '../runtime/live-session.ts';
import type { SessionRegistry } from '../runtime/session-registry.ts';
import { readSpec, whoseIs } from '../spec.ts';
import { arrive, type TargetNote } from './arrival.ts';
import {
  assertMovable,
  endedByMove,
  freeSource,
  offerSession,
  passOnEvents,
  progressOf,
  type SourceNote,
} from './departure.ts';
import { landingSteps } from './landing.ts';
import { Leftovers } from './leftovers.ts';
import { SessionNotes } from './notes.ts';
import { Parcels } from './parcels.ts';
import { repositoryFor } from './receiving.ts';

const MOVED: Failure = {
  code: ErrorCode.conflict,
  message: 'The session has gone to another machine, or was deleted.',
};

const changedMeanwhile = (why: string) =>
  new HubError(ErrorCode.unavailable, `${why} while the files were on their way.`);

const isAtRest = ({ turn, setup, subagents }: SessionState) =>
  !turn && setup !== 'running' && !subagents.some(({ status }) => status === 'running');

/** A host's part in moves and in landings from elsewhere. */
export function createShipper(edges: SessionEdges, sessions: SessionRegistry, library: Library) {
  const { folders, snapshots, environments, alarms } = edges;
  const parcels = new Parcels(join(folders.shipping, 'parcels'));
  const notes = new SessionNotes<SourceNote | TargetNote>(join(folders.shipping, 'moves'));
  const leftovers = new Leftovers(edges, sessions, library);
  const queues = new KeyedQueue();
  /** By session: the gateway that is moving it, and the parcel that was offered to that one. */
  const offers = new Map<string, { driver: string; parcel: string }>();

  // The settings of MCP servers may hold secrets.
  const writeNote = (note: SourceNote | TargetNote) =>
    notes.write(note.spec.id, { ...note, spec: { ...note.spec, mcpServers: [] } });

  /** For an attempt that is over. */
  async function clearUp(note: SourceNote | TargetNote): Promise<void> {
    const { id, worktree } = note.spec;
    const whose = await whoseIs(edges, id);
    // Uncommitted work outlives a deleted session, and a fresh one has none of its own.
    if (note.side === 'target' && worktree && (whose === 'elsewhere' || (whose === 'deleted' && note.fresh)))
      await discard(edges, { worktree, start: note.start });
    if (note.side === 'source' && whose === 'elsewhere') await freeSource(edges, note);
    if (whose !== 'ours') await snapshots.forget(id, await environments.ofCaller(undefined));
    offers.delete(id);
    // The note is removed last: until the session is listed as this host's, nothing else would start it after a crash.
    if (whose === 'ours' && note.side === 'target') await takeUp(id);
    await notes.remove(id);
  }

  async function takeUp(id: string) {
    await sessions.use(id, (session) => session.listed);
    const env = environments.held(id);
    if (env) await sessions.equip(id, { type: 'equip', env, by: OWNER });
  }

  const assertReady = (isIt: (move: Move) => boolean) => (session: LiveSession) => {
    const { move } = session.state;
    if (!move || !isIt(move)) throw changedMeanwhile('The move has changed');
    if (!isAtRest(session.state)) throw changedMeanwhile('The agent has gone back to work');
  };

  const shipping: Shipping = {
    ...landingSteps(edges, sessions, parcels),

    depart: (id, moveId, driver) =>
      queues.run(id, async () => {
        const other = offers.get(id);
        if (other && other.driver !== driver && parcels.isInUse(other.parcel)) return undefined;
        const before = await sessions.use(id, async ({ state }) => state);
        if (before.move?.id !== moveId || !isAtRest(before)) return undefined;
        await sessions.takeUpTerminalTurns(id);
        return sessions.change(
          id,
          MOVED,
          async (spec, state, commit, seq) => {
            const move = { ...(state.move as Move), attempt: seq };
            const departure = await offerSession(edges, parcels, spec, state, move);
            await commit(spec, [{ type: 'move_changed', move }, ...endedByMove(before)]);
            await leftovers.noteVisitor(id, departure.origin);
            await writeNote({
              side: 'source',
              attempt: seq,
              spec,
              files: departure.files,
              progress: progressOf(state),
            });
            offers.set(id, { driver, parcel: departure.parcel });
            return departure;
          },
          assertReady((move) => move.id === moveId),
        );
      }),

    arrive: (placement, departure, env) =>
      queues.run(placement.id, async () => {
        const { id } = placement;
        const earlier = await notes.read(id);
        if ((earlier?.attempt ?? 0) > departure.attempt || (await whoseIs(edges, id)) !== 'elsewhere')
          throw changedMeanwhile('Another try has got ahead');
        if (earlier) await clearUp(earlier);
        if (env && !environments.held(id)) await environments.replace(id, env);
        return arrive(edges, writeNote, placement, departure, parcels.folderOf(departure.parcel));
      }),

    passOn: (id, attempt, arrival) =>
      queues.run(id, () =>
        sessions.change(
          id,
          MOVED,
          async (spec, state, commit) => {
            const note = await notes.read(id);
            if (note?.side !== 'source' || note.attempt !== attempt) throw changedMeanwhile('The move has changed');
            if (note.progress !== progressOf(state)) throw changedMeanwhile('The session has changed');
            const next = JSON.parse(arrival.spec);
            const events = await passOnEvents(edges, note, spec, state, arrival, next);
            await edges.directory.markUnsettled(id, false);
            await commit(next, events);
            alarms.set(id, undefined);
          },
          assertReady((move) => move.attempt === attempt),
        ),
      ),

    unsettledMoves: async () => (await notes.all()).map(({ spec, attempt }) => ({ sessionId: spec.id, attempt })),

    deleteLeftovers: () => leftovers.delete(),

    settle: (id, attempt) =>
      queues.run(id, async () => {
        const note = await notes.read(id);
        if (note?.attempt === attempt) await clearUp(note);
      }),

    async wake(id) {
      try {
        await sessions.request(id, { type: 'wake' });
        await sessions.settleWork(id, () => false);
      } catch (error) {
        const { worktree, cwd } = await readSpec(edges, id);
        const start = await new Git(cwd, await environments.ofCaller(undefined)).commitOf('HEAD');
        await library.abandon(id);
        if (worktree) await discard(edges, { worktree, start });
        throw error;
      }
    },

    async dropBranches({ id, origin, worktree }) {
      if (origin?.worker !== machineOf(edges) || !worktree || !existsSync(origin.project)) return;
      const git = new Git(origin.project, await environments.ofCaller(undefined));
      for (const branch of await branchesOf(git))
        if (edges.marks.has('branch', `${id} ${branch}`))
          await deleteIfMerged(git, { ...worktree, away: undefined, branch });
    },

    async expectParcel(id, origin, { parcel, histories }) {
      await leftovers.noteVisitor(id, origin);
      await parcels.open(parcel);
      return findKnown(new Git(repositoryFor(edges, origin).top, await environments.ofCaller(undefined)), histories);
    },
    pack: (...args) => parcels.pack(...args),
    readParcel: (...args) => parcels.read(...args),
    writeParcel: (...args) => parcels.write(...args),
    dropParcel: (parcel) => parcels.drop(parcel),
  };

  return {
    shipping,
    sweep: () => parcels.dropAll(),
    /** Refuses at once what would only fail at the end of the turn. */
    beginMove: (id: string, command: CommandOf<'move'>): Promise<Acknowledgement> =>
      sessions.use(id, async (session) => {
        // It may have been asked for again just as the session arrived.
        if (command.move.to === machineOf(edges) && !session.state.move) return { seq: await session.committed() };
        await assertMovable(edges, session.spec, session.state);
        return session.request(command);
      }),
    /** For a session that is about to be deleted here. Its note would otherwise have the worktree discarded unchecked. */
    forget: async (id: string) => (await whoseIs(edges, id)) === 'ours' && notes.remove(id),
  };
}
