// Bringing a worktree's work to the branch that it began from, or to a remote. All of it happens, or none.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { KeyedQueue, type Landing, listed, type Origin, type WorkParams, type Worktree } from '@acphub/protocol';
import { type Git, MAX_SAID, refusal, toBytes, toText } from '../git.ts';
import { gitDirOf, operationIn } from '../worktrees/status.ts';
import { PendingCommit } from './pending-commit.ts';
import { restoreFrom, sortSent } from './sent-files.ts';
import { Target } from './target.ts';

export interface LandRequest extends Omit<WorkParams<'land'>, 'message'> {
  worktree: Worktree;
  /** The session's folder below the worktree's root: empty, or with a slash at its end. */
  prefix: string;
  /** With its trailers. */
  message: string;
  sent?: Origin['sent'];
  /** Ends the hooks, and with them the landing. */
  signal?: AbortSignal;
}

export interface Landed extends Landing {
  squashed?: Worktree['squashed'];
  /** A merge of the target has been begun in the worktree. */
  merging?: boolean;
  leftOut?: string[];
}

type Outcome = Omit<Landed, 'branch' | 'into'>;

/** Two landings on one branch would each find that the other has moved it. */
const landings = new KeyedQueue();

/** Refuses changes that no diff has shown. Diffs cover only the session's own folder, and only what the session changed. */
async function assertShown(
  git: Git,
  from: string,
  to: string,
  leftOut: string[],
  { prefix, all }: LandRequest,
): Promise<void> {
  if (all || (!prefix && leftOut.length === 0)) return;
  const landing = await git.paths('diff-tree', '-r', '--name-only', from, to);
  const outside = landing.filter((path) => !path.startsWith(prefix));
  const [unseen, why] =
    outside.length > 0
      ? [outside, "being outside the session's folder"]
      : [
          landing.filter((path) => leftOut.includes(path)),
          'which you sent and have changed since, and the agent has committed',
        ];
  if (unseen.length > 0)
    throw refusal(
      `No diff has shown ${listed(unseen)}, ${why}. Look at that with git, then land all of the worktree (\`--all\`).`,
    );
}

/** A sandboxed agent cannot write to .git, so the merge is begun for it, and the next landing concludes it. */
export async function beginMerge(git: Git, theirs: string, into: string, leftOut: string[] = []): Promise<void> {
  const changing = leftOut.length > 0 ? await git.paths('diff', '--name-only', `HEAD...${theirs}`, '--') : [];
  const outdated = leftOut.filter((path) => changing.includes(path));
  if (outdated.length > 0) await restoreFrom(git, outdated, 'HEAD');
  const { said } = await git.attempt(['merge', '--no-ff', '--no-commit', '--no-autostash', theirs]);
  if ((await operationIn(git)) !== 'merge')
    throw refusal(`The work is committed, but ${into} could not be merged into it: ${said}`);
}

/** Makes a merge or squash commit. `commit-tree` runs no hook, so the project's commit-msg hook is run here. */
async function commitWithHook(
  git: Git,
  tree: string,
  parents: string[],
  { message, signal }: LandRequest,
): Promise<Outcome> {
  const file = join(await gitDirOf(git), 'COMMIT_EDITMSG');
  await writeFile(file, message);
  const { ok, said } = await git.attempt(
    ['hook', 'run', '--ignore-missing', 'commit-msg', '--', file],
    undefined,
    signal,
  );
  if (!ok)
    return { obstacle: { kind: 'hook', message: 'The commit-msg hook refused the message', files: [], output: said } };
  const signing = (await git.find('config', '--type=bool', 'commit.gpgSign')) === 'true' ? ['--gpg-sign'] : [];
  const args = ['commit-tree', ...signing, ...parents.flatMap((id) => ['-p', id]), tree];
  return { commit: (await git.run(args, toBytes(await readFile(file, 'utf8')))).trim() };
}

async function merge(git: Git, pending: PendingCommit, into: string, request: LandRequest): Promise<Outcome> {
  const { worktree, handOver, message, signal } = request;
  const target = await Target.find(git, into, request.sent);
  const first = await target.rehearse(await pending.draft(), worktree);
  if (first.obstacle && !(handOver && first.obstacle.kind === 'conflict')) return { obstacle: first.obstacle };
  if (!first.obstacle) {
    if (first.tree === (await git.value('rev-parse', `${first.head}^{tree}`)))
      throw refusal(`There is nothing to land: ${into} has all of this work.`);
    await assertShown(git, first.head, first.tree, pending.leftOut, request);
  }
  const refused = await pending.commit(message, signal);
  if (refused) return { obstacle: refused };

  // Hooks may have changed files, and taken long enough for the target to move.
  const tip = await git.value('rev-parse', 'HEAD');
  const { head, theirs, tree, obstacle } = await target.rehearse(tip, worktree);
  if (handOver && obstacle?.kind === 'conflict') {
    await pending.keep();
    await beginMerge(git, theirs === head ? target.ref : theirs, into, pending.leftOut);
    return { obstacle, merging: true };
  }
  if (obstacle) return { obstacle };

  const squash = request.how === 'squash';
  const policy = await git.find('config', '--type=bool-or-str', 'merge.ff');
  const isAhead = await git.succeeds('merge-base', '--is-ancestor', head, tip);
  // A fast-forward needs a new commit, which has the message and its trailer. It also needs a history without merges,
  // or the target's own commits would no longer be its first parents.
  const isPlain = async () =>
    (await pending.hasWork()) && !(await git.find('rev-list', '-1', '--merges', `${head}..${tip}`));
  const forwards = !squash && isAhead && (policy === 'only' || (policy !== 'false' && (await isPlain())));
  if (!forwards && !squash && policy === 'only')
    throw refusal(
      `${into} has moved on, and your git's merge.ff allows no merge commit. Squash, or rebase the worktree first.`,
    );
  const made = forwards ? { commit: tip } : await commitWithHook(git, tree, squash ? [head] : [head, tip], request);
  if (!made.commit) return made;
  await target.advance(made.commit);
  await pending.keep();
  return { commit: made.commit, squashed: squash ? { commit: made.commit, tip } : undefined };
}

async function push(
  git: Git,
  pending: PendingCommit,
  branch: string,
  remote: string,
  request: LandRequest,
): Promise<Outcome> {
  const { worktree, message, signal } = request;
  const start = await git.find('merge-base', 'HEAD', `refs/heads/${worktree.base}`);
  await assertShown(git, start ?? 'HEAD', await pending.draft(), pending.leftOut, request);
  const refused = await pending.commit(message, signal);
  if (refused) return { obstacle: refused };
  const ref = `refs/heads/${branch}`;
  const args = ['push', '--porcelain', '--set-upstream', '--', remote, `${ref}:${ref}`];
  const { ok, stdout, said } = await git.attempt(args, undefined, signal);
  if (!ok) {
    // With --porcelain, the reason for a rejection is on stdout, as is whatever a pre-push hook prints there.
    const output = `${said}\n${toText(stdout.slice(-MAX_SAID))}`.trim();
    const message = `The push to ${remote} was refused, or did not get through`;
    return { obstacle: { kind: 'hook', message, files: [], output } };
  }
  if (toText(stdout).includes(`\n=\t${ref}:${ref}\t`))
    throw refusal(`There is nothing to push: ${remote} has all of this work.`);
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

export async function branchIn(git: Git, worktree: Worktree): Promise<string> {
  const branch = (await git.find('branch', '--show-current')) ?? '';
  if (branch || (await operationIn(git))) return branch;
  throw refusal(`${worktree.root} is on no branch. Run \`git switch ${worktree.branch}\` there.`);
}

/** `project` runs in the user's checkout. */
export async function land(project: Git, request: LandRequest): Promise<Landed> {
  const { worktree, how, sent } = request;
  const git = project.at(worktree.root);
  const original = await project.value('rev-parse', '--show-toplevel');
  const branch = await branchIn(git, worktree);
  const into = how === 'push' ? await remoteFor(git, worktree) : (request.into ?? worktree.base);
  if (!into)
    throw refusal('This worktree did not begin from a local branch that is known. Name the one to land on (`--into`).');
  if (how !== 'push' && into === branch)
    throw refusal(`The worktree is on ${into} itself. Name another branch to land on.`);
  if (!(await git.succeeds('var', 'GIT_COMMITTER_IDENT')))
    throw refusal(
      'git does not know whose commits these are. Set user.name and user.email with `git config --global`.',
    );

  const { carried, leftOut } = await sortSent(worktree.root, original, request.all ? '' : request.prefix, sent);
  const attempt = async (pending: PendingCommit): Promise<Outcome> => {
    pending.leftOut = leftOut;
    const obstacle = await pending.unresolved();
    if (obstacle) return { obstacle };
    const uncommitted = sent ? await git.paths('diff-tree', '-r', '--name-only', 'HEAD', await pending.draft()) : [];
    const outcome = await (how === 'push'
      ? push(git, pending, branch, into, request)
      : merge(git, pending, into, request));
    const shown = carried.filter((path) => uncommitted.includes(path));
    const notes =
      shown.length > 0 && outcome.commit
        ? [`It includes what you had not committed when the session was sent: ${listed(shown)}.`]
        : undefined;
    return { ...outcome, notes, leftOut: sent && leftOut };
  };
  const key =
    how === 'push'
      ? worktree.root
      : `${await git.value('rev-parse', '--path-format=absolute', '--git-common-dir')} ${into}`;
  return {
    branch,
    into,
    ...(await landings.run(key, () => PendingCommit.during(git, { original, all: request.all }, attempt))),
  };
}
