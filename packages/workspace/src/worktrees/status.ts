import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cp, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { asFields, fieldsOf, type Git, toBytes, toText } from '../git.ts';

export interface Status {
  /** Tracked files that are not as HEAD has them, with git's two letters for the index and the folder. */
  changed: { state: string; path: string }[];
  /** In these two, a path that ends in a slash is a whole folder: for an untracked one, a repository of its own. */
  untracked: string[];
  ignored: string[];
}

export async function statusOf(git: Git): Promise<Status> {
  const options = ['--porcelain', '--no-renames', '--untracked-files=all', '--ignored=matching'];
  const entries = (await git.paths('status', ...options, '--ignore-submodules=dirty')).map((line) => ({
    state: line.slice(0, 2),
    path: line.slice(3),
  }));
  const paths = (wanted: string) => entries.flatMap(({ state, path }) => (state === wanted ? path : []));
  const changed = entries.filter(({ state }) => state !== '??' && state !== '!!');
  return { changed, untracked: paths('??'), ignored: paths('!!') };
}

/** The files whose staged version is neither the one in HEAD nor the one in the folder. */
export const changedSinceStaged = ({ changed }: Pick<Status, 'changed'>): string[] =>
  changed.flatMap(({ state, path }) => (state.includes(' ') ? [] : path));

/** The same paths as `Status.ignored`, in git's bytes, without looking at any tracked file. */
export async function listIgnored(git: Git, pathspec: string[] = []): Promise<string[]> {
  const options = ['-z', '--exclude-standard', '--others', '--ignored', '--directory'];
  const paths = fieldsOf(await git.run(['ls-files', ...options, '--', ...pathspec]));
  // A folder that is not ignored itself is listed too if it holds only ignored files, and is followed by those.
  return paths.filter((path, index) => !(path.endsWith('/') && paths[index + 1]?.startsWith(path)));
}

export async function submodulesOf(git: Git): Promise<{ name: string; path: string }[]> {
  const { stdout } = await git.attempt(['config', '-z', '--file', '.gitmodules', '--get-regexp', String.raw`\.path$`]);
  return fieldsOf(toText(stdout)).flatMap((entry) => {
    const [, name, path] = /^submodule\.(.*)\.path\n(.*)/s.exec(entry) ?? [];
    return name && path ? { name, path } : [];
  });
}

export interface Submodule {
  path: string;
  ignored: string[];
  /** It has uncommitted files, or commits that neither a remote nor the project's own copy has. */
  hasWork: boolean;
}

/** The repositories that the index names, with or without `.gitmodules`. `original` is the root of the project's checkout. */
export async function submodulesIn(git: Git, original: string, base = ''): Promise<Submodule[]> {
  const found: Submodule[] = [];
  const links = (await git.paths('ls-files', '--stage')).flatMap((line) => /^160000 .*?\t(.*)/s.exec(line)?.[1] ?? []);
  for (const path of new Set(links)) {
    const [inner, source] = [git.at(join(git.cwd, path)), join(original, path)];
    if (!existsSync(join(inner.cwd, '.git'))) {
      // git does not look into the folder of one that is not checked out.
      if ((await readdir(inner.cwd).catch(() => [])).length > 0)
        found.push({ path: base + path, ignored: [], hasWork: true });
      continue;
    }
    const tips = await inner.find(
      'rev-list',
      '--ignore-missing',
      'HEAD',
      'refs/stash',
      '--branches',
      '--not',
      '--remotes',
    );
    const isElsewhere = async () =>
      existsSync(join(source, '.git')) &&
      !(await git.at(source).run(['cat-file', '--batch-check'], `${tips}\n`)).includes('missing');
    const { changed, untracked, ignored } = await statusOf(inner);
    const hasWork = changed.length + untracked.length > 0 || (tips !== undefined && !(await isElsewhere()));
    found.push({ path: base + path, ignored, hasWork }, ...(await submodulesIn(inner, source, `${base}${path}/`)));
  }
  return found;
}

/** Runs `work` with a copy of the index, which it may change. */
export async function withSpareIndex<Result>(git: Git, work: (spare: Git) => Promise<Result>): Promise<Result> {
  const gitDir = await gitDirOf(git);
  const spare = join(gitDir, `acphub-${randomUUID()}`);
  // git tells by the index's own time which of its entries it cannot trust.
  await cp(join(gitDir, 'index'), spare, { preserveTimestamps: true });
  return work(git.with({ GIT_INDEX_FILE: spare })).finally(() => rm(spare, { force: true }));
}

/** Files with edits that `git status` has been told to overlook. */
export async function overlookedEdits(git: Git): Promise<string[]> {
  const marked = (await git.paths('ls-files', '-v')).flatMap((line) => (/^[a-zS]/.test(line) ? line.slice(2) : []));
  const present = marked.filter((path) => existsSync(join(git.cwd, path)));
  if (present.length === 0) return [];
  const differing = await withSpareIndex(git, async (spare) => {
    for (const flag of ['--no-assume-unchanged', '--no-skip-worktree'])
      await spare.run(
        ['-c', 'core.ignoreStat=false', 'update-index', flag, '-z', '--stdin'],
        toBytes(asFields(present)),
      );
    return new Set(await spare.paths('diff', '--name-only'));
  });
  return present.filter((path) => differing.has(path));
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
