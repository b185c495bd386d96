// Landing a worktree that is on another machine than its project. The project's machine lands a copy of it.
import { readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { LandingOffer, LandingReceipt, Obstacle, Worktree } from '@acphub/protocol';
import { type Git, refusal } from '../git.ts';
import { assertObjectIds } from '../shipping/history.ts';
import { gitDirOf } from '../worktrees/status.ts';
import { beginMerge, branchIn } from './land.ts';
import { PendingCommit } from './pending-commit.ts';
import { unstage } from './sent-files.ts';

type Draft = Pick<LandingOffer, 'branch' | 'head' | 'merging' | 'draft'>;

/** All that the worktree has, as a commit on no branch. `mirror` runs in this machine's copy of the project. */
export async function draftLanding(
  mirror: Git,
  worktree: Worktree,
  all?: boolean,
): Promise<Draft | { branch: string; obstacle: Obstacle }> {
  const git = mirror.at(worktree.root);
  const branch = await branchIn(git, worktree);
  const original = await mirror.value('rev-parse', '--show-toplevel');
  return PendingCommit.during(git, { original, all }, async (pending) => {
    const obstacle = await pending.unresolved();
    if (obstacle) return { branch, obstacle };
    const [head, merging] = await Promise.all([git.value('rev-parse', 'HEAD'), git.commitOf('MERGE_HEAD')]);
    return { branch, head, merging, draft: await pending.draft() };
  });
}

/** Makes a new worktree, which is at the draft's head, exactly what the draft was made from. */
export async function reproduceDraft(git: Git, { draft, merging }: Draft): Promise<void> {
  await git.run(['read-tree', '--reset', '-u', draft]);
  await git.run(['clean', '--quiet', '--force', '-d']);
  const isExact = () => git.succeeds('diff', '--quiet', '--ignore-submodules=dirty');
  if (!(await isExact()) && !((await git.succeeds('submodule', 'update', '--recursive')) && (await isExact())))
    throw refusal(
      'The work names a commit of a submodule that the project cannot get. Push that commit, and land again.',
    );
  if (merging) await writeFile(join(await gitDirOf(git), 'MERGE_HEAD'), `${merging}\n`);
}

export async function hasHooks(git: Git): Promise<boolean> {
  const names = await readdir(await git.value('rev-parse', '--path-format=absolute', '--git-path', 'hooks')).catch(
    () => [],
  );
  return names.some((name) => !name.endsWith('.sample')) || (await git.find('config', 'core.hooksPath')) !== undefined;
}

/** Does in the real worktree what the landing did in its copy. Files that have changed meanwhile stay as they are. */
export async function followLanding(
  git: Git,
  offer: Draft,
  { head, merging, baseTip, landing, leftOut = [] }: LandingReceipt,
) {
  assertObjectIds(head, merging);
  if ((await git.value('rev-parse', 'HEAD')) !== offer.head)
    throw refusal('Someone has committed in the worktree meanwhile. Land it again.');
  if (head !== offer.head) {
    // The project's hooks may have changed files.
    await git.run(['read-tree', offer.draft]);
    await unstage(git, leftOut, head);
    const committed = await git.value('write-tree');
    await git.attempt(['update-index', '-q', '--refresh']);
    await git.attempt(['read-tree', '-m', '-u', committed, head]);
    await git.run(['reset', '--quiet', head]);
  }
  if (!merging) return;
  const isBase = merging === baseTip && merging === (await git.commitOf(`refs/heads/${landing.into}`));
  await beginMerge(git, isBase ? `refs/heads/${landing.into}` : merging, landing.into, leftOut);
}
