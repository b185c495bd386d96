// Bringing commits from one repository to another, less those that it has.
import { existsSync } from 'node:fs';
import { appendFile, mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { OfferedHistory } from '@acphub/protocol';
import { asLines, type Git, refusal } from '../git.ts';
import { contains, passiveGit, realPath } from '../repository.ts';

const MAX_WALKED = 10_000;
const EVERY_COMMIT_UP_TO = 64;

const isObjectId = (id: unknown): boolean => typeof id === 'string' && /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(id);
export const formatOf = (id: string) => (id.length === 64 ? 'sha256' : 'sha1');

/** For what another machine has sent. */
export function assertObjectIds(...ids: (string | undefined)[]): void {
  if (!ids.every((id) => id === undefined || isObjectId(id))) throw refusal("That is not a commit's id.");
}

/** A path from another machine, below a folder of this one. */
export function below(root: string, path: string): string {
  const joined = join(root, path).replace(/\/$/, '');
  const leaves = !contains(root, joined) || (existsSync(joined) && !contains(realPath(root), realPath(joined)));
  if (leaves || /(^|\/)\.git(\/|$)/i.test(path)) throw refusal(`${path} is outside the repository.`);
  return joined;
}

const packIn = (folder: string, index: number) => join(folder, `history-${index}.pack`);
const linesOf = (text = '') => text.split('\n').filter(Boolean);
const shallowFile = (git: Git) => git.value('rev-parse', '--path-format=absolute', '--git-path', 'shallow');

/** Every one of the latest commits, and then commits that are ever further apart. */
function sample(commits: string[]): string[] {
  const samples: string[] = [];
  for (let at = 0; at < commits.length; at = at < EVERY_COMMIT_UP_TO ? at + 1 : Math.ceil(at * 1.1))
    samples.push(commits[at] as string);
  return samples;
}

/** `git` runs at the top of a checkout. With `submodules`, those of the first tip are offered too. */
export async function offerHistories(
  git: Git,
  wanted: (string | undefined)[],
  { submodules = false, path = '' } = {},
): Promise<OfferedHistory[]> {
  const tips = [...new Set(wanted.filter((tip) => tip !== undefined))];
  const [walked, shallow] = await Promise.all([
    git.value('rev-list', `--max-count=${MAX_WALKED}`, ...tips, '--'),
    shallowFile(git).then((file) => readFile(file, 'utf8').catch(() => '')),
  ]);
  const samples = [...new Set([...tips, ...sample(linesOf(walked))])];
  const histories: OfferedHistory[] = [{ path, tips, samples, shallow: linesOf(shallow) }];
  if (!submodules || !existsSync(join(git.cwd, '.gitmodules'))) return histories;
  for (const entry of await git.paths('ls-tree', '-r', tips[0] as string)) {
    const [, commit, inner] = /^160000 commit (\w+)\t(.*)/s.exec(entry) ?? [];
    const submodule = inner && existsSync(join(git.cwd, inner, '.git')) ? git.at(join(git.cwd, inner)) : undefined;
    if (commit && inner && submodule && (await submodule.commitOf(commit)))
      histories.push(...(await offerHistories(submodule, [commit], { submodules, path: join(path, inner) })));
  }
  return histories;
}

/** For each history, the samples that the repository at `git`, or its submodule, has. */
export function findKnown(git: Git, histories: OfferedHistory[]): Promise<string[][]> {
  return Promise.all(
    histories.map(async ({ path, samples }) => {
      assertObjectIds(...samples);
      const folder = below(git.cwd, path);
      if (!existsSync(join(folder, '.git'))) return [];
      const found = await passiveGit(folder, git.env).attempt(['cat-file', '--batch-check'], asLines(samples));
      return linesOf(found.stdout).flatMap((line) => /^(\w+) commit /.exec(line)?.[1] ?? []);
    }),
  );
}

export async function packHistories(git: Git, histories: OfferedHistory[], known: string[][], folder: string) {
  for (const [index, { path, tips, samples }] of histories.entries()) {
    const had = samples.filter((commit) => known[index]?.includes(commit));
    if (tips.every((tip) => had.includes(tip))) continue;
    await git
      .at(join(git.cwd, path))
      .patient.run(['pack-objects', '--revs', '--quiet', '--delta-base-offset', '--stdout'], {
        from: asLines([...tips, ...had.map((commit) => `^${commit}`)]),
        to: packIn(folder, index),
      });
  }
}

/** Tells git where a shallow history ends. */
async function addShallowCommits(git: Git, shallow: string[]): Promise<void> {
  const file = join(git.cwd, '.git/shallow');
  const noted = shallow.length > 0 ? linesOf(await readFile(file, 'utf8').catch(() => '')) : [];
  const cuts = shallow.filter((commit) => !noted.includes(commit));
  if (cuts.length > 0) await appendFile(file, asLines(cuts));
}

/** Adds objects, and changes no branch. Only a mirror is made if it is not there. */
export async function receiveHistories(
  root: Git,
  histories: OfferedHistory[],
  folder: string,
  { isMirror }: { isMirror: boolean },
): Promise<void> {
  for (const [index, { path, tips, shallow }] of histories.entries()) {
    assertObjectIds(...tips, ...shallow);
    const git = root.at(below(root.cwd, path)).patient;
    if (!existsSync(join(git.cwd, '.git'))) {
      if (!isMirror) continue;
      await mkdir(git.cwd, { recursive: true, mode: 0o700 });
      await git.run(['init', '--quiet', '--template=', `--object-format=${formatOf(tips[0] ?? '')}`]);
    }
    const file = packIn(folder, index);
    if (existsSync(file)) await git.run(['index-pack', '--stdin'], { from: { file } });
    if (isMirror) await addShallowCommits(git, shallow);
    await git.run(['rev-list', '--objects', '--quiet', ...tips, '--not', '--all', '--']);
    // A mirror has no files. Its HEAD is on no branch, so that any branch can be moved.
    if (isMirror) await git.run(['update-ref', '--no-deref', 'HEAD', tips[0] ?? '']);
  }
}
