import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { Env, SessionState, SessionSummary, Worktree } from '@acphub/protocol';
import { contains, Git, type Place, realPath, refusal, repositoryRootOf } from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import { projectOf, type SessionSpec } from '../spec.ts';

/** What the session's agent has, less its profile's part. */
export async function envOf({ environments }: SessionEdges, spec: SessionSpec): Promise<Env> {
  return (await environments.resolve(spec.id, spec.env, projectOf(spec))).env;
}

/** Snapshots are frequent, so they do without direnv. */
export async function placeOf(
  { environments }: SessionEdges,
  { id, env, cwd }: SessionSpec,
  earlier?: string,
): Promise<Place> {
  return { sessionId: id, folder: cwd, env: await environments.ofCaller(env?.kept), earlier };
}

/** Marks processes that the keeper is to end if this hub dies. */
export const newLineage = ({ keeper }: SessionEdges): string => `${keeper.hubLineage}/${randomUUID()}`;

export const projectGit = async (edges: SessionEdges, spec: SessionSpec): Promise<Git> =>
  new Git(projectOf(spec), await envOf(edges, spec));

/** Another session that works in this one's worktree. One that an editor has opened and left unused does not. */
export async function otherSessionIn(
  { directory }: SessionEdges,
  { id, worktree, worker }: SessionSpec,
): Promise<SessionSummary | undefined> {
  if (!worktree) return undefined;
  const roots = [worktree.root, realPath(worktree.root)];
  const sessions = await directory.list({ unlisted: true, limit: Number.MAX_SAFE_INTEGER });
  const isInside = (path: string) => roots.some((root) => contains(root, path));
  return sessions.find(
    (other) =>
      other.id !== id &&
      (other.listed || other.status !== 'asleep') &&
      other.worker === worker &&
      (isInside(other.cwd) || isInside(realPath(other.cwd))),
  );
}

/** No agent may be at work in the folder, nor in one above or below it. */
export function assertNobodyWorksIn(path: string, sessions: { spec: SessionSpec; state: SessionState }[]): void {
  const folder = realPath(path);
  const root = repositoryRootOf(folder) ?? folder;
  // A session in a folder above that is no part of the repository, such as the user's home, is not in the way.
  const overlaps = (other: string) => contains(folder, other) || (contains(other, folder) && contains(root, other));
  const isAtWork = ({ turn, subagents }: SessionState) => turn || subagents.some(({ status }) => status === 'running');
  const working = sessions.find(({ state, spec }) => isAtWork(state) && overlaps(realPath(spec.cwd)));
  if (working)
    throw refusal(
      `The session ${working.spec.id.slice(0, 8)} is at work in that folder. Wait for its turn to end, or stop it.`,
    );
}

export function assertProject({ project, away }: Worktree): void {
  if (!existsSync(away?.mirror ?? project))
    throw refusal(`The project ${project} is gone. Name its new place with \`acphub path SESSION --set FOLDER\`.`);
}
