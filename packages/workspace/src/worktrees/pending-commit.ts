import { randomUUID } from 'node:crypto';
import { copyFile, lstat, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { listed, type Obstacle } from '@acphub/protocol';
import { fieldsOf, type Git, refusal, toBytes, toText } from '../git.ts';
import { MAX_UNTRACKED_BYTES } from '../snapshots/survey.ts';
import { gitDirOf, operationIn, statusOf, submodulesIn } from './status.ts';

const MERGE_FILES = ['MERGE_HEAD', 'MERGE_MSG', 'MERGE_MODE'];
const CONFLICT_MARKER = /^(<{7}|>{7}) /m;

/** Refuses what a commit of everything would get wrong, or what nobody has seen in a diff. */
async function assertCommittable(git: Git, original: string): Promise<void> {
  const operation = await operationIn(git);
  if (operation && operation !== 'merge')
    throw refusal(`A ${operation} is under way in ${git.cwd}. Finish or abort it, then land again.`);
  const { untracked } = await statusOf(git);
  const nested = [
    ...untracked.filter((path) => path.endsWith('/')),
    ...(await submodulesIn(git, original)).flatMap(({ path, changed, untracked, hasOwnCommits }) =>
      hasOwnCommits || changed.length + untracked.length > 0 ? path : [],
    ),
  ];
  if (nested.length > 0)
    throw refusal(
      `The work in ${listed(nested)} belongs to another repository, and would not land. Commit and push it there, or ignore the folder.`,
    );
  const sizes = await Promise.all(
    untracked.map((path) =>
      lstat(join(git.cwd, path)).then(
        ({ size }) => size,
        () => 0,
      ),
    ),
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
  readonly parents: [string, ...string[]];
  readonly #git: Git;
  readonly #staging: Git;
  readonly #gitDir: string;
  readonly #ref: string;
  readonly #mergeFiles: [string, string | undefined][];
  #kept = false;

  private constructor(git: Git, gitDir: string, ref: string, head: string, mergeFiles: [string, string | undefined][]) {
    this.#git = git;
    this.#gitDir = gitDir;
    this.#ref = ref;
    this.#mergeFiles = mergeFiles;
    this.#staging = git.with({ GIT_INDEX_FILE: join(gitDir, `acphub-${randomUUID()}`) });
    this.parents = [head, ...(mergeFiles[0]?.[1]?.match(/\w+/g) ?? [])];
  }

  /** Whatever `work` has not kept is taken back. `original` is the root of the project's checkout. */
  static async during<Result>(
    git: Git,
    original: string,
    work: (pending: PendingCommit) => Promise<Result>,
  ): Promise<Result> {
    await assertCommittable(git, original);
    const gitDir = await gitDirOf(git);
    const mergeFiles = await Promise.all(
      MERGE_FILES.map(
        async (name): Promise<[string, string | undefined]> => [
          join(gitDir, name),
          await readFile(join(gitDir, name), 'utf8').catch(() => undefined),
        ],
      ),
    );
    const [ref, head] = [await git.value('symbolic-ref', 'HEAD'), await git.value('rev-parse', 'HEAD')];
    const pending = new PendingCommit(git, gitDir, ref, head, mergeFiles);
    try {
      return await work(pending);
    } finally {
      await pending.#end();
    }
  }

  /** The files of a merge under way that still have their conflict markers. */
  async unresolved(): Promise<string[]> {
    if (this.parents.length === 1) return [];
    const git = this.#git;
    const unmerged = fieldsOf(toText(await git.run(['diff', '--name-only', '-z', '--diff-filter=U'])));
    // An agent may stage a file and leave the markers in it.
    const { conflicts } = await git.merge(this.parents[0], this.parents[1] as string);
    const paths = [...new Set([...unmerged, ...conflicts])];
    const texts = await Promise.all(paths.map((path) => readFile(join(git.cwd, path), 'latin1').catch(() => '')));
    return paths.filter((_, index) => CONFLICT_MARKER.test(texts[index] ?? ''));
  }

  /** A commit like the real one, on no branch and with no hook run, to try a merge with. */
  async rehearse(): Promise<string> {
    const staging = this.#staging;
    await copyFile(join(this.#gitDir, 'index'), staging.env.GIT_INDEX_FILE as string);
    await staging.run(['add', '--all']);
    const tree = await staging.value('write-tree');
    const [head] = this.parents;
    if (this.parents.length === 1 && tree === (await staging.value('rev-parse', `${head}^{tree}`))) return head;
    return staging.value(
      'commit-tree',
      '--no-gpg-sign',
      '-m',
      'Rehearsal',
      ...this.parents.flatMap((id) => ['-p', id]),
      tree,
    );
  }

  /** The real one, with the project's hooks. It follows `rehearse`. */
  async commit(message: string): Promise<Obstacle | undefined> {
    const { ok, said } = await this.#staging.attempt(
      ['commit', '--quiet', '--cleanup=whitespace', '--file=-'],
      toBytes(message),
    );
    if (ok) return undefined;
    const files = fieldsOf(toText(await this.#staging.run(['diff', '--cached', '--name-only', '-z', this.parents[0]])));
    return { kind: 'hook', message: 'git or one of its hooks refused the commit', files, output: said };
  }

  async keep(): Promise<void> {
    this.#kept = true;
    await this.#git.run(['reset', '--quiet']);
  }

  async #end(): Promise<void> {
    await rm(this.#staging.env.GIT_INDEX_FILE as string, { force: true });
    const [head] = this.parents;
    const now = await this.#git.commitOf(this.#ref);
    if (this.#kept || now === head) return;
    await this.#git.run(['update-ref', '-m', 'acphub: the landing was called off', this.#ref, head, now ?? '']);
    for (const [path, text] of this.#mergeFiles) if (text !== undefined) await writeFile(path, text);
  }
}
