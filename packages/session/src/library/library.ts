import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { historyOf } from '@acphub/agents';
import {
  type Adoption,
  type Author,
  type Caller,
  type Checkpoint,
  ErrorCode,
  type Failure,
  type ForkOptions,
  initialState,
  type Maker,
  machineOf,
  type NewSession,
  OWNER,
  type Remark,
  type Removal,
  type SessionEvent,
  standingWarning,
} from '@acphub/protocol';
import { addWorktree, planWorktree, withHome } from '@acphub/workspace';
import { titled } from '../core/commands.ts';
import { type SessionEdges, settingsFor, wireLogPath } from '../edges.ts';
import type { SessionRegistry } from '../runtime/session-registry.ts';
import { defaultAgentOf, findProfile } from '../settings.ts';
import { assertFolder, readDeletedSpec, readSpec, type SessionSpec, whoseIs, writeSpec } from '../spec.ts';
import { addRealProjects, summaryOf } from '../summary.ts';
import { setupFor } from '../work/setup.ts';
import { appendEvents, appendStoredTurns, copyParentHistory } from './copied-history.ts';
import { findForkPoint, forkEvents, freeForkName, planForkWorktree } from './forks.ts';
import { findConversation } from './imports.ts';
import { rescueShelved } from './shelving.ts';
import { UnfinishedSessions } from './unfinished.ts';
import { allOrNothing, listOldWorktrees, makingGit, removeWorktree, sweepWorktrees } from './worktrees.ts';

export const DELETED: Failure = { code: ErrorCode.notFound, message: 'The session was deleted.' };
const START = { seq: 0, state: initialState };

/** Makes sessions, new or from other history, and removes them. */
export class Library {
  readonly #edges: SessionEdges;
  readonly #sessions: SessionRegistry;
  /** Sessions that may have history and files, but no entry in the directory: those being made or erased. */
  readonly #unlisted: UnfinishedSessions;
  /** Sessions whose deletion has begun. They are still listed, but may have lost their worktrees. */
  readonly #deleting: UnfinishedSessions;

  constructor(edges: SessionEdges, sessions: SessionRegistry) {
    this.#edges = edges;
    this.#sessions = sessions;
    const notes = join(edges.folders.marks, 'unfinished', machineOf(edges));
    this.#unlisted = new UnfinishedSessions(join(notes, 'unlisted'));
    this.#deleting = new UnfinishedSessions(join(notes, 'deleting'));
  }

  async create(session: NewSession, caller: Caller = {}, warning?: Remark): Promise<string> {
    const { agent: wanted, additionalDirectories, mcpServers, wireLog, name, base, branch } = session;
    // Links stay in it, because an editor knows the agent's files by the path that it gave.
    const cwd = withHome(session.cwd);
    const edges = this.#edges;
    const { journal, folders, environments } = edges;
    const settings = await settingsFor(edges, caller);
    const { leaving } = caller;
    const agent = (leaving && wanted) || findProfile(settings, wanted ?? defaultAgentOf(settings)).name;
    await Promise.all([cwd, ...additionalDirectories].map(assertFolder));
    const identity = this.#newIdentity(caller.person);
    const establish = async (place: Pick<SessionSpec, 'cwd' | 'worktree'>, remarks: Remark[] = []) => {
      const env = caller.env && (await environments.replace(identity.id, caller.env));
      const spec = {
        ...identity,
        ...place,
        agent,
        additionalDirectories,
        mcpServers,
        wireLog,
        env,
        needsTrust: caller.unattended,
      };
      const by = { ...OWNER, ...identity.createdBy };
      const events: SessionEvent[] = [
        ...(name ? [titled(name, by)] : []),
        ...(warning ? [warning] : []),
        ...remarks,
        ...(setupFor(settings, spec) ? [{ type: 'setup_changed', setup: 'due' } as const] : []),
        ...(leaving ? [{ type: 'move_changed', move: leaving } as const] : []),
      ];
      return this.#establish(spec, {
        wake: !leaving,
        seed: events.length > 0 ? () => appendEvents(journal, spec.id, START, events) : undefined,
      });
    };
    if (!session.worktree && base === undefined && branch === undefined) return establish({ cwd });

    const git = makingGit(edges, cwd, await environments.ofCaller(caller.env));
    const request = { project: cwd, parent: folders.worktrees, sessionId: identity.id, name, base, branch };
    const plan = await planWorktree(git, request);
    const { start, ...place } = plan;
    return allOrNothing(edges, { ...plan, newSession: identity.id }, async () =>
      establish(place, await addWorktree(git, plan)),
    );
  }

  async fork(parentId: string, by: Author, options: ForkOptions = {}): Promise<string> {
    const edges = this.#edges;
    const point = await findForkPoint(edges, this.#sessions, parentId, options.at);
    const identity = this.#newIdentity(by);
    const name = options.name ?? (await freeForkName(edges, point.title));
    const worktree = await planForkWorktree(edges, point, identity.id, options.name);
    const spec = { ...point.spec, ...identity, ...worktree?.place };
    const seed = async () => {
      edges.environments.copy(parentId, spec.id);
      await edges.snapshots.share(parentId, spec.id);
      const remarks = (await worktree?.make(spec)) ?? [];
      const copied = await copyParentHistory(edges, parentId, point.checkpoint, spec.id, by);
      return appendEvents(edges.journal, spec.id, copied, [
        titled(name, by),
        ...remarks,
        ...(await forkEvents(edges, point, spec)),
      ]);
    };
    const establish = () => this.#establish(spec, { wake: true, seed });
    return worktree ? allOrNothing(edges, { ...worktree.plan, newSession: spec.id }, establish) : establish();
  }

  async adopt(
    adoption: Adoption,
    by: Author,
    caller: Caller = {},
    allow = async (_cwd: string) => {},
  ): Promise<string> {
    const { journal, keeper, environments } = this.#edges;
    const settings = await settingsFor(this.#edges, caller);
    if (adoption.agent) findProfile(settings, adoption.agent);
    const { agent, nativeId, title, cwd, folderGone } = await findConversation(
      this.#edges,
      settings.profiles,
      adoption,
    );
    await allow(cwd);

    const identity = this.#newIdentity(by);
    const env = caller.env && (await environments.replace(identity.id, caller.env));
    const spec = { ...identity, agent, cwd, additionalDirectories: [], mcpServers: [], env };
    const profile = findProfile(settings, agent);
    const turns = historyOf(profile)?.read({ profile, lineage: keeper.hubLineage, nativeId, cwd }) ?? [];
    const seed = async () => {
      const seeded = await appendStoredTurns(journal, spec, START, turns, by, (step) => {
        step.absorb({ type: 'titled', title });
        step.absorb({ type: 'memory_changed', memory: { conversationId: nativeId } });
      });
      const gone = standingWarning(
        `The folder ${cwd} is gone`,
        'The history can be read. Before you send a prompt, restore the folder, or name its new place with `acphub path SESSION --set FOLDER`.',
      );
      return folderGone ? appendEvents(journal, spec.id, seeded, [gone]) : seeded;
    };
    // The agent stays asleep, so that its own files are untouched until someone prompts.
    return this.#establish(spec, { wake: false, seed });
  }

  remove(id: string): Promise<Removal> {
    const edges = this.#edges;
    const deletion = async () => {
      const spec =
        (await whoseIs(edges, id)) === 'deleted' ? await readDeletedSpec(edges, id) : await readSpec(edges, id);
      const remains = spec && ((await rescueShelved(edges, spec)) ?? (await removeWorktree(edges, spec)));
      await this.#erase(id);
      return remains ?? {};
    };
    // The note is dropped after a failure too: the person is told of that, and may go on using the session.
    return this.#sessions.end(id, DELETED, () =>
      this.#deleting.during(id, deletion).finally(() => this.#deleting.drop(id)),
    );
  }

  /** Clears up what the last hub was making or deleting when it died. */
  async sweep(): Promise<void> {
    const { directory, log } = this.#edges;
    // A long history takes a while, and no other session has to wait for that.
    const inBackground = (id: string, work: Promise<unknown>) =>
      void work.catch((err) => log.warn({ session: id, err }, 'could not clear up an unfinished session'));
    const [unlisted, deleting] = [await this.#unlisted.left(), await this.#deleting.left()];
    for (const id of deleting) inBackground(id, this.remove(id));
    for (const id of unlisted)
      inBackground(
        id,
        directory.get(id).then((summary) => (summary ? this.#unlisted.drop(id) : this.abandon(id))),
      );
    await sweepWorktrees(this.#edges, (id) => this.abandon(id));
    await listOldWorktrees(this.#edges);
    await addRealProjects(this.#edges);
  }

  /** For a session that could not be made. */
  abandon(id: string): Promise<void> {
    return this.#sessions.end(id, DELETED, () => this.#erase(id));
  }

  /** Deletes what this machine has of a session, apart from its worktree. */
  async forgetFiles(id: string): Promise<void> {
    const { folders, environments, snapshots, log } = this.#edges;
    await rm(wireLogPath(folders, id), { force: true });
    await snapshots
      .forget(id, await environments.ofCaller(undefined))
      .catch((err) => log.error({ session: id, err }, 'could not delete snapshots'));
  }

  /** The directory's entry goes first, so that no client can open a session whose history is half deleted. */
  #erase(id: string): Promise<void> {
    const { journal, directory, environments, marks, alarms } = this.#edges;
    return this.#unlisted.during(id, async () => {
      const { conversationId } = (await directory.get(id)) ?? {};
      if (conversationId) marks.add('conversation', conversationId);
      await directory.remove(id);
      environments.forget(id);
      alarms.set(id, undefined);
      await journal.remove(id);
      await this.forgetFiles(id);
    });
  }

  #newIdentity(maker: Maker | undefined) {
    const createdBy = maker && { id: maker.id, name: maker.name };
    return { id: randomUUID(), createdAt: Date.now(), createdBy, worker: this.#edges.worker };
  }

  /** A session exists only once it is whole: if its history or its agent fails, nothing of it is left. */
  async #establish(
    spec: SessionSpec,
    { wake, seed }: { wake: boolean; seed?: () => Promise<Checkpoint> },
  ): Promise<string> {
    const { journal, directory, log } = this.#edges;
    try {
      await this.#unlisted.during(spec.id, async () => {
        await writeSpec(journal, spec);
        await directory.put(summaryOf(spec, (await seed?.())?.state ?? initialState));
      });
      if (wake) await this.#sessions.request(spec.id, { type: 'wake' });
      // Whatever is done in a new worktree has to come after its first snapshot.
      if (spec.worktree) await this.#sessions.settleWork(spec.id, () => false);
      return spec.id;
    } catch (error) {
      await this.abandon(spec.id).catch((err) =>
        log.error({ session: spec.id, err }, 'could not remove a failed session'),
      );
      throw error;
    }
  }
}
