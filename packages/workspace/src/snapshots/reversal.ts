// Taking back what changed between two snapshots, and keeping what has changed since.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { ChangedFile, Range, SkippedFile } from '@acphub/protocol';
import { onDisk, refusal, toText } from '../git.ts';
import { Comparison, comparableTree, skippedChanges } from './comparison.ts';
import type { Place, Snapshots } from './snapshots.ts';

export interface Reversal {
  files: ChangedFile[];
  conflicts: string[];
  skipped: SkippedFile[];
  /** The same as long as the reversal would do the same. */
  token: string;
  /** From just before to just after, if it was carried out. */
  made?: Range;
}

/** Works out the reversal, and carries it out if it has no conflict and `approve` says so. */
export async function reverse(
  snapshots: Snapshots,
  place: Place,
  range: Range,
  approve: (reversal: Reversal) => boolean,
): Promise<Reversal> {
  const [start, end] = await Promise.all([snapshots.read(place, range.from), snapshots.read(place, range.to)]);
  if (start.head && start.branch !== end.branch)
    throw refusal(
      `That turn switched from ${start.branch ?? 'a detached HEAD'} to ${end.branch ?? 'a detached HEAD'}, so its changes are not its own. Switch back with git.`,
    );
  const reversal = await snapshots.withPresent({ ...place, earlier: range.from }, async (present) => {
    const { store, snapshot: now } = present;
    // One of these may have been moved to a name that is not ignored, and that file is then its only copy.
    const stillIgnored = new Set(end.ignored);
    const vanished = start.ignored.filter((path) => !stillIgnored.has(path) && !existsSync(onDisk(present.root, path)));
    const skipped = [
      ...skippedChanges(start, end),
      ...vanished.map((path) => ({ path: toText(path), reason: 'ignored' as const })),
    ];
    const base = await store.commit(await comparableTree(store, start, end), 'base');
    const sides = await Promise.all([store.commit(now.tree, 'now', base), store.commit(start.tree, 'before', base)]);
    const { tree, conflicts: merging } = await store.git.merge(...sides);
    // git names a file that it had to move aside after the commit that it came from.
    const unmerged = [...new Set(merging.map((path) => path.replace(/~[0-9a-f]{40,}$/, '')))];
    if (unmerged.length > 0) return { files: [], conflicts: unmerged, skipped, token: '' };

    const [{ files }, { changes, obstructions, write }] = await Promise.all([
      Comparison.ofTrees(store, now.tree, tree),
      present.planRewrite(tree),
    ]);
    if (obstructions.length > 0) return { files: [], conflicts: obstructions, skipped, token: '' };
    const token = createHash('sha256').update(JSON.stringify(changes)).digest('hex').slice(0, 32);
    const planned: Reversal = { files, conflicts: [], skipped, token };
    if (!approve(planned)) return planned;
    await write();
    return { ...planned, made: { from: present.id, to: await present.takeAgain() } };
  });
  if (reversal) return reversal;
  throw refusal(`${place.folder} is gone, or is no longer in a git repository. Point the session at where it is now.`);
}
