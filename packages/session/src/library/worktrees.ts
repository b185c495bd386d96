import { mkdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { type Env, ErrorCode, HubError, headline, type Removal, type Worktree } from '@acphub/protocol';
import { execa } from 'execa';

const gitWith =
  (env: Env) =>
  (cwd: string, ...args: string[]) =>
    execa('git', args, { cwd, env, extendEnv: false, stdin: 'ignore', reject: false });

/** A new worktree and branch from the project's HEAD, and the folder in it that matches `project`. */
export async function addWorktree(
  project: string,
  parent: string,
  sessionId: string,
  env: Env,
): Promise<{ cwd: string; worktree: Worktree }> {
  const git = gitWith(env);
  const refuse = (why: string) =>
    new HubError(ErrorCode.invalidParams, `No worktree can be made for ${project}: ${why}`);
  const found = await git(project, 'rev-parse', '--show-toplevel', '--show-prefix', 'HEAD');
  if (found.code === 'ENOENT') throw refuse('git is not installed. Install it, or do without a worktree.');
  if (found.failed) throw refuse(`it must be in a git repository that has a commit (${headline(found.stderr, 200)}).`);

  const [top = '', prefix = ''] = found.stdout.split('\n');
  const short = sessionId.slice(0, 8);
  const worktree = { project, root: join(parent, `${basename(top)}-${short}`), branch: `acphub/${short}` };
  await mkdir(parent, { recursive: true, mode: 0o700 });
  const added = await git(project, 'worktree', 'add', '--quiet', '-b', worktree.branch, '--', worktree.root, 'HEAD');
  if (added.failed) throw refuse(headline(added.stderr, 300));
  const cwd = join(worktree.root, prefix.replace(/\/$/, ''));
  await mkdir(cwd, { recursive: true });
  return { cwd, worktree };
}

/** Removes a worktree only if nothing would be lost with it, ignored files included. Says what is left. */
export async function removeWorktree({ project, root, branch }: Worktree, env: Env): Promise<Removal> {
  const git = gitWith(env);
  const [status, head] = await Promise.all([
    git(root, 'status', '--porcelain', '--ignored', '--untracked-files=normal'),
    // Commits on a detached HEAD have nothing else to hold them.
    git(root, 'symbolic-ref', '--quiet', 'HEAD'),
  ]);
  if (status.failed || status.stdout || head.failed || (await git(project, 'worktree', 'remove', '--', root)).failed)
    return { kept: root };
  // git refuses if the branch has commits that are not merged.
  return (await git(project, 'branch', '--delete', '--', branch)).failed ? { unmerged: branch } : {};
}
