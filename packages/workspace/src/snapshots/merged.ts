import { mkdir, rm } from 'node:fs/promises';
import type { Git } from '../git.ts';
import type { ObjectStore } from './object-store.ts';

/** `tree`, with the other side's files for each path below the folder that the merge under way there has changed on that side. */
export async function treeWithMerged(store: ObjectStore, tree: string, folder: Git): Promise<string> {
  const scratch = store.scratch();
  const files = `${scratch}/files/`;
  await mkdir(files, { recursive: true });
  try {
    const base = await folder.value('merge-base', 'HEAD', 'MERGE_HEAD');
    const changed = (filter: string) =>
      folder.run([
        'diff-tree',
        '-r',
        '-z',
        '--name-only',
        '--ignore-submodules',
        `--diff-filter=${filter}`,
        base,
        'MERGE_HEAD',
        '--',
        '.',
      ]);
    const [deleted, written] = await Promise.all([changed('D'), changed('d')]);
    // Checked out by the user's git, so that they have the line endings that the folder's files have.
    const theirs = folder
      .at(await folder.value('rev-parse', '--show-toplevel'))
      .with({ GIT_INDEX_FILE: `${scratch}/theirs` });
    await theirs.run(['read-tree', 'MERGE_HEAD']);
    await theirs.run(['checkout-index', `--prefix=${files}`, '-z', '--stdin'], written);
    const own = store.git.at(files).with({ GIT_WORK_TREE: files, GIT_INDEX_FILE: `${scratch}/own` });
    await own.run(['read-tree', tree]);
    await own.run(['update-index', '--force-remove', '-z', '--stdin'], deleted);
    await own.run(['update-index', '--add', '--replace', '-z', '--stdin'], written);
    return await own.value('write-tree');
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
