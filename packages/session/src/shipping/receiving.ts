// Where the commits of a session that comes from another machine go: into its own project, or into a mirror,
// which is a copy of the project with its history and no files.
import { createHash, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { KeyedQueue, machineOf, type Offer, type Origin, type Worktree } from '@acphub/protocol';
import { below, claimBranch, findRepository, type Git, realPath, receiveHistories, refusal } from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';

const repositories = new KeyedQueue();

/** Runs `work` by itself. Two sessions of one project may arrive at once, or one while its mirror is being deleted. */
export const withRepository = <Result>(top: string, work: () => Promise<Result>): Promise<Result> =>
  repositories.run(top, work);

export const mirrorsFolder = ({ folders }: SessionEdges): string => join(folders.shipping, 'repositories');

const folderName = ({ root }: Origin) => basename(root).replace(/[^\p{L}\p{N}_ .-]|^\./gu, '_');

/** The top of the repository that stands for the origin on this machine, and how a worktree names it. */
export function repositoryFor(
  edges: SessionEdges,
  origin: Origin,
): Pick<Worktree, 'project' | 'away'> & { top: string } {
  const { worker, project, root, prefix } = origin;
  if (worker === machineOf(edges)) return { top: root, project };
  const digest = createHash('sha256').update(`${worker} ${root}`).digest('hex').slice(0, 8);
  const top = join(mirrorsFolder(edges), `${folderName(origin)}-${digest}`);
  return { top, project, away: { from: worker, mirror: below(top, prefix) } };
}

/** Adds a parcel's commits to that repository. `then` runs while no other parcel is added. */
export async function receive(
  edges: SessionEdges,
  git: Git,
  origin: Origin,
  { histories }: Offer,
  folder: string,
  then?: (top: Git) => Promise<unknown>,
): Promise<void> {
  const { top, project, away } = repositoryFor(edges, origin);
  if (!away && (await findRepository(project, git.env))?.root !== realPath(top))
    throw refusal(`The project ${project} is gone from ${origin.worker}. Put it back, or make that path a link to it.`);
  await withRepository(top, async () => {
    await receiveHistories(git.at(top), histories, folder, { isMirror: away !== undefined });
    if (away) await mkdir(away.mirror, { recursive: true });
    await then?.(git.at(top));
  });
}

export const markBranch = ({ marks }: SessionEdges, sessionId: string, branch: string): void =>
  marks.add('branch', `${sessionId} ${branch}`);

/** A folder that is free, and a branch that is the session's own. */
export async function planReceivedWorktree(
  edges: SessionEdges,
  git: Git,
  origin: Origin,
  { sessionId, head, ...wanted }: { sessionId: string; head: string } & Omit<Worktree, 'project' | 'root'>,
  ending = '',
) {
  const { project, away } = repositoryFor(edges, origin);
  const isSessions = (branch: string) => edges.marks.has('branch', `${sessionId} ${branch}`);
  const { branch, start } = await claimBranch(git, { sessionId, wanted: wanted.branch, head }, isSessions);
  markBranch(edges, sessionId, branch);
  const usual = join(edges.folders.worktrees, `${folderName(origin)}-${sessionId.slice(0, 8)}${ending}`);
  const root = existsSync(usual) ? `${usual}-${randomUUID().slice(0, 4)}` : usual;
  const { base, squashed, landed } = wanted;
  const worktree: Worktree = { project, away, root, branch, base, squashed, landed };
  return { worktree, start, cwd: below(root, origin.prefix) };
}
