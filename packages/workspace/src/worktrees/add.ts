// Making a worktree that is ready to work in.
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { ErrorCode, HubError, messageOf, type Remark, remark, type Worktree } from '@acphub/protocol';
import type { Git } from '../git.ts';
import { findRepository } from '../repository.ts';
import { unregister } from './discard.ts';
import { listIncluded, placeIncluded } from './included.ts';
import { noteMadeFiles } from './made-files.ts';
import { submodulesOf } from './status.ts';

export interface WorktreeRequest {
  /** The folder in the user's checkout that the session is for. */
  project: string;
  /** The folder that holds the hub's worktrees. */
  parent: string;
  sessionId: string;
  /** The session's name, which the branch is named after unless `branch` is given. */
  name?: string;
  branch?: string;
  /** What it begins from, if not the project's HEAD. */
  base?: string;
}

export interface WorktreePlan {
  worktree: Worktree;
  /** The commit that it begins at. */
  start: string;
  /** The folder in it that matches the project. */
  cwd: string;
}

const slugOf = (name = '') =>
  name
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}_]+/gu)
    ?.join('-')
    .replace(/^(.{48}).*/u, '$1');

export const branchesOf = async (git: Git) =>
  (await git.value('for-each-ref', '--format=%(refname:lstrip=2)', 'refs/heads')).split('\n');

/** git keeps branches as files, so `a` and `a/b` cannot both exist. */
export const clashWith = (branches: string[], wanted: string) =>
  branches.find((branch) => `${branch}/`.startsWith(`${wanted}/`) || wanted.startsWith(`${branch}/`));

export const isBranchName = async (git: Git, name: string): Promise<boolean> =>
  !/^-|^(HEAD|@)$/.test(name) && git.succeeds('check-ref-format', `refs/heads/${name}`);

export async function freeBranch(git: Git, sessionId: string, name?: string): Promise<string> {
  const [branches, slug, short] = [await branchesOf(git), slugOf(name), sessionId.slice(0, 8)];
  const endings = [...(slug ? [slug, `${slug}-${short}`] : [short]), sessionId];
  const candidates = ['/', '-'].flatMap((separator) => endings.map((ending) => `acphub${separator}${ending}`));
  return candidates.find((each) => !clashWith(branches, each)) ?? `acphub-${sessionId}-${Date.now()}`;
}

/** The local branch that a revision stands for, such as `main` for `origin/main`. */
async function localBranchOf(git: Git, revision: string): Promise<string | undefined> {
  const ref = await git.find('rev-parse', '--verify', '--symbolic-full-name', '--end-of-options', revision);
  const name = /^refs\/(?:heads|remotes\/[^/]+)\/(.+)/.exec(ref ?? '')?.[1];
  return name && (await git.commitOf(`refs/heads/${name}`)) ? name : undefined;
}

/** Checks the request and chooses the names. Nothing is made yet. */
export async function planWorktree(git: Git, request: WorktreeRequest): Promise<WorktreePlan> {
  const { project, parent, sessionId, name, branch: wanted, base = 'HEAD' } = request;
  const refuse = (why: string) =>
    new HubError(ErrorCode.invalidParams, `No worktree can be made for ${project}: ${why}`);
  const repository = await findRepository(project, git.env).catch((error) => Promise.reject(refuse(messageOf(error))));
  if (!repository?.head) throw refuse('it must be in a git repository that has a commit.');
  const start = await git.commitOf(base);
  if (!start) throw refuse(`there is no branch, tag or commit "${base}".`);
  if (wanted !== undefined) {
    if (!(await isBranchName(git, wanted)))
      throw refuse(`git does not allow "${wanted}" as a branch's name. Choose another.`);
    const clash = clashWith(await branchesOf(git), wanted);
    if (clash) throw refuse(`the branch ${clash} exists. Choose another name, or give that one as the base.`);
  }
  const root = join(parent, `${basename(repository.root)}-${sessionId.slice(0, 8)}`);
  const branch = wanted ?? (await freeBranch(git, sessionId, name));
  const worktree = { project, root, branch, base: await localBranchOf(git, base) };
  return { worktree, start, cwd: join(root, repository.prefix.replace(/\/$/, '')) };
}

/** From the project's own copies where it has them, which needs no network and has commits that are not pushed yet. */
async function fillSubmodules(git: Git, original: string): Promise<Remark[]> {
  const warnings: Remark[] = [];
  for (const { name, path } of await submodulesOf(git)) {
    const [source, target] = [join(original, path), join(git.cwd, path)];
    const update = ['submodule', '--quiet', 'update', '--checkout'];
    const settings = [`submodule.${name}.url=${source}`, `submodule.${name}.active=true`, 'protocol.file.allow=always'];
    const locally = [...settings.flatMap((setting) => ['-c', setting]), ...update, '--', path];
    let outcome = existsSync(join(source, '.git')) ? await git.attempt(locally) : undefined;
    const origin = outcome && (await git.at(source).find('config', 'remote.origin.url'));
    if (origin && existsSync(join(target, '.git')))
      await git.at(target).attempt(['config', 'remote.origin.url', origin]);
    if (!outcome?.ok) outcome = await git.attempt([...update, '--init', '--', path]);
    if (outcome.ok) warnings.push(...(await fillSubmodules(git.at(target), source)));
    else warnings.push(remark('warning', `The submodule ${path} is empty`, outcome.said));
  }
  return warnings;
}

/**
 * Resolves to what people should know of it. Without `start` the branch exists already. Included files come from the
 * checkout `source`, which is the project's unless given.
 */
export async function addWorktree(
  git: Git,
  { worktree: { root, branch }, start, cwd }: Omit<WorktreePlan, 'start'> & { start?: string },
  source?: string,
): Promise<Remark[]> {
  const project = git.at(await git.value('rev-parse', '--show-toplevel'));
  await mkdir(dirname(root), { recursive: true, mode: 0o700 });
  const where = start ? ['--no-track', '-b', branch, '--', root, start] : ['--', root, branch];
  if (!existsSync(root)) await unregister(project, root);
  // With core.ignoreStat, git would overlook every edit in the new worktree.
  const added = await project.attempt(['-c', 'core.ignoreStat=false', 'worktree', 'add', '--quiet', ...where]);
  if (!added.ok) {
    const why = added.said || 'its post-checkout hook failed.';
    throw new HubError(ErrorCode.invalidParams, `No worktree can be made for ${git.cwd}: ${why}`);
  }
  await mkdir(cwd, { recursive: true });
  const inside = git.at(root);
  return noteMadeFiles(inside, true, async () => [
    ...(await fillSubmodules(inside, source ?? project.cwd)),
    ...(await placeIncluded(inside, source ?? project.cwd, await listIncluded(project, source ?? project.cwd))),
  ]);
}
