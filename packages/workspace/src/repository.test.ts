import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../test/kit/scratch.ts';
import { realPath, repositoryRootOf } from './repository.ts';

test('an empty .git folder is no repository, but one with a HEAD and a .git file are', () => {
  const root = realPath(scratchFolder());
  const [sandboxed, worktree] = [join(root, 'sandboxed'), join(root, 'worktree')];
  for (const folder of [join(root, '.git'), join(sandboxed, '.git'), worktree]) mkdirSync(folder, { recursive: true });
  writeFileSync(join(root, '.git/HEAD'), 'ref: refs/heads/main\n');
  writeFileSync(join(worktree, '.git'), 'gitdir: ../.git/worktrees/a\n');
  expect([sandboxed, worktree].map(repositoryRootOf)).toEqual([root, worktree]);
});
