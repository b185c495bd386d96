// The branch that work lands on, and the user's checkout of it.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { listed, type Obstacle, type Origin, type Worktree } from '@acphub/protocol';
import { type Git, parentsOf, refusal, toText } from '../git.ts';
import { changedSinceStaged, operationIn, statusOf } from '../worktrees/status.ts';
import { isAsSent, pastSentFiles } from './sent-files.ts';

export interface Rehearsal {
  /** Where the branch is. */
  head: string;
  /** What is merged: `head`, or after a squash a stand-in that has the squashed history too. */
  theirs: string;
  tree: string;
  obstacle?: Obstacle;
}

/**
 * The uncommitted files of a checkout, ignored ones too, that going from `from` to `tree` would overwrite. Those that
 * are as they were sent to the session are `superseded`.
 */
async function dirtyInTheWay(checkout: Git, from: string, tree: string, sent: Origin['sent']) {
  const landing = await checkout.paths('diff-tree', '-r', '--name-only', from, tree);
  const { changed, untracked, ignored } = await statusOf(checkout);
  const dirty = new Set(
    [...changed.map(({ path }) => path), ...untracked, ...ignored].map((path) => path.replace(/\/$/, '')),
  );
  const stagedApart = new Set(changedSinceStaged({ changed }));
  const isInDirtyFolder = (path: string) =>
    parentsOf(path).some((parent) => dirty.has(parent)) && existsSync(join(checkout.cwd, path));
  const [blocking, superseded]: [string[], string[]] = [[], []];
  for (const path of landing.filter((path) => dirty.has(path) || isInDirtyFolder(path)))
    (!stagedApart.has(path) && (await isAsSent(checkout.cwd, path, sent)) ? superseded : blocking).push(path);
  return { blocking, superseded };
}

export class Target {
  readonly name: string;
  readonly ref: string;
  readonly #git: Git;
  readonly #checkout?: Git;
  readonly #sent: Origin['sent'];

  private constructor(git: Git, name: string, checkout: Git | undefined, sent: Origin['sent']) {
    this.#sent = sent;
    this.name = name;
    this.ref = `refs/heads/${name}`;
    this.#git = git;
    this.#checkout = checkout;
  }

  static async find(git: Git, name: string, sent?: Origin['sent']): Promise<Target> {
    const worktrees = toText(await git.run(['worktree', 'list', '--porcelain', '-z'])).split('\0\0');
    const lines = worktrees
      .map((entry) => entry.split('\0'))
      .find((each) => each.includes(`branch refs/heads/${name}`));
    const path = lines?.[0]?.replace(/^worktree /, '');
    const checkout = path && existsSync(path) ? git.at(path) : undefined;
    const operation = checkout && (await operationIn(checkout));
    if (operation) throw refusal(`A ${operation} is under way in ${path}. Finish or abort it, then land again.`);
    return new Target(git, name, checkout, sent);
  }

  /** What merging a commit would give, and what is in its way. */
  async rehearse(tip: string, { squashed }: Worktree): Promise<Rehearsal> {
    const [git, checkout] = [this.#git, this.#checkout];
    const head = await git.commitOf(this.ref);
    if (!head) throw refusal(`There is no branch ${this.name}. Name the one to land on.`);
    const theirs =
      squashed && (await git.succeeds('merge-base', '--is-ancestor', squashed.commit, head))
        ? await git.value(
            'commit-tree',
            '-m',
            'Take up what was squashed',
            '-p',
            head,
            '-p',
            squashed.tip,
            `${head}^{tree}`,
          )
        : head;
    const { tree, conflicts } = await git.merge(theirs, tip);
    const blocked = (kind: Obstacle['kind'], words: string, files: string[]) => ({
      ...{ head, theirs, tree },
      obstacle: files.length > 0 ? { kind, message: `${words} ${listed(files)}`, files } : undefined,
    });
    if (conflicts.length > 0 || !checkout)
      return blocked('conflict', `The work conflicts with ${this.name} in`, conflicts);
    return blocked(
      'dirty',
      `Uncommitted changes in ${checkout.cwd} are in the way:`,
      (await dirtyInTheWay(checkout, head, tree, this.#sent)).blocking,
    );
  }

  /** Moves the branch forward: with a merge in its checkout, or else with a fetch, which refuses a branch that is being rebased. */
  async advance(commit: string): Promise<void> {
    const merging = ['merge', '--quiet', '--ff-only', '--no-autostash', '--no-overwrite-ignore', '--no-squash', commit];
    const fetching = [
      'fetch',
      '--quiet',
      '--no-tags',
      '--no-write-fetch-head',
      '--no-recurse-submodules',
      '.',
      `${commit}:${this.ref}`,
    ];
    const checkout = this.#checkout;
    const attempt = async () => {
      const { said } = await (checkout?.attempt(merging) ?? this.#git.attempt(fetching));
      // A post-merge hook may fail or hang after the branch has moved.
      if (!(await this.#git.succeeds('merge-base', '--is-ancestor', commit, this.ref)))
        throw refusal(`${this.name} could not be moved, so nothing has landed. ${said}`);
    };
    if (!checkout || !this.#sent) return attempt();
    await pastSentFiles(
      checkout,
      (await dirtyInTheWay(checkout, 'HEAD', commit, this.#sent)).superseded,
      commit,
      attempt,
    );
  }
}
