// Bringing a worktree's work to the branch that it began from, or to a remote. All of it happens, or none.
import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Landing, listed, type Obstacle, type WorkParams, type Worktree } from '@acphub/protocol';
import { fieldsOf, type Git, parentsOf, refusal, toBytes, toText } from '../git.ts';
import { PendingCommit } from './pending-commit.ts';
import { gitDirOf, operationIn, statusOf } from './status.ts';

export interface LandRequest extends Omit<WorkParams<'land'>, 'message'> {
  /** With its trailers. */
  message: string;
}

export interface Landed extends Landing {
  /** For a squash: the branch's own commit, which the target now has the files of but not the history. */
  tip?: string;
}

type Outcome = Pick<Landed, 'commit' | 'obstacle' | 'tip'>;

const conflictIn = (files: string[], into: string): Obstacle => ({
  kind: 'conflict',
  message: `The work conflicts with ${into} in ${listed(files)}`,
  files,
});

/** Where the branch is checked out, if it is. */
async function checkoutOf(git: Git, branch: string): Promise<Git | undefined> {
  const entries = toText(await git.run(['worktree', 'list', '--porcelain', '-z'])).split('\0\0');
  const [first] =
    entries.map((entry) => entry.split('\0')).find((lines) => lines.includes(`branch refs/heads/${branch}`)) ?? [];
  const path = first?.replace(/^worktree /, '');
  return path && existsSync(path) ? git.at(path) : undefined;
}

/** The uncommitted files of a checkout, ignored ones too, that going from `from` to `tree` would overwrite. */
async function dirtyInTheWay(checkout: Git, from: string, tree: string): Promise<string[]> {
  const landing = fieldsOf(
    toText(await checkout.run(['diff-tree', '-r', '-z', '--name-only', '--no-renames', from, tree])),
  );
  const { changed, untracked, ignored } = await statusOf(checkout);
  const dirty = new Set(
    [...changed.map(({ path }) => path), ...untracked, ...ignored].map((path) => path.replace(/\/$/, '')),
  );
  const exists = (path: string) => existsSync(join(checkout.cwd, path));
  return landing.filter(
    (path) => dirty.has(path) || (parentsOf(path).some((parent) => dirty.has(parent)) && exists(path)),
  );
}

/** A commit that `git commit` does not make still goes past the project's rules for messages. */
async function commitWithHook(git: Git, tree: string, parents: string[], message: string): Promise<Outcome> {
  const file = join(await gitDirOf(git), 'COMMIT_EDITMSG');
  await writeFile(file, message);
  const { ok, said } = await git.attempt(['hook', 'run', '--ignore-missing', 'commit-msg', '--', file]);
  if (!ok)
    return { obstacle: { kind: 'hook', message: 'The commit-msg hook refused the message', files: [], output: said } };
  const signing = (await git.find('config', '--type=bool', 'commit.gpgSign')) === 'true' ? ['--gpg-sign'] : [];
  const args = ['commit-tree', ...signing, ...parents.flatMap((id) => ['-p', id]), tree];
  return { commit: (await git.run(args, toBytes(await readFile(file, 'utf8')))).trim() };
}

/** After a squash, a stand-in for the target that has the squashed history too, so that it is not merged twice. */
async function withSquashed(git: Git, target: string, { squashed }: Worktree): Promise<string> {
  if (!squashed || !(await git.succeeds('merge-base', '--is-ancestor', squashed.commit, target))) return target;
  return git.value(
    'commit-tree',
    '-m',
    'Take up what was squashed',
    '-p',
    target,
    '-p',
    squashed.tip,
    `${target}^{tree}`,
  );
}

async function merge(
  git: Git,
  pending: PendingCommit,
  worktree: Worktree,
  into: string,
  request: LandRequest,
): Promise<Outcome> {
  const ref = `refs/heads/${into}`;
  const checkout = await checkoutOf(git, into);
  const operation = checkout && (await operationIn(checkout));
  if (operation) throw refusal(`A ${operation} is under way in ${checkout.cwd}. Finish or abort it, then land again.`);

  async function rehearse(tip: string) {
    const target = await git.commitOf(ref);
    if (!target) throw refusal(`There is no branch ${into}. Name the one to land on.`);
    const theirs = await withSquashed(git, target, worktree);
    const { tree, conflicts } = await git.merge(theirs, tip);
    const dirty = checkout && conflicts.length === 0 ? await dirtyInTheWay(checkout, target, tree) : [];
    const inTheWay: Obstacle = {
      kind: 'dirty',
      message: `Uncommitted changes in ${checkout?.cwd} are in the way: ${listed(dirty)}`,
      files: dirty,
    };
    const obstacle = conflicts.length > 0 ? conflictIn(conflicts, into) : dirty.length > 0 ? inTheWay : undefined;
    return { target, theirs, tree, obstacle };
  }

  const draft = await pending.rehearse();
  let plan = await rehearse(draft);
  const handsOverConflict = request.handOver && plan.obstacle?.kind === 'conflict';
  if (plan.obstacle && !handsOverConflict) return { obstacle: plan.obstacle };
  if (!plan.obstacle && plan.tree === (await git.value('rev-parse', `${plan.target}^{tree}`)))
    throw refusal(`There is nothing to land: ${into} has all of this work.`);
  const refused = draft === pending.parents[0] ? undefined : await pending.commit(request.message);
  if (refused) return { obstacle: refused };

  // Hooks may have changed files, and taken long enough for the target to move.
  const tip = await git.value('rev-parse', 'HEAD');
  plan = await rehearse(tip);
  const { target, theirs, tree, obstacle } = plan;
  if (request.handOver && obstacle?.kind === 'conflict') {
    // A sandboxed agent cannot write to .git, so the merge is begun for it, and the next landing concludes it.
    await pending.keep();
    const { said } = await git.attempt([
      'merge',
      '--no-ff',
      '--no-commit',
      '--no-autostash',
      theirs === target ? ref : theirs,
    ]);
    if ((await operationIn(git)) !== 'merge')
      throw refusal(`The work is committed, but ${into} could not be merged into it: ${said}`);
  }
  if (obstacle) return { obstacle };

  const squash = request.how === 'squash';
  const isAhead = await git.succeeds('merge-base', '--is-ancestor', target, tip);
  const made =
    !squash && isAhead
      ? { commit: tip }
      : await commitWithHook(git, tree, squash ? [target] : [target, tip], request.message);
  if (!made.commit) return made;
  // Both only ever move the branch forward, and the second refuses one that is being rebased.
  if (checkout)
    await checkout.run([
      'merge',
      '--quiet',
      '--ff-only',
      '--no-autostash',
      '--no-overwrite-ignore',
      '--no-squash',
      made.commit,
    ]);
  else
    await git.run([
      'fetch',
      '--quiet',
      '--no-tags',
      '--no-write-fetch-head',
      '--no-recurse-submodules',
      '.',
      `${made.commit}:${ref}`,
    ]);
  await pending.keep();
  return { commit: made.commit, tip: squash ? tip : undefined };
}

async function push(
  git: Git,
  pending: PendingCommit,
  branch: string,
  remote: string,
  message: string,
): Promise<Outcome> {
  const refused = (await pending.rehearse()) === pending.parents[0] ? undefined : await pending.commit(message);
  if (refused) return { obstacle: refused };
  const { ok, said } = await git.attempt([
    'push',
    '--set-upstream',
    '--',
    remote,
    `refs/heads/${branch}:refs/heads/${branch}`,
  ]);
  if (!ok)
    return {
      obstacle: {
        kind: 'hook',
        message: `The push to ${remote} was refused, or did not get through`,
        files: [],
        output: said,
      },
    };
  await pending.keep();
  return { commit: await git.value('rev-parse', 'HEAD') };
}

async function remoteFor(git: Git, { branch, base }: Worktree): Promise<string> {
  const remotes = (await git.find('remote'))?.split('\n') ?? [];
  const keys = [
    `branch.${branch}.pushRemote`,
    'remote.pushDefault',
    `branch.${branch}.remote`,
    `branch.${base}.remote`,
  ];
  const preferred = await Promise.all(keys.map((key) => git.find('config', key)));
  const remote = [...preferred, 'origin', ...(remotes.length === 1 ? remotes : [])].find((name) =>
    remotes.includes(name ?? ''),
  );
  if (remote) return remote;
  throw refusal('The repository has no remote named origin. Add one with `git remote add`, or land without pushing.');
}

/** `project` runs in the user's checkout. */
export async function land(project: Git, worktree: Worktree, request: LandRequest): Promise<Landed> {
  const git = project.at(worktree.root);
  const original = await project.value('rev-parse', '--show-toplevel');
  const branch = await git.find('branch', '--show-current');
  if (!branch && !(await operationIn(git)))
    throw refusal(`${worktree.root} is on no branch. Run \`git switch ${worktree.branch}\` there.`);
  const into = request.how === 'push' ? await remoteFor(git, worktree) : (request.into ?? worktree.base);
  if (!into) throw refusal('This worktree did not begin from a local branch that is known. Name the one to land on.');
  if (request.how !== 'push' && into === branch)
    throw refusal(`The worktree is on ${into} itself. Name another branch to land on.`);
  if (!(await git.succeeds('var', 'GIT_COMMITTER_IDENT')))
    throw refusal(
      'git does not know whose commits these are. Set user.name and user.email with `git config --global`.',
    );

  const outcome = await PendingCommit.during(git, original, async (pending): Promise<Outcome> => {
    const unresolved = await pending.unresolved();
    if (unresolved.length > 0)
      return {
        obstacle: {
          kind: 'conflict',
          message: `Conflict markers are left in ${listed(unresolved)}`,
          files: unresolved,
        },
      };
    return request.how === 'push'
      ? push(git, pending, branch as string, into, request.message)
      : merge(git, pending, worktree, into, request);
  });
  return { branch: branch as string, into, ...outcome };
}
