import { existsSync } from 'node:fs';
import { fieldsOf, type Git, toText } from '../git.ts';
import { branchesOf, clashWith, freeBranch, isBranchName } from '../worktrees/add.ts';

/** In a mirror: where each of the project's branches was when it was last sent. */
const RECEIVED = 'refs/acphub/received';

/**
 * A branch for a session's commit that has come from another machine: a new one, which begins at `start`, or one that
 * the session has had here, if moving it loses no commit.
 */
export async function claimBranch(
  git: Git,
  { sessionId, wanted, head }: { sessionId: string; wanted: string; head: string },
  isSessions: (branch: string) => boolean,
): Promise<{ branch: string; start?: string }> {
  const branches = await branchesOf(git);
  for (const branch of (await isBranchName(git, wanted)) ? [wanted, `${wanted}-${sessionId.slice(0, 8)}`] : []) {
    if (!clashWith(branches, branch)) return { branch, start: head };
    const mayMove =
      isSessions(branch) && (await git.succeeds('merge-base', '--is-ancestor', `refs/heads/${branch}`, head));
    if (mayMove && (await moveBranch(git, branch, head))) return { branch };
  }
  return { branch: await freeBranch(git, sessionId), start: head };
}

/** git refuses a branch that is checked out. */
const moveBranch = (git: Git, branch: string, commit: string): Promise<boolean> =>
  git.succeeds('branch', '--force', '--no-track', '--', branch, commit);

/** Has a mirror's branch follow the project's, unless it has commits that were made here. */
export async function mirrorBranch(git: Git, branch: string, commit: string): Promise<void> {
  const received = `${RECEIVED}/${branch}`;
  const tip = await git.commitOf(`refs/heads/${branch}`);
  const losesNothing =
    !tip || tip === (await git.commitOf(received)) || (await git.succeeds('merge-base', '--is-ancestor', tip, commit));
  if (losesNothing && (await moveBranch(git, branch, commit))) await git.attempt(['update-ref', received, commit]);
}

/** Whether a mirror has a worktree, or a commit that the project has not sent. Without either, it can be made again. */
export async function mirrorHasWork(git: Git): Promise<boolean> {
  const lines = fieldsOf(toText(await git.run(['worktree', 'list', '--porcelain', '-z'])));
  const [_mirror, ...worktrees] = lines.flatMap((line) => /^worktree (.*)/s.exec(line)?.[1] ?? []);
  if (worktrees.some(existsSync)) return true;
  const own = ['--ignore-missing', '--branches', '--tags', 'refs/stash', '--not', `--glob=${RECEIVED}`];
  return (await git.value('rev-list', '-1', ...own, '--')) !== '';
}
