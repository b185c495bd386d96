import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Git } from '../git.ts';
import { gitDirOf, submodulesOf } from './status.ts';

/** `git worktree repair` leaves a worktree's submodules pointing at where the project was. */
async function repairSubmodules(git: Git): Promise<void> {
  const modules = join(await gitDirOf(git), 'modules');
  for (const { name, path } of await submodulesOf(git)) {
    const [gitDir, folder] = [join(modules, name), join(git.cwd, path)];
    if (!existsSync(gitDir) || !existsSync(join(folder, '.git'))) continue;
    await git.run(['config', '--file', join(gitDir, 'config'), 'core.worktree', folder]);
    await writeFile(join(folder, '.git'), `gitdir: ${gitDir}\n`);
    await repairSubmodules(git.at(folder));
  }
}

/** Joins a worktree to its project again after that has moved. Says whether `project` is its project at all. */
export async function repairWorktree(project: Git, root: string): Promise<boolean> {
  await project.attempt(['worktree', 'repair', '--', root]);
  if (!(await project.at(root).succeeds('rev-parse', 'HEAD'))) return false;
  await repairSubmodules(project.at(root));
  return true;
}
