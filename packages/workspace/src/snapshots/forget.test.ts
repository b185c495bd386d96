import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeRepository, writeFiles, writeGitConfig } from '../../../../test/kit/repository.ts';
import { scratchFolder } from '../../../../test/kit/scratch.ts';
import { Snapshots } from './snapshots.ts';

test("forgetting a session's snapshots can be finished after it was cut short", async () => {
  const root = scratchFolder();
  const [project, folder] = [join(root, 'project'), join(root, 'snapshots')];
  const env = { PATH: '/usr/local/bin:/usr/bin:/bin', HOME: root };
  writeGitConfig(root);
  makeRepository(project, root, { 'a.txt': 'a' });
  const snapshots = new Snapshots({ folder, homes: [] });
  await snapshots.take({ sessionId: 'kept', folder: project, env });
  writeFiles(project, { 'notes.txt': 'confidential' });
  await snapshots.take({ sessionId: 'deleted', folder: project, env });
  const cwd = join(folder, readdirSync(folder)[0]);
  const contents = () => String(execFileSync('git', ['cat-file', '--batch-all-objects', '--batch'], { cwd, env }));

  // Without git it stops between dropping the refs and pruning.
  await expect(snapshots.forget('deleted', { PATH: root })).rejects.toThrow();
  expect(contents()).toContain('confidential');
  await snapshots.forget('deleted', env);
  expect(contents()).not.toContain('confidential');
  await snapshots.forget('kept', env);
  expect(readdirSync(folder)).toEqual([]);
});
