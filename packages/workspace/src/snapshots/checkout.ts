import { createHash } from 'node:crypto';
import { constants, existsSync, lstatSync } from 'node:fs';
import { chmod, rm, unlink } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { type Env, listed } from '@acphub/protocol';
import { asFields, fieldsOf, type Git, onDisk, parentsOf, refusal, toBytes, toText } from '../git.ts';
import { contains, passiveGit, type Repository } from '../repository.ts';
import { type Entry, omittedBy, rawChanges } from './comparison.ts';
import type { ObjectStore, Snapshot } from './object-store.ts';
import { mayAccess, survey } from './survey.ts';

const statsOf = (path: Buffer) => {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
};

export interface Rewrite {
  changes: Entry[];
  /** The paths at which it would overwrite files that snapshots leave out. */
  obstructions: string[];
  /** Makes all of the changes, or none. */
  write(): Promise<void>;
}

/** A session's folder, with an index of the hub's own that says how its files were at the last snapshot. */
export class Checkout {
  readonly #store: ObjectStore;
  readonly #repository: Repository;
  readonly #user: Git;
  readonly #own: Git;
  readonly #index: string;
  readonly #pathspec: string[];

  constructor(store: ObjectStore, repository: Repository, sessionId: string, env: Env, excluded: string[]) {
    const { root, prefix } = repository;
    const folder = join(root, prefix);
    this.#store = store;
    this.#repository = repository;
    this.#index = store.scratch(`${sessionId}-${createHash('sha256').update(folder).digest('hex').slice(0, 16)}.index`);
    this.#user = passiveGit(root, env);
    this.#own = store.git.at(root).with({ GIT_WORK_TREE: root, GIT_INDEX_FILE: this.#index });
    this.#pathspec = [
      ...(prefix ? [`:(literal)${prefix}`] : []),
      ...excluded.flatMap((path) => (contains(folder, path) ? `:(exclude,literal)${relative(root, path)}` : [])),
    ];
  }

  /** Nothing, if the repository ignores the folder. `indexed` is the tree that the index has, if that is known. */
  async capture(indexed?: string): Promise<Snapshot | undefined> {
    const hadIndex = existsSync(this.#index);
    try {
      return await this.#capture(hadIndex ? indexed : undefined);
    } catch (error) {
      // The index only saves time, and may be what a crash has left half written.
      for (const path of [this.#index, `${this.#index}.lock`]) await rm(path, { force: true });
      if (hadIndex) return this.capture();
      throw error;
    }
  }

  /** Works out how to get from `now`, the last capture, to `tree`. Nothing is written yet. */
  async planRewrite(now: Snapshot, tree: string): Promise<Rewrite> {
    const changes = await rawChanges(this.#store, now.tree, tree);
    return { changes, obstructions: this.#obstructions(now, changes), write: () => this.#write(now, tree, changes) };
  }

  #obstructions(now: Snapshot, changes: Entry[]): string[] {
    const isOmitted = omittedBy(now);
    const omitted = [...now.ignored, ...now.skipped.map(({ path }) => path)];
    const { root } = this.#repository;
    const holders = new Set(omitted.flatMap(parentsOf));
    const isTaken = (path: string) => {
      const isFile = (parent: string) => isOmitted(parent) && statsOf(onDisk(root, parent))?.isDirectory() === false;
      return statsOf(onDisk(root, path)) !== undefined || parentsOf(path).some(isFile);
    };
    const obstructed = ({ status, path }: Entry) =>
      status === 'A' && (holders.has(path) || (isOmitted(path) && isTaken(path)));
    return changes.filter(obstructed).map(({ path }) => toText(path));
  }

  async #write(now: Snapshot, tree: string, changes: Entry[]): Promise<void> {
    if (changes.length === 0) return;
    const { root } = this.#repository;
    // git only warns of a file that it cannot delete.
    const locked = [
      ...new Set(
        changes.flatMap(
          ({ path }) => ['.', ...parentsOf(path)].findLast((parent) => statsOf(onDisk(root, parent))) ?? [],
        ),
      ),
    ].filter((folder) => statsOf(onDisk(root, folder))?.isDirectory() && !mayAccess(root, folder, constants.W_OK));
    if (locked.length > 0)
      throw refusal(
        `Nothing was changed, because ${listed(locked.map(toText))} cannot be written. Check the permissions.`,
      );
    // git writes a file anew, with the usual permissions, which would open up a private one.
    const permissions = changes.flatMap(({ modes, path }) => {
      const file = onDisk(root, path);
      const mode = modes[0] === modes[1] && modes[0].startsWith('100') ? statsOf(file)?.mode : undefined;
      return mode === undefined ? [] : [{ file, mode }];
    });
    const { ok, said } = await this.#own.attempt(['read-tree', '-m', '-u', now.tree, tree]);
    // With these words git refuses before it writes anything, because someone has just changed a file.
    if (!ok && /not uptodate|would (be overwritten|be removed|lose)/.test(said))
      throw refusal(`Nothing was changed. ${said}`);
    if (!ok) await this.#putBack(changes);
    for (const { file, mode } of permissions) await chmod(file, mode);
    if (!ok) throw refusal(`The files could not be written, and are as they were. ${said}`);
  }

  /** After a failure halfway, such as on a full disk. */
  async #putBack(changes: Entry[]): Promise<void> {
    const isNew = ({ status }: Entry) => status === 'A';
    for (const { path } of changes.filter(isNew)) await unlink(onDisk(this.#repository.root, path)).catch(() => {});
    const paths = changes.flatMap((change) => (isNew(change) ? [] : change.path));
    await this.#own.run(['checkout-index', '--force', '-z', '--stdin'], asFields(paths));
  }

  async #capture(lastTree: string | undefined): Promise<Snapshot | undefined> {
    const { prefix, commonDir, head, branch } = this.#repository;
    const own = this.#own;
    const indexed = Promise.all([own.run(['ls-files', '-z']), own.run(['diff-files', '--name-only', '-z'])]).then(
      ([known, touched]) => ({ known: fieldsOf(known), touched: fieldsOf(touched) }),
    );
    const scope = { prefix: toBytes(prefix), pathspec: this.#pathspec, usesLfs: existsSync(join(commonDir, 'lfs')) };
    const { add, remove, ignored, skipped, outside } = await survey(this.#user, scope, indexed);
    if (outside) return undefined;
    if (remove.length > 0) await own.run(['update-index', '--force-remove', '-z', '--stdin'], asFields(remove));
    if (add.length > 0)
      await own.run(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], asFields(add));
    const tree = (add.length + remove.length === 0 && lastTree) || (await own.value('write-tree'));
    return { tree, head, branch, ignored, skipped };
  }
}
