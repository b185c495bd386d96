// Uncommitted files that went to another machine with a session come back as a part of its work.
import { createHash } from 'node:crypto';
import { lstat, readFile, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import type { Origin } from '@acphub/protocol';
import { asFields, type Git, toBytes } from '../git.ts';
import { formatOf } from '../shipping/history.ts';

/** Whether the file is byte for byte what was sent, so that landing over it loses nothing. */
export async function isAsSent(root: string, path: string, sent: Origin['sent'] = {}): Promise<boolean> {
  const [id, file] = [Object.hasOwn(sent, path) ? sent[path] : undefined, join(root, path)];
  const stats = await lstat(file).catch(() => undefined);
  if (!id || !stats || stats.isDirectory()) return id === '' && !stats;
  const bytes = stats.isSymbolicLink() ? await readlink(file, 'buffer') : await readFile(file);
  return createHash(formatOf(id)).update(`blob ${bytes.length}\0`).update(bytes).digest('hex') === id;
}

/**
 * The sent files that the session has not changed, which no diff shows. One stays out of a landing if the user has
 * changed or dropped it since, or if it is outside `prefix`.
 */
export async function sortSent(worktree: string, checkout: string, prefix: string, sent: Origin['sent'] = {}) {
  const [carried, leftOut]: [string[], string[]] = [[], []];
  for (const path of Object.keys(sent))
    if (await isAsSent(worktree, path, sent))
      (path.startsWith(prefix) && (await isAsSent(checkout, path, sent)) ? carried : leftOut).push(path);
  return { carried, leftOut };
}

/** Takes these files' changes out of the index. */
export async function unstage(git: Git, paths: string[], source: string): Promise<void> {
  const args = ['reset', '--quiet', source, '--pathspec-from-file=-', '--pathspec-file-nul'];
  if (paths.length > 0) await git.with({ GIT_LITERAL_PATHSPECS: '1' }).run(args, toBytes(asFields(paths)));
}

/**
 * Makes these files what `source` has, in the index too, so that git does not find them in the way of a merge. Resolves
 * to a tree that has them as they were.
 */
export async function restoreFrom(checkout: Git, paths: string[], source: string): Promise<string> {
  const git = checkout.with({ GIT_LITERAL_PATHSPECS: '1' });
  const listing = (names: string[]) => toBytes(asFields(names));
  await git.run(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], listing(paths));
  const before = await git.value('write-tree');
  const differing = new Set(await git.paths('diff-tree', '-r', '--name-only', before, source));
  const due = paths.filter((path) => differing.has(path));
  const restore = [
    'restore',
    '--staged',
    '--worktree',
    `--source=${source}`,
    '--pathspec-from-file=-',
    '--pathspec-file-nul',
  ];
  if (due.length > 0) await git.run(restore, listing(due));
  return before;
}

/** Runs `merge` with the sent files as `commit` has them, and puts them back if that fails. */
export async function pastSentFiles(checkout: Git, paths: string[], commit: string, merge: () => Promise<void>) {
  const before = paths.length > 0 && (await restoreFrom(checkout, paths, commit));
  try {
    await merge();
  } catch (error) {
    if (before) await restoreFrom(checkout, paths, before);
    throw error;
  }
}
