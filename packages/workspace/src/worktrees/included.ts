// The ignored files that `.worktreeinclude` asks to have in every worktree.
import { constants, existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { listed, type Remark, remark } from '@acphub/protocol';
import { asFields, fieldsOf, type Git, toBytes, toText } from '../git.ts';

const INCLUDE_FILE = '.worktreeinclude';

/** The untracked files of the checkout `source` that its own list names, or else the project's. */
export async function listIncluded(project: Git, source: string): Promise<string[]> {
  const rules = [source, project.cwd].map((folder) => join(folder, INCLUDE_FILE)).find(existsSync);
  if (!rules) return [];
  const folder = await mkdtemp(join(tmpdir(), 'acphub-'));
  try {
    // git does not take a CR by itself for the end of a line, so it is given a copy that has LFs.
    const copy = join(folder, INCLUDE_FILE);
    await writeFile(copy, (await readFile(rules, 'latin1')).replace(/\r\n?/g, '\n'), 'latin1');
    return await project.at(source).paths('ls-files', '--others', '--ignored', `--exclude-from=${copy}`);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export async function ignoredAmong(git: Git, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  return fieldsOf(toText((await git.attempt(['check-ignore', '-z', '--stdin'], toBytes(asFields(paths)))).stdout));
}

/** Copies files to the same paths below another folder. One that is the same there is left alone. */
export async function copyFiles(from: string, to: string, paths: string[]): Promise<void> {
  for (const path of paths) {
    const [source, target] = [join(from, path), join(to, path)];
    const present = await readFile(target).catch(() => undefined);
    if (present?.equals(await readFile(source).catch(() => Buffer.alloc(0)))) continue;
    await rm(target, { recursive: true, force: true });
    await mkdir(dirname(target), { recursive: true });
    await cp(source, target, { recursive: true, verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE });
  }
}

/** Only files that the worktree ignores are copied, since landing would commit any other. */
export async function placeIncluded(worktree: Git, from: string, paths: string[]): Promise<Remark[]> {
  const ignored = new Set(await ignoredAmong(worktree, paths));
  await copyFiles(from, worktree.cwd, [...ignored]);
  const left = paths.filter((path) => !ignored.has(path));
  if (left.length === 0) return [];
  const why = `${INCLUDE_FILE} names them, but git does not ignore them there, so they would be committed. Commit a .gitignore that names them.`;
  return [remark('warning', `Not copied to the worktree: ${listed(left)}`, why)];
}
