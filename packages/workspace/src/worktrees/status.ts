import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fieldsOf, type Git, toText } from '../git.ts';

export interface Status {
  /** Tracked files that are not as HEAD has them, with git's two letters for the index and the folder. */
  changed: { state: string; path: string }[];
  /** In these two, a path that ends in a slash is a whole folder: for an untracked one, a repository of its own. */
  untracked: string[];
  ignored: string[];
}

export async function statusOf(git: Git): Promise<Status> {
  const options = ['--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignored=matching'];
  const entries = fieldsOf(toText(await git.run(['status', ...options, '--ignore-submodules=dirty']))).map((line) => ({
    state: line.slice(0, 2),
    path: line.slice(3),
  }));
  const paths = (wanted: string) => entries.flatMap(({ state, path }) => (state === wanted ? path : []));
  const changed = entries.filter(({ state }) => state !== '??' && state !== '!!');
  return { changed, untracked: paths('??'), ignored: paths('!!') };
}

export async function submodulesOf(git: Git): Promise<{ name: string; path: string }[]> {
  const { stdout } = await git.attempt(['config', '-z', '--file', '.gitmodules', '--get-regexp', String.raw`\.path$`]);
  return fieldsOf(toText(stdout)).flatMap((entry) => {
    const [, name, path] = /^submodule\.(.*)\.path\n(.*)/s.exec(entry) ?? [];
    return name && path ? { name, path } : [];
  });
}

export interface Submodule extends Status {
  path: string;
  /** It has commits that neither a remote nor the project's own copy has. */
  hasOwnCommits: boolean;
}

/** The submodules that are checked out, at any depth. `original` is the root of the project's checkout. */
export async function submodulesIn(git: Git, original: string, base = ''): Promise<Submodule[]> {
  const found: Submodule[] = [];
  for (const { path } of await submodulesOf(git)) {
    const [inner, source] = [git.at(join(git.cwd, path)), join(original, path)];
    if (!existsSync(join(inner.cwd, '.git'))) continue;
    const tips = await inner.find(
      'rev-list',
      '--ignore-missing',
      'HEAD',
      'refs/stash',
      '--branches',
      '--not',
      '--remotes',
      '--tags',
    );
    const elsewhere = async () =>
      existsSync(join(source, '.git')) &&
      !(await git.at(source).run(['cat-file', '--batch-check'], `${tips}\n`)).includes('missing');
    found.push({ path: base + path, ...(await statusOf(inner)), hasOwnCommits: Boolean(tips) && !(await elsewhere()) });
    found.push(...(await submodulesIn(inner, source, `${base}${path}/`)));
  }
  return found;
}

const OPERATIONS = {
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  BISECT_LOG: 'bisect',
};

export const gitDirOf = (git: Git): Promise<string> => git.value('rev-parse', '--absolute-git-dir');

/** What git is in the middle of. */
export async function operationIn(git: Git): Promise<string | undefined> {
  const gitDir = await gitDirOf(git);
  return Object.entries(OPERATIONS).find(([name]) => existsSync(join(gitDir, name)))?.[1];
}
