// What a machine still has of sessions that were deleted without it: while it was away, or after they had left it.
import { existsSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Origin } from '@acphub/protocol';
import { contains, emptyTrash, Git, isTrash, mirrorHasWork, moveToTrash } from '@acphub/workspace';
import { type SessionEdges, wireLogPath } from '../edges.ts';
import { DELETED, type Library } from '../library/library.ts';
import type { SessionRegistry } from '../runtime/session-registry.ts';
import { readDeletedSpec, whoseIs } from '../spec.ts';
import { SessionNotes } from './notes.ts';
import { mirrorsFolder, repositoryFor, withRepository } from './receiving.ts';

export class Leftovers {
  readonly #edges: SessionEdges;
  readonly #sessions: SessionRegistry;
  readonly #library: Library;
  /** The sessions that have come or gone, each with the name of its mirror here, if it has one. */
  readonly #visitors: SessionNotes<{ mirror?: string }>;

  constructor(edges: SessionEdges, sessions: SessionRegistry, library: Library) {
    this.#edges = edges;
    this.#sessions = sessions;
    this.#library = library;
    this.#visitors = new SessionNotes(join(edges.folders.shipping, 'visitors'));
  }

  /** From now on the session's mirror stays until the session is deleted, so that it can come back quickly. */
  noteVisitor(sessionId: string, origin: Origin): Promise<void> {
    const { top, away } = repositoryFor(this.#edges, origin);
    return withRepository(top, () => this.#visitors.write(sessionId, { mirror: away && basename(top) }));
  }

  /** A session or a mirror that fails does not keep the others from being deleted. */
  async delete(): Promise<void> {
    const failures: unknown[] = [];
    const mirrors = mirrorsFolder(this.#edges);
    for (const id of await this.#candidates()) await this.#deleteSession(id).catch((error) => failures.push(error));
    for (const name of (await readdir(mirrors).catch(() => [])).filter((name) => !isTrash(name)))
      await this.#trashIfUnused(join(mirrors, name)).catch((error) => failures.push(error));
    await emptyTrash(mirrors);
    if (failures.length > 0) throw failures[0];
  }

  /** The sessions that have an agent or files here, and may have been deleted. */
  async #candidates(): Promise<string[]> {
    const { worker, folders, snapshots } = this.#edges;
    const visitors = await this.#visitors.ids();
    // The hub's own machine is never away.
    if (!worker) return visitors;
    const logged = (await readdir(folders.wireLogs).catch(() => [])).map((name) => basename(name, '.jsonl'));
    const live = this.#sessions.live.map(({ spec }) => spec.id);
    const withFiles = [...visitors, ...logged, ...(await snapshots.sessionIds())];
    const listed = new Set((await this.#listSessions()).map(({ id }) => id));
    return [...new Set([...live, ...withFiles.filter((id) => !listed.has(id))])];
  }

  async #deleteSession(id: string): Promise<void> {
    const edges = this.#edges;
    if ((await whoseIs(edges, id)) !== 'deleted') return;
    // A hub also lacks the sessions of any other hub that this worker has served, and those of a later backup. So a
    // sleeping session's snapshots and worktree go only if the hub says that it has deleted the session.
    if (await readDeletedSpec(edges, id)) {
      const remains = await this.#library.remove(id);
      edges.log.info({ session: id, ...remains }, 'cleared up after a deleted session');
    } else if (this.#sessions.live.some(({ spec }) => spec.id === id))
      await this.#sessions.end(id, DELETED, () => this.#library.forgetFiles(id));
    if (!(await this.#visitors.read(id))) return;
    await rm(wireLogPath(edges.folders, id), { force: true });
    await this.#visitors.remove(id);
  }

  #trashIfUnused(top: string): Promise<void> {
    return withRepository(top, async () => {
      if ((await this.#visitors.all()).some(({ mirror }) => mirror === basename(top))) return;
      // A fork uses its parent's mirror, and has no worktree while it is archived.
      const sessions = await this.#listSessions();
      if (sessions.some(({ worktree }) => worktree?.away && contains(top, worktree.away.mirror))) return;
      const git = new Git(top, await this.#edges.environments.ofCaller(undefined));
      if (!existsSync(join(top, '.git')) || !(await mirrorHasWork(git))) await moveToTrash(top);
    });
  }

  #listSessions() {
    return this.#edges.directory.list({ unlisted: true, limit: Number.MAX_SAFE_INTEGER });
  }
}
