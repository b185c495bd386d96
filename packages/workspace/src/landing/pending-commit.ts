import { lstat, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { listed, type Obstacle } from '@acphub/protocol';
import { type Git, refusal, toBytes } from '../git.ts';
import { MAX_UNTRACKED_BYTES } from '../snapshots/survey.ts';
import {
  changedSinceStaged,
  gitDirOf,
  operationIn,
  type Status,
  statusOf,
  submodulesIn,
  withSpareIndex,
} from '../worktrees/status.ts';
import { unstage } from './sent-files.ts';

const MERGE_FILES = ['MERGE_HEAD', 'MERGE_MSG', 'MERGE_MODE'];
const CONFLICT_MARKER = /^(<{7}|>{7}) /m;

interface CommitOptions {
  /** The root of the project's checkout. */
  original: string;
  /** Commits a file as it is even if another version of it is staged. */
  all?: boolean;
}

/** Staging everything would overwrite these, and no commit or snapshot has them. */
async function assertNoStagedVersions(git: Git, status: Status): Promise<void> {
  const changed = changedSinceStaged(status);
  if (changed.length === 0) return;
  // What `git mv` stages is in HEAD, under another name.
  const staged = new Set(await git.paths('diff', '--cached', '--name-only', '-M100%', '--diff-filter=AMT'));
  const lost = changed.filter((path) => staged.has(path));
  if (lost.length > 0)
    throw refusal(
      `The staged version of ${listed(lost)} would be lost, since the file has changed again. Commit or unstage it in the worktree, or land the files as they are (\`--all\`).`,
    );
}

/** Refuses what a commit of everything would get wrong, or what nobody has seen in a diff. */
async function assertCommittable(git: Git, { original, all }: CommitOptions): Promise<void> {
  const operation = await operationIn(git);
  if (operation && operation !== 'merge')
    throw refusal(`A ${operation} is under way in ${git.cwd}. Finish or abort it, then land again.`);
  const [status, submodules] = await Promise.all([statusOf(git), submodulesIn(git, original)]);
  const { untracked } = status;
  // A merge stages its own result, which the agent then edits.
  if (!all && !operation) await assertNoStagedVersions(git, status);
  const nested = [
    ...untracked.filter((path) => path.endsWith('/')),
    ...submodules.flatMap(({ path, hasWork }) => (hasWork ? path : [])),
  ];
  if (nested.length > 0)
    throw refusal(
      `The work in ${listed(nested)} belongs to another repository, and would not land. Commit and push it there, or remove its .git.`,
    );
  const sizes = await Promise.all(
    untracked.map(async (path) => (await lstat(join(git.cwd, path)).catch(() => undefined))?.size ?? 0),
  );
  const large = untracked.filter((_, index) => (sizes[index] ?? 0) > MAX_UNTRACKED_BYTES);
  if (large.length > 0)
    throw refusal(
      `No diff has shown ${listed(large)}, being new and over 10 MB. Run \`git add\` on what is to land, and ignore the rest.`,
    );
}

/** A commit of everything in a worktree that can be taken back: the worktree's own index is untouched until `keep`. */
export class PendingCommit {
  /** The branch before, and the commit that a merge under way brings in. */
  readonly #parents: [string, ...string[]];
  readonly #git: Git;
  readonly #staging: Git;
  #draft?: string;
  #kept = false;
  /** Files whose changes stay uncommitted. It has to be set before the draft is made. */
  leftOut: string[] = [];

  private constructor(git: Git, staging: Git, parents: [string, ...string[]]) {
    this.#git = git;
    this.#staging = staging;
    this.#parents = parents;
  }

  /** Whatever `work` has not kept is taken back. */
  static async during<Result>(
    git: Git,
    options: CommitOptions,
    work: (pending: PendingCommit) => Promise<Result>,
  ): Promise<Result> {
    await assertCommittable(git, options);
    const gitDir = await gitDirOf(git);
    const paths = MERGE_FILES.map((name) => join(gitDir, name));
    const texts = await Promise.all(paths.map((path) => readFile(path, 'utf8').catch(() => undefined)));
    const [ref, head] = [await git.value('symbolic-ref', 'HEAD'), await git.value('rev-parse', 'HEAD')];
    return withSpareIndex(git, async (staging) => {
      const pending = new PendingCommit(git, staging, [head, ...(texts[0]?.match(/\w+/g) ?? [])]);
      try {
        return await work(pending);
      } finally {
        const now = pending.#kept ? head : await git.commitOf(ref);
        if (now !== head) {
          await git.run(['update-ref', '-m', 'acphub: the landing was called off', ref, head, now ?? '']);
          for (const [index, text] of texts.entries())
            if (text !== undefined) await writeFile(paths[index] as string, text);
        }
      }
    });
  }

  /** What a merge under way still waits for. */
  async unresolved(): Promise<Obstacle | undefined> {
    const [head, merging] = this.#parents;
    if (!merging) return undefined;
    const git = this.#git;
    const unmerged = await git.paths('diff', '--name-only', '--diff-filter=U');
    // An agent may stage a file and leave the markers in it.
    const { conflicts, tree } = await git.merge(head, merging);
    const paths = [...new Set([...unmerged, ...conflicts])];
    const texts = await Promise.all(paths.map((path) => readFile(join(git.cwd, path), 'latin1').catch(() => '')));
    const marked = paths.filter((_, index) => CONFLICT_MARKER.test(texts[index] ?? ''));
    if (marked.length > 0)
      return { kind: 'conflict', message: `Conflict markers are left in ${listed(marked)}`, files: marked };
    // A binary file has no markers, nor has one that a side deleted.
    const edited = new Set(await git.paths('diff-tree', '-r', '--name-only', tree, await this.draft()));
    const files = unmerged.filter((path) => !edited.has(path));
    const message = `Nobody has chosen a side for ${listed(files)} (\`git add\` in the worktree keeps a file as it is)`;
    return files.length > 0 ? { kind: 'conflict', message, files } : undefined;
  }

  /** A commit like the real one, on no branch and with no hook run, to try a merge with. */
  async draft(): Promise<string> {
    if (this.#draft) return this.#draft;
    const [staging, parents] = [this.#staging, this.#parents];
    await staging.run(['add', '--all']);
    const merged =
      parents[1] && this.leftOut.length > 0
        ? await staging.paths('diff-tree', '-r', '--name-only', ...parents.slice(0, 2))
        : [];
    await unstage(
      staging,
      this.leftOut.filter((path) => !merged.includes(path)),
      parents[0],
    );
    const tree = await staging.value('write-tree');
    const isClean = parents.length === 1 && tree === (await staging.value('rev-parse', `${parents[0]}^{tree}`));
    const args = ['--no-gpg-sign', '-m', 'Draft', ...parents.flatMap((id) => ['-p', id]), tree];
    this.#draft = isClean ? parents[0] : await staging.value('commit-tree', ...args);
    return this.#draft;
  }

  async hasWork(): Promise<boolean> {
    return (await this.draft()) !== this.#parents[0];
  }

  /** The real one, with the project's hooks, if there is anything to commit. */
  async commit(message: string, signal?: AbortSignal): Promise<Obstacle | undefined> {
    if (!(await this.hasWork())) return undefined;
    const args = ['commit', '--quiet', '--cleanup=whitespace', '--file=-'];
    const { ok, said } = await this.#staging.attempt(args, toBytes(message), signal);
    if (ok) return undefined;
    const files = await this.#staging.paths('diff', '--cached', '--name-only', this.#parents[0]);
    return { kind: 'hook', message: 'git or one of its hooks refused the commit', files, output: said };
  }

  async keep(): Promise<void> {
    this.#kept = true;
    await this.#git.run(['reset', '--quiet']);
  }
}
