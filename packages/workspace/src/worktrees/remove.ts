// Whether a worktree or its branch holds anything that a person or an agent has made, and that would be lost with it.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { listed, messageOf, type Worktree } from '@acphub/protocol';
import type { Git } from '../git.ts';
import { irreplaceable } from './made-files.ts';
import { changedSinceStaged, gitDirOf, operationIn, overlookedEdits, statusOf, submodulesIn } from './status.ts';

/** Says whether a snapshot has an uncommitted file, for a worktree that is to come back. */
export type IsSaved = (path: string) => boolean;

async function reasonsToKeep(project: Git, root: string, isSaved?: IsSaved): Promise<string[]> {
  const git = project.at(root);
  const repositoryOf = (each: Git) => each.value('rev-parse', '--path-format=absolute', '--git-common-dir');
  if ((await repositoryOf(git)) !== (await repositoryOf(project))) return ['become part of another repository'];
  if (existsSync(join(await gitDirOf(git), 'locked'))) return ['been locked with `git worktree lock`'];
  const original = await project.value('rev-parse', '--show-toplevel');
  const [{ changed, untracked, ignored }, submodules, overlooked] = await Promise.all([
    statusOf(git),
    submodulesIn(git, original),
    overlookedEdits(git),
  ]);
  const added = await irreplaceable(git, untracked);
  const nested = added.filter((path) => path.endsWith('/'));
  for (const { path, hasWork, ignored } of submodules) {
    const extra = await irreplaceable(
      git,
      ignored.map((inner) => `${path}/${inner}`),
    );
    if (hasWork || extra.length > 0 || changed.some((change) => change.path === path)) nested.push(path);
  }
  const uncommitted = [...changed.map(({ path }) => path), ...added].filter((path) => !nested.includes(path));
  // A snapshot has the file as it is in the folder, and not what was staged before that.
  const stagedApart = changedSinceStaged({ changed });
  const operation = await operationIn(git);
  const unheld = !operation && (await git.find('rev-list', '-1', 'HEAD', '--not', '--branches', '--remotes', '--tags'));
  const groups: [string, string[]][] = [
    [isSaved ? 'files that snapshots leave out' : 'uncommitted files', uncommitted.filter((path) => !isSaved?.(path))],
    ['files that have changed since they were staged', isSaved ? stagedApart : []],
    ['ignored files that are not caches', await irreplaceable(git, ignored)],
    ['edits that git is told to overlook', overlooked],
    ['work in submodules or nested repositories', nested],
  ];
  return [
    ...(operation ? [`a ${operation} under way`] : []),
    ...(unheld ? ['commits that are on no branch'] : []),
    ...groups.flatMap(([what, paths]) => (paths.length > 0 ? `${what} (${listed(paths)})` : [])),
  ];
}

/** Whether the branch's base, or else the project's HEAD, has all of its work, merged or squashed. */
async function isMerged(git: Git, { branch, base, squashed, away }: Worktree): Promise<boolean> {
  const tip = await git.commitOf(`refs/heads/${branch}`);
  if (!tip) return false;
  // A mirror's HEAD is only the last commit that it was sent, which may be the session's own work.
  for (const name of [...(base ? [`refs/heads/${base}`] : []), ...(away ? [] : ['HEAD'])]) {
    const target = await git.commitOf(name);
    if (!target) continue;
    const holds = (commit: string) => git.succeeds('merge-base', '--is-ancestor', commit, target);
    if ((await holds(tip)) || (squashed?.tip === tip && (await holds(squashed.commit)))) return true;
    const merged = await git.merge(target, tip).catch(() => undefined);
    const changesFiles = !(await git.succeeds('diff', '--quiet', `${target}...${tip}`));
    if (
      changesFiles &&
      merged?.conflicts.length === 0 &&
      merged.tree === (await git.find('rev-parse', `${target}^{tree}`))
    )
      return true;
  }
  return false;
}

/** Why the worktree must stay, as the end of a sentence. `git` is the project's. */
export async function reasonToKeep(git: Git, { root }: Worktree, isSaved?: IsSaved): Promise<string | undefined> {
  try {
    const reasons = existsSync(root) ? await reasonsToKeep(git, root, isSaved) : [];
    return reasons.length > 0 ? `it has ${reasons.join(', and ')}` : undefined;
  } catch (error) {
    return `git could not look into it (${messageOf(error)})`;
  }
}

/** Resolves to whether the branch is gone. */
export async function deleteIfMerged(git: Git, worktree: Worktree): Promise<boolean> {
  const { branch } = worktree;
  if (!(await git.commitOf(`refs/heads/${branch}`))) return true;
  return (
    branch !== worktree.base &&
    (await isMerged(git, worktree)) &&
    git.succeeds('branch', '--delete', '--force', '--', branch)
  );
}
