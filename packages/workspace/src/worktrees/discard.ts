// Deleting a folder so that a crash leaves all of it or nothing: it is renamed first, and then deleted under that name.
import { existsSync } from 'node:fs';
import { readdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import type { Worktree } from '@acphub/protocol';
import { execa } from 'execa';
import type { Git } from '../git.ts';

const TRASH = '.trash';

export const isTrash = (name: string): boolean => name.endsWith(TRASH);

export async function moveToTrash(folder: string): Promise<void> {
  if (existsSync(folder)) await rename(folder, `${folder}.${Date.now()}${TRASH}`);
}

/** Deletes what `moveToTrash` has renamed in `parent`, read-only folders too, such as Go's module cache has. */
export async function emptyTrash(parent: string): Promise<void> {
  for (const name of (await readdir(parent).catch(() => [])).filter(isTrash)) {
    const run = (command: string, ...args: string[]) =>
      execa(command, [...args, join(parent, name)], { reject: false, stdio: 'ignore' });
    if (!(await run('rm', '-rf')).failed) continue;
    await run('chmod', '-R', 'u+w');
    await run('rm', '-rf');
  }
}

/** Moves a worktree to the trash, whatever it holds. With `start`, its branch goes too if it is still at that commit. */
export async function discardWorktree(git: Git, { root, branch }: Worktree, start?: string): Promise<void> {
  await moveToTrash(root);
  await unregister(git, root);
  // git refuses if the branch is that of another worktree, which took the name at the same moment.
  if (start && start === (await git.commitOf(`refs/heads/${branch}`)))
    await git.attempt(['branch', '--delete', '--force', '--', branch]);
}

/** For a folder that is gone. A checkout that was cut short leaves it locked, which takes the second --force. */
export const unregister = (git: Git, root: string) =>
  git.attempt(['worktree', 'remove', '--force', '--force', '--', root]);
