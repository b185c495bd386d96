// A diff as flat lists of small items, so that only what is on screen has to be drawn.
import type { ChangedFile, FileDiff, Hunk } from '@acphub/client';

const LINES_PER_ITEM = 20;
/** A minified file's one line could take seconds to lay out. */
const MAX_LINE = 2000;

export interface Line {
  sign: string;
  text: string;
  old?: number;
  new?: number;
  /** What the text does not show, such as its line ending or that it was cut. */
  note?: string;
}

/** One line, or for two columns the lines that stand side by side. */
export type Pair = [left: Line | undefined, right: Line | undefined];

export type Item = { key: string; file: ChangedFile } & (
  | { kind: 'head' | 'loading' }
  | { kind: 'lines'; pairs: Pair[]; startsHunk: boolean }
  | { kind: 'other'; diff: FileDiff | { kind: 'error'; message: string } }
);

export type Loaded = Extract<Item, { kind: 'other' }>['diff'];

export function linesOf({ oldStart, newStart, lines }: Hunk): Line[] {
  const next = { old: oldStart, new: newStart };
  // A change of line endings alone would look like none.
  const mixed = new Set(lines.flatMap((line) => (/^[+-]/.test(line) ? line.endsWith('\r') : []))).size > 1;
  return lines.flatMap((line, index) => {
    const sign = line[0] ?? ' ';
    if (sign === '\\') return [];
    const notes = [
      line.length > MAX_LINE && `${line.length - MAX_LINE} more characters`,
      mixed && sign !== ' ' && line.endsWith('\r') && 'CRLF',
      lines[index + 1]?.startsWith('\\') && 'no line break',
    ];
    return {
      sign,
      text: line.slice(1, MAX_LINE).replace(/\r$/, ''),
      old: sign === '+' ? undefined : next.old++,
      new: sign === '-' ? undefined : next.new++,
      note: notes.filter(Boolean).join(', '),
    };
  });
}

function sideBySide(lines: Line[]): Pair[] {
  const pairs: Pair[] = [];
  let unmatched = 0;
  for (const line of lines) {
    const waiting = line.sign === '+' ? pairs[unmatched] : undefined;
    if (waiting) waiting[1] = line;
    else pairs.push([line.sign === '+' ? undefined : line, line.sign === '-' ? undefined : line]);
    if (line.sign !== '-') unmatched = waiting ? unmatched + 1 : pairs.length;
  }
  return pairs;
}

export function bodyOf(file: ChangedFile, diff: Loaded | undefined, split: boolean): Item[] {
  // The first item keeps its key as the file loads, so that the list keeps its place.
  const key = `0 ${file.path}`;
  if (!diff) return [{ kind: 'loading', key, file }];
  if (diff.kind !== 'text' || diff.hunks.length === 0) return [{ kind: 'other', key, file, diff }];
  const items: Item[] = [];
  for (const hunk of diff.hunks) {
    const lines = linesOf(hunk);
    const pairs = split ? sideBySide(lines) : lines.map((line): Pair => [line, undefined]);
    for (let at = 0; at < pairs.length; at += LINES_PER_ITEM) {
      const startsHunk = at === 0 && items.length > 0;
      items.push({
        kind: 'lines',
        key: `${items.length} ${file.path}`,
        file,
        startsHunk,
        pairs: pairs.slice(at, at + LINES_PER_ITEM),
      });
    }
  }
  return items;
}

interface TreeRow {
  path: string;
  name: string;
  depth: number;
  added: number;
  removed: number;
  /** Absent for a folder. */
  file?: ChangedFile;
}

/** The files must be in git's order, which keeps those of a folder together. */
export function treeOf(files: ChangedFile[], closed: ReadonlySet<string>): TreeRow[] {
  const rows: TreeRow[] = [];
  const folders = new Map<string, TreeRow>();
  for (const file of files) {
    const names = file.path.split('/');
    let [path, hidden] = ['', false];
    for (const [depth, name] of names.entries()) {
      const isFile = depth === names.length - 1;
      path += isFile ? name : `${name}/`;
      const known = folders.get(path);
      const row = known ?? { path, name, depth, added: 0, removed: 0, file: isFile ? file : undefined };
      row.added += file.added;
      row.removed += file.removed;
      if (!known && !isFile) folders.set(path, row);
      if (!known && !hidden) rows.push(row);
      hidden ||= closed.has(path);
    }
  }
  return rows;
}
