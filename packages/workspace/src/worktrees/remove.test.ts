import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeRepository, writeGitConfig } from '../../../../test/kit/repository.ts';
import { scratchFolder } from '../../../../test/kit/scratch.ts';
import { Git } from '../git.ts';
import { deleteIfMerged } from './remove.ts';

test.each([
  ['the project', true, undefined],
  ["a mirror, whose HEAD may be the session's own work", false, { from: 'local' }],
])('a branch with no base that HEAD holds, in %s, is deleted: %s', async (_, deleted, away) => {
  const home = scratchFolder();
  const project = join(home, 'project');
  writeGitConfig(home);
  const git = makeRepository(project, home, { 'a.txt': 'a' });
  git('branch', 'work');
  const worktree = { project, root: join(home, 'worktree'), branch: 'work', away };
  expect(await deleteIfMerged(new Git(project, { PATH: '/usr/bin:/bin', HOME: home }), worktree)).toBe(deleted);
  expect(git('branch', '--list', 'work') === '').toBe(deleted);
});
