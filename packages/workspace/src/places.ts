// Helping a person to name a folder or a file.
import { existsSync, statSync } from 'node:fs';
import { readdir, realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { type Env, ErrorCode, type FolderListing, HubError } from '@acphub/protocol';
import { fieldsOf, toText } from './git.ts';
import { contains, passiveGit, realPath, repositoryRootOf } from './repository.ts';

const MAX_FOLDERS = 500;
const MAX_MATCHES = 20;

export const withHome = (path: string): string => resolve(path.replace(/^~(?=\/|$)/, homedir()));

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

export async function listFolders(wanted = '~'): Promise<FolderListing> {
  const path = await realpath(withHome(wanted)).catch(() => wanted);
  const entries = await readdir(path, { withFileTypes: true }).catch(() => {
    throw new HubError(ErrorCode.invalidParams, `${wanted} is not a folder that can be read. Check the path.`);
  });
  const names = entries
    .filter(
      (entry) =>
        !entry.name.startsWith('.') &&
        (entry.isDirectory() || (entry.isSymbolicLink() && isFolder(join(path, entry.name)))),
    )
    .map(({ name }) => name)
    .sort(new Intl.Collator().compare);
  return {
    path,
    parent: path === dirname(path) ? undefined : dirname(path),
    folders: names
      .slice(0, MAX_FOLDERS)
      .map((name) => ({ name, path: join(path, name), repository: existsSync(join(path, name, '.git')) })),
    more: Math.max(0, names.length - MAX_FOLDERS),
  };
}

/** Outside a repository nothing says what to leave out, so it goes one folder at a time. */
async function entriesAt(cwd: string, query: string): Promise<string[]> {
  const typed = query.slice(0, query.lastIndexOf('/') + 1);
  const folder = realPath(join(cwd, typed));
  if (!contains(realPath(cwd), folder)) return [];
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  return entries.map((entry) => `${typed}${entry.name}${entry.isDirectory() ? '/' : ''}`);
}

/** The files below `cwd` whose paths have `query` in them, those whose names begin with it first. */
export async function matchFiles(cwd: string, env: Env, query: string): Promise<string[]> {
  const options = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--deduplicate'];
  const listing = repositoryRootOf(cwd) ? await passiveGit(cwd, env).attempt(options) : undefined;
  const paths = listing?.stdout ? fieldsOf(toText(listing.stdout)) : await entriesAt(cwd, query);
  const wanted = query.toLowerCase();
  const ranked: string[][] = [[], []];
  for (const path of paths) {
    const lower = path.toLowerCase();
    if (lower.includes(wanted)) ranked[wanted && basename(lower).startsWith(wanted) ? 0 : 1]?.push(path);
  }
  return ranked
    .flatMap((matches) => matches.sort((a, b) => a.length - b.length).slice(0, 2 * MAX_MATCHES))
    .filter((path) => existsSync(join(cwd, path)))
    .slice(0, MAX_MATCHES);
}
