// What differs between two snapshots.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import type { ChangedFile, FileDiff, Hunk, SkippedFile, Tally } from '@acphub/protocol';
import { asFields, fieldsOf, parentsOf, refusal, toText } from '../git.ts';
import type { ObjectStore, Snapshot } from './object-store.ts';

const PLAIN = new Set(['000000', '100644']);
const STATUSES: Record<string, ChangedFile['status']> = { A: 'added', D: 'deleted', R: 'renamed' };
/** git would otherwise read whole files of any size to count their lines. */
const DIFF = ['-c', 'core.bigFileThreshold=10m', '-c', 'core.quotePath=false', 'diff-tree', '-r'];
const MAX_SHOWN = { patch: 2 ** 20, image: 4 * 2 ** 20, file: 10 * 2 ** 20 };
const PATCH_PIECE = 512 * 1024;
/** Not SVG, which is text, and is shown as that. */
const IMAGES = /\.(png|jpe?g|gif|webp|avif|bmp|ico)$/i;

/** One file's change, with git's own spelling of its path. */
export interface Entry {
  modes: [string, string];
  blobs: [string, string];
  status: string;
  path: string;
  file: ChangedFile;
}

function parse(output: string): Entry[] {
  const fields = fieldsOf(output);
  const entries: Entry[] = [];
  let at = 0;
  const next = () => fields[at++] ?? '';
  while (fields[at]?.startsWith(':')) {
    const [oldMode = '', newMode = '', oldBlob = '', newBlob = '', [status = ''] = ''] = next().slice(1).split(' ');
    const oldPath = status === 'R' ? toText(next()) : undefined;
    const path = next();
    const modes: Entry['modes'] = [oldMode, newMode];
    const file: ChangedFile = { path: toText(path), status: STATUSES[status] ?? 'modified', added: 0, removed: 0 };
    if (oldPath) file.oldPath = oldPath;
    if (!modes.every((mode) => PLAIN.has(mode))) file.modes = modes;
    entries.push({ modes, blobs: [oldBlob, newBlob], status, path, file });
  }
  // The counts follow in the same order, if they were asked for.
  for (const { file, status } of at < fields.length ? entries : []) {
    const [added, removed] = next().split('\t');
    if (status === 'R') at += 2;
    Object.assign(file, added === '-' ? { binary: true } : { added: Number(added), removed: Number(removed) });
  }
  return entries;
}

/** Each path by itself, with no renames and no counts. */
export const rawChanges = async ({ git }: ObjectStore, from: string, to: string): Promise<Entry[]> =>
  from === to ? [] : parse(await git.run(['diff-tree', '-r', '-z', '--no-renames', from, to]));

/** Whether a path is one that a snapshot leaves out, or lies in one. */
export function omittedBy(...snapshots: Snapshot[]): (path: string) => boolean {
  const omitted = new Set(
    snapshots.flatMap(({ ignored, skipped }) => [...ignored, ...skipped.map(({ path }) => path)]),
  );
  return (path) =>
    omitted.has(path) || parentsOf(path).some((parent) => omitted.has(parent) || omitted.has(`${parent}/`));
}

/** `after`'s tree, in which whatever either end leaves out is as it was before: a file did not appear by being unignored. */
export async function comparableTree(store: ObjectStore, before: Snapshot, after: Snapshot): Promise<string> {
  const omissions = ({ ignored, skipped }: Snapshot) => JSON.stringify([ignored, skipped.map(({ path }) => path)]);
  if (omissions(before) === omissions(after)) return after.tree;
  const isOmitted = omittedBy(before, after);
  const hidden = (await rawChanges(store, before.tree, after.tree)).filter(({ path }) => isOmitted(path));
  if (hidden.length === 0) return after.tree;
  const index = store.scratch();
  const git = store.git.with({ GIT_INDEX_FILE: index });
  try {
    await git.run(['read-tree', after.tree]);
    const lines = hidden.map(({ modes, blobs, path }) => `${modes[0]} ${blobs[0]}\t${path}`);
    await git.run(['update-index', '-z', '--index-info'], asFields(lines));
    return await git.value('write-tree');
  } finally {
    await rm(index, { force: true });
  }
}

export function skippedChanges(before: Snapshot, after: Snapshot): SkippedFile[] {
  const isIgnored = omittedBy(...[before, after].map((snapshot) => ({ ...snapshot, skipped: [] })));
  const differing = new Map(before.skipped.map((file) => [file.path, file]));
  for (const file of after.skipped) {
    if (differing.get(file.path)?.stamp === file.stamp) differing.delete(file.path);
    else differing.set(file.path, file);
  }
  return [...differing.values()].flatMap(({ path, reason }) => (isIgnored(path) ? [] : { path: toText(path), reason }));
}

function hunksIn(patch: string): Hunk[] {
  const hunks: Hunk[] = [];
  for (const line of patch.split('\n').slice(0, -1)) {
    const [, oldStart, newStart] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
    if (oldStart) hunks.push({ oldStart: Number(oldStart), newStart: Number(newStart), lines: [] });
    else hunks.at(-1)?.lines.push(line);
  }
  return hunks;
}

/** Two trees, and the ways in which their difference is shown. */
export class Comparison {
  readonly store: ObjectStore;
  readonly trees: [from: string, to: string];
  readonly skipped: SkippedFile[];
  readonly #entries: Entry[];

  private constructor(store: ObjectStore, trees: [string, string], entries: Entry[], skipped: SkippedFile[]) {
    this.store = store;
    this.trees = trees;
    this.#entries = entries;
    this.skipped = skipped;
  }

  static async ofSnapshots(store: ObjectStore, before: Snapshot, after: Snapshot): Promise<Comparison> {
    const to = await comparableTree(store, before, after);
    return Comparison.ofTrees(store, before.tree, to, skippedChanges(before, after));
  }

  static async ofTrees(store: ObjectStore, from: string, to: string, skipped: SkippedFile[] = []): Promise<Comparison> {
    const output = from === to ? '' : await store.git.run([...DIFF, '-z', '-M', '--raw', '--numstat', from, to]);
    return new Comparison(store, [from, to], parse(output), skipped);
  }

  get files(): ChangedFile[] {
    return this.#entries.map(({ file }) => file);
  }

  get tally(): Tally {
    const tally: Tally = { files: this.#entries.length, added: 0, removed: 0 };
    for (const { file } of this.#entries) {
      tally.added += file.added;
      tally.removed += file.removed;
    }
    return this.skipped.length > 0 ? { ...tally, skipped: this.skipped.length } : tally;
  }

  async fileDiff(path: string): Promise<FileDiff> {
    const { git } = this.store;
    const entry = this.#entries.find(({ file }) => file.path === path);
    if (!entry) throw refusal(`${path} is not among these changes.`);
    const blobs = entry.blobs.map((blob) => (/^0+$/.test(blob) ? undefined : blob));
    if (entry.file.binary) {
      const sizes = await Promise.all(
        blobs.map(async (blob) => Number(blob ? await git.value('cat-file', '-s', blob) : 0)),
      );
      const bytes = Math.max(...sizes);
      const extension = IMAGES.exec(path)?.[1]?.toLowerCase();
      if (!extension || bytes > MAX_SHOWN.image)
        return { kind: extension || bytes > MAX_SHOWN.file ? 'huge' : 'binary', bytes };
      const [before, after] = await Promise.all(
        blobs.map(async (blob) => blob && btoa(await git.run(['cat-file', 'blob', blob]))),
      );
      return { kind: 'image', mimeType: `image/${extension.replace('jpg', 'jpeg')}`, before, after };
    }
    const empty = blobs.includes(undefined) ? (await git.run(['hash-object', '-w', '--stdin'], '')).trim() : '';
    const patch = await git.run(['diff', ...blobs.map((blob) => blob ?? empty)]);
    return patch.length > MAX_SHOWN.patch
      ? { kind: 'huge', bytes: patch.length }
      : { kind: 'text', hunks: hunksIn(toText(patch)) };
  }

  /** A patch may be larger than memory, so it waits in a file until its last piece is read. */
  async patch(offset: number): Promise<{ data: string; next?: number }> {
    const path = this.store.scratch(`${this.trees.join('-')}.patch`);
    if (!existsSync(path)) {
      await this.store.removeOldPatches();
      const draft = `${path}.${randomUUID()}`;
      await this.store.git.run([...DIFF, '-M', '--patch', '--binary', `--output=${draft}`, ...this.trees]);
      await rename(draft, path);
    }
    const file = await open(path);
    const { buffer, bytesRead } = await file
      .read({ buffer: Buffer.alloc(PATCH_PIECE), position: offset })
      .finally(() => file.close());
    if (bytesRead < PATCH_PIECE) await rm(path, { force: true });
    return {
      data: buffer.toString('base64', 0, bytesRead),
      next: bytesRead < PATCH_PIECE ? undefined : offset + bytesRead,
    };
  }
}
