import { existsSync, readFileSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';

/** A path as a title shows it: relative when it lies inside the session's folder. */
export function displayPath(path: string, cwd: string): string {
  const inside = isAbsolute(path) ? relative(cwd, path) : path;
  return inside && !inside.startsWith('..') ? inside : path;
}

export function projectRoot(cwd: string): string {
  for (let folder = cwd; folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, '.git'))) return folder;
  }
  return cwd;
}

/** For a linked worktree, the checkout that it belongs to. Each must point at the other, since a downloaded folder could claim to be a worktree of a trusted project. */
export function mainCheckout(root: string): string {
  try {
    const link = join(root, '.git');
    const entry = resolve(root, readFileSync(link, 'utf8').replace('gitdir:', '').trim());
    const confirmed = resolve(entry, readFileSync(join(entry, 'gitdir'), 'utf8').trim()) === link;
    return (confirmed && /^(.*)\/\.git\/worktrees\/[^/]+$/.exec(entry)?.[1]) || root;
  } catch {
    return root;
  }
}
