import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Env } from '@acphub/protocol';
import { Git, refusal, toText } from './git.ts';

export interface Repository {
  /** The top of the checkout. */
  root: string;
  /** The folder's path below that: empty, or with a slash at its end. */
  prefix: string;
  /** The `.git` that all its worktrees share. */
  commonDir: string;
  objectFormat: string;
  /** Both are absent before the first commit, and the branch while HEAD is detached. */
  head?: string;
  branch?: string;
}

export const contains = (folder: string, path: string): boolean => !/^\.\.(\/|$)/.test(relative(folder, path));

export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

/** Codex's sandbox leaves empty `.git` folders, in /tmp for one, which git passes over. */
function hasRepository(folder: string): boolean {
  const dotGit = join(folder, '.git');
  return existsSync(dotGit) && (!statSync(dotGit).isDirectory() || existsSync(join(dotGit, 'HEAD')));
}

/** Answers without starting git, so that a session outside any repository pays nothing for snapshots. */
export function repositoryRootOf(folder: string): string | undefined {
  let at = realPath(folder);
  for (; !hasRepository(at); at = dirname(at)) if (at === dirname(at)) return undefined;
  return at;
}

/** For what the hub runs unasked. An agent may have written the repository's settings, and they must start no program. */
export const passiveGit = (cwd: string, env: Env): Git =>
  new Git(cwd, {
    ...env,
    LC_ALL: 'C',
    GIT_ALLOW_PROTOCOL: 'none',
    GIT_CONFIG_PARAMETERS: `${env.GIT_CONFIG_PARAMETERS ?? ''} 'core.fsmonitor=false'`.trim(),
  });

export async function findRepository(folder: string, env: Env): Promise<Repository | undefined> {
  if (!repositoryRootOf(folder) || !existsSync(folder)) return undefined;
  const { ok, stdout, said } = await passiveGit(folder, env).attempt([
    ...['rev-parse', '--path-format=absolute', '--show-toplevel', '--show-prefix', '--git-common-dir'],
    ...['--show-object-format', '--revs-only', 'HEAD', '--symbolic-full-name', 'HEAD'],
  ]);
  if (!ok && /not a git repository \(or any|must be run in a work tree/.test(said)) return undefined;
  if (!ok) throw refusal(said);
  const [root = '', prefix = '', commonDir = '', objectFormat = '', head, ref] = toText(stdout).split('\n');
  const branch = /^refs\/heads\/(.+)/.exec(ref ?? '')?.[1];
  return { root, prefix, commonDir, objectFormat, head: head || undefined, branch };
}
