// The ignored files that were copied into a worktree or made by its setup. While they are unchanged, they can be made again.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { lstat, readdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { type Git, parentsOf, toText } from '../git.ts';
import { gitDirOf, listIgnored } from './status.ts';

type Stamps = Map<string, string>;

const isCache = (folder: string) => basename(folder) === 'node_modules' || existsSync(join(folder, 'CACHEDIR.TAG'));

/** Changes with anything at or below the path. It is empty if there is nothing there but caches. */
async function stampOf(path: string): Promise<string> {
  const stats = await lstat(path.replace(/\/$/, ''));
  if (stats.isSymbolicLink() && isCache(path)) return '';
  if (!stats.isDirectory()) return `${stats.size} ${stats.mtimeMs}`;
  if (isCache(path)) return '';
  const inner: string[] = [];
  for (const name of (await readdir(path)).sort()) {
    const stamp = await stampOf(join(path, name));
    if (stamp) inner.push(`${name} ${stamp}`);
  }
  return inner.length > 0 ? createHash('sha256').update(inner.join('\0')).digest('hex') : '';
}

/** What cannot be read never matches an earlier stamp. */
async function stampAll(git: Git, paths: string[]): Promise<Stamps> {
  const stamps: Stamps = new Map();
  for (const path of paths)
    stamps.set(path, await stampOf(join(git.cwd, path)).catch(() => `unknown ${Math.random()}`));
  return stamps;
}

/** A person may be at work during a setup, so what git does not ignore is never taken for the setup's. */
const stampIgnored = async (git: Git) => stampAll(git, (await listIgnored(git)).map(toText));

/** In the worktree's own part of `.git`, so that it goes with the worktree. */
const recordOf = async (git: Git) => join(await gitDirOf(git), 'acphub-made.json');

async function readRecord(git: Git): Promise<Stamps> {
  return new Map(JSON.parse(await readFile(await recordOf(git), 'utf8').catch(() => '[]')));
}

/** Runs `make`, and records what appears meanwhile. In a worktree that `isNew`, what its hooks made counts too. */
export async function noteMadeFiles<Result>(git: Git, isNew: boolean, make: () => Promise<Result>): Promise<Result> {
  const [made, before] = isNew ? [] : await Promise.all([readRecord(git), stampIgnored(git)]);
  const result = await make();
  const ours = [...(await stampIgnored(git))].filter(
    ([path]) => !before?.has(path) || before.get(path) === made?.get(path),
  );
  await writeFile(await recordOf(git), JSON.stringify(ours));
  return result;
}

/** Of paths that git does not track, those that hold more than caches and what was made and is unchanged. */
export async function irreplaceable(git: Git, paths: string[]): Promise<string[]> {
  const [made, now] = await Promise.all([readRecord(git), stampAll(git, paths)]);
  const inCache = (path: string) => parentsOf(path).some((parent) => isCache(join(git.cwd, parent)));
  return [...now].flatMap(([path, stamp]) => (stamp === '' || stamp === made.get(path) || inCache(path) ? [] : path));
}
