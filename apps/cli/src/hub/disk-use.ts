import { lstat, readdir } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import type { DiskPart, DiskUse } from '@acphub/protocol';
import { home } from '../home.ts';

/** Worktrees can have millions of files, and `status` has to answer. */
const COUNTING_MS = 2000;
const FILES_AT_ONCE = 32;
const BLOCK_BYTES = 512;

function partOf(path: string): DiskPart {
  const [top = '', , inner] = relative(home.folder, path).split(sep);
  const place = join(home.folder, top);
  if (place.startsWith(home.database) && !place.endsWith('-reserve')) return 'history';
  if (place.startsWith(home.search)) return 'search';
  if (place === home.snapshots || (place === home.workers && inner === 'snapshots')) return 'snapshots';
  if (place === home.shipping || (place === home.workers && inner === 'shipping')) return 'shipping';
  return place === home.worktrees ? 'worktrees' : place === home.logs ? 'logs' : 'other';
}

/** What the home folder takes up. A file with other hard links, such as an object of the user's repository, is left out. */
export async function diskUse(): Promise<DiskUse> {
  const bytes = { history: 0, search: 0, snapshots: 0, worktrees: 0, shipping: 0, logs: 0, other: 0 };
  const deadline = performance.now() + COUNTING_MS;
  // Breadth first, so that running out of time cuts only deep trees short.
  const paths = [home.folder];
  async function count(path: string) {
    const stats = await lstat(path).catch(() => undefined);
    if (stats && (stats.isDirectory() || stats.nlink === 1)) bytes[partOf(path)] += stats.blocks * BLOCK_BYTES;
    if (stats?.isDirectory() || path === home.folder)
      for (const name of await readdir(path).catch(() => [])) paths.push(join(path, name));
  }
  let counted = 0;
  while (counted < paths.length && performance.now() < deadline) {
    const batch = paths.slice(counted, counted + FILES_AT_ONCE);
    counted += batch.length;
    await Promise.all(batch.map(count));
  }
  return { folder: home.folder, bytes, unfinished: [...new Set(paths.slice(counted).map(partOf))] };
}
