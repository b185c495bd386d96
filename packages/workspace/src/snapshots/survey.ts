// Which files of a folder belong in its next snapshot. Only `ls-files` and `check-attr` run in the user's repository,
// because unlike `status` they start none of its filters.
import { accessSync, constants, existsSync, lstatSync, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import type { SkippedFile } from '@acphub/protocol';
import { asFields, fieldsOf, type Git, onDisk, refusal, toText } from '../git.ts';
import { listIgnored } from '../worktrees/status.ts';

const MEGABYTE = 2 ** 20;
export const MAX_UNTRACKED_BYTES = 10 * MEGABYTE;
const MAX_FILE = { untracked: MAX_UNTRACKED_BYTES, tracked: 100 * MEGABYTE };
const MAX_UNTRACKED = { files: 20_000, bytes: 1024 * MEGABYTE };
const FILES_PER_TICK = 500;

/** What a snapshot says beside its files. */
export interface Omissions {
  /** A folder's path ends in a slash. */
  ignored: string[];
  /** `stamp` changes when the file does. */
  skipped: (SkippedFile & { stamp: string })[];
}

export interface Survey extends Omissions {
  add: string[];
  remove: string[];
  /** The repository ignores the whole folder. */
  outside: boolean;
}

/** What the last snapshot's index has, and which of that is not on disk as it was. Both are sorted. */
export interface Indexed {
  known: string[];
  touched: string[];
}

/** The paths that are not among `others`. Both are sorted: building a set of so many would block the event loop. */
function without(paths: string[], others: string[]): string[] {
  let at = 0;
  return paths.filter((path) => {
    while (at < others.length && (others[at] as string) < path) at++;
    return others[at] !== path;
  });
}

async function list(git: Git, base: string, pathspec: string[], stat: (path: string) => Stats | undefined) {
  const [tagged, ignored] = await Promise.all([
    git.run(['ls-files', '-z', '--exclude-standard', '-t', '--cached', '--others', '--', ...pathspec]).then(fieldsOf),
    listIgnored(git, pathspec),
  ]);
  const [tracked, untracked]: [string[], string[]] = [[], []];
  for (const line of tagged) {
    const path = base + line.slice(2);
    // "S" is mostly for a file that a sparse checkout leaves out, of which there may be very many.
    if (line[0] !== 'S' || stat(path)) (line[0] === '?' ? untracked : tracked).push(path);
  }
  return { tracked, untracked, ignored: ignored.map((path) => base + path) };
}

/** Looks at files as git does, which never goes through a symlink. */
function statsBelow(root: string): (path: string) => Stats | undefined {
  const isReadable = new Map([['.', mayAccess(root, '.')]]);
  function stat(path: string): Stats | undefined {
    const parent = dirname(path);
    if (!isReadable.has(parent))
      isReadable.set(parent, stat(parent)?.isDirectory() === true && mayAccess(root, parent));
    return isReadable.get(parent) ? lstatSync(onDisk(root, path), { throwIfNoEntry: false }) : undefined;
  }
  return stat;
}

export function mayAccess(root: string, path: string, mode = constants.R_OK): boolean {
  try {
    accessSync(onDisk(root, path), mode);
    return true;
  } catch {
    return false;
  }
}

async function storedByLfs(git: Git, paths: string[]): Promise<Set<string>> {
  const answers = fieldsOf(await git.run(['check-attr', '-z', '--stdin', 'filter'], asFields(paths)));
  return new Set(paths.filter((_, index) => answers[3 * index + 2] === 'lfs'));
}

/** The files of submodules and nested repositories count as the folder's own. */
export async function survey(
  git: Git,
  { prefix, pathspec, usesLfs }: { prefix: string; pathspec: string[]; usesLfs: boolean },
  indexed: Promise<Indexed>,
): Promise<Survey> {
  const root = git.cwd;
  const stat = statsBelow(root);
  const [top, { known, touched }] = await Promise.all([list(git, '', pathspec, stat), indexed]);
  const outside = top.tracked.length === 0 && top.ignored.some((path) => path.endsWith('/') && prefix.startsWith(path));
  const found: Survey = { add: [], remove: [], ignored: [], skipped: [], outside };
  const listings = [top];
  let unlisted = known;
  const fresh = { files: 0, bytes: 0 };

  for (const listing of listings) {
    const { tracked, untracked } = listing;
    unlisted = without(without(unlisted, tracked), untracked);
    found.ignored = found.ignored.concat(listing.ignored);
    const due = (paths: string[]) => without(paths, without(known, touched));
    const isUntracked = new Set(due(untracked));
    const candidates = [...new Set(due(tracked)), ...isUntracked];
    const lfs = usesLfs && candidates.length > 0 ? await storedByLfs(git, candidates) : undefined;
    for (const [index, entry] of candidates.entries()) {
      if (index % FILES_PER_TICK === FILES_PER_TICK - 1) await nextTick();
      const path = entry.replace(/\/$/, '');
      const stats = stat(path);
      if (stats?.isDirectory() && existsSync(onDisk(root, `${path}/.git`))) {
        const folder = join(root, toText(path));
        const nested = git.at(folder).with({ GIT_CEILING_DIRECTORIES: dirname(folder) });
        const inner = await list(nested, `${path}/`, [], stat).catch(() => undefined);
        if (inner) listings.push(inner);
        else found.skipped.push({ path, reason: 'unreadable', stamp: '' });
      }
      const isFile = stats?.isFile() ?? false;
      const limit = isUntracked.has(entry) ? MAX_FILE.untracked : MAX_FILE.tracked;
      const reason: SkippedFile['reason'] | false =
        isFile &&
        (lfs?.has(path) ? 'lfs' : (stats?.size ?? 0) > limit ? 'large' : !mayAccess(root, path) && 'unreadable');
      if (reason) found.skipped.push({ path, reason, stamp: `${stats?.size} ${stats?.mtimeMs}` });
      if (reason || !(isFile || stats?.isSymbolicLink())) {
        found.remove.push(path);
        continue;
      }
      found.add.push(path);
      if (listing !== top || !isUntracked.has(entry)) continue;
      fresh.bytes += stats?.size ?? 0;
      if (++fresh.files > MAX_UNTRACKED.files || fresh.bytes > MAX_UNTRACKED.bytes)
        throw refusal('It has over 20,000 new files, or over 1 GB of them. Add what is generated to .gitignore.');
    }
  }
  const stillIndexed = without(found.remove.sort(), without(found.remove, known));
  return { ...found, remove: [...unlisted, ...stillIndexed] };
}
