import { createHash } from 'node:crypto';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Changes, type Env, KeyedQueue, type Range, Recent, sameJson } from '@acphub/protocol';
import { Git, refusal, toText } from '../git.ts';
import { contains, findRepository, type Repository, realPath } from '../repository.ts';
import { Checkout, type Rewrite } from './checkout.ts';
import { Comparison, comparableTree } from './comparison.ts';
import { treeWithMerged } from './merged.ts';
import { DISCARDED, ObjectStore, type Snapshot } from './object-store.ts';

const CACHED = 16;

/** A session's folder, and the environment that its git runs in. */
export interface Place {
  sessionId: string;
  folder: string;
  env: Env;
  /** Any earlier snapshot of the session. The next joins it in its store, even if the repository has moved. */
  earlier?: string;
}

export interface SnapshotsOptions {
  /** Holds one store for each repository. No other host may use it. */
  folder: string;
  /** Never snapshotted, apart from repositories inside them. */
  homes: string[];
}

/** The folder as it is now, while no other snapshot of it is taken. */
export interface Present {
  id: string;
  /** The repository's, to which paths are relative. */
  root: string;
  snapshot: Snapshot;
  store: ObjectStore;
  /** Works out how to give the folder the files of `tree`. */
  planRewrite(tree: string): Promise<Rewrite>;
  /** Takes another snapshot, and resolves to its id. */
  takeAgain(): Promise<string>;
}

/** An id is a store's name and a commit in it. */
const partsOf = (id: string) => id.split('.') as [store: string, commit: string];

function byStore(ids: string[]): Map<string, string[]> {
  const stores = new Map(ids.map((id) => [partsOf(id)[0], [] as string[]]));
  for (const [name, commit] of ids.map(partsOf)) stores.get(name)?.push(commit);
  return stores;
}

/** All sessions' snapshots on one machine. */
export class Snapshots {
  readonly #options: SnapshotsOptions;
  /** Captures of one folder, and the making of one store, run one at a time. */
  readonly #queues = new KeyedQueue();
  readonly #users = new Map<string, Set<Promise<unknown>>>();
  readonly #pruning = new Map<string, Promise<unknown>>();
  readonly #comparisons = new Recent<Promise<Comparison>>(CACHED);
  readonly #snapshots = new Recent<Snapshot>(4 * CACHED);
  /** By a session and its folder: the id of the snapshot that its index stands for. */
  readonly #indexed = new Recent<string>(4 * CACHED);

  constructor(options: SnapshotsOptions) {
    this.#options = options;
  }

  /** Resolves to the snapshot's id, or to nothing outside a repository. */
  take(place: Place): Promise<string | undefined> {
    return this.withPresent(place, async ({ id }) => id);
  }

  async withPresent<Result>(place: Place, work: (present: Present) => Promise<Result>): Promise<Result | undefined> {
    const { sessionId, folder, env, earlier } = place;
    const homes = this.#options.homes.map(realPath);
    return this.#queues.run(`folder ${realPath(folder)}`, async () => {
      const repository = await findRepository(folder, env);
      if (!repository) return undefined;
      const here = join(repository.root, repository.prefix);
      if (homes.some((home) => contains(repository.root, home) && contains(home, here))) return undefined;
      const digest = createHash('sha256').update(repository.commonDir).digest('hex');
      const name = earlier ? partsOf(earlier)[0] : digest.slice(0, 16);

      return this.#using(name, env, async (store) => {
        await this.#queues.run(`store ${name}`, async () => store.exists || store.create(repository));
        const checkout = new Checkout(
          store,
          repository,
          sessionId,
          env,
          homes.filter((home) => !contains(home, here)),
        );
        const key = `${sessionId} ${here}`;
        const capture = async () => {
          const lastId = this.#indexed.get(key);
          const last = lastId && this.has(sessionId, lastId) ? this.#snapshots.get(lastId) : undefined;
          this.#indexed.delete(key);
          const snapshot = await checkout.capture(last?.tree);
          if (!snapshot) return undefined;
          const id = lastId && sameJson(snapshot, last) ? lastId : `${name}.${await store.write(sessionId, snapshot)}`;
          return { id: this.#indexed.set(key, id), snapshot: this.#snapshots.set(id, snapshot) };
        };
        const captured = await capture();
        if (!captured) return undefined;
        const { id, snapshot } = captured;
        return work({
          id,
          root: repository.root,
          snapshot,
          store,
          planRewrite: (tree) => {
            // Writing changes the index.
            this.#indexed.delete(key);
            return checkout.planRewrite(snapshot, tree);
          },
          takeAgain: async () => (await capture())?.id ?? id,
        });
      });
    });
  }

  has(sessionId: string, id: string): boolean {
    const [name, commit] = partsOf(id);
    return this.#store(name, {}).holds(sessionId, commit);
  }

  /** Only a session's own: the store has those of others too, and the repository's history. */
  async read({ sessionId, env }: Pick<Place, 'sessionId' | 'env'>, id: string): Promise<Snapshot> {
    const [name, commit] = partsOf(id);
    if (!this.has(sessionId, id))
      throw refusal(
        'This session has no such snapshot. A backup holds none, so a restored hub knows only later changes.',
      );
    return this.#snapshots.get(id) ?? this.#snapshots.set(id, await this.#store(name, env).read(commit));
  }

  /** The folder need not exist any more. */
  compare<Result>(
    place: Pick<Place, 'sessionId' | 'env'>,
    { from, to }: Range,
    work: (comparison: Comparison) => Promise<Result> | Result,
  ): Promise<Result> {
    const key = `${place.sessionId} ${from} ${to}`;
    return this.#using(partsOf(from)[0], place.env, async (store) => {
      const comparison =
        this.#comparisons.get(key) ??
        Promise.all([this.read(place, from), this.read(place, to)]).then((ends) =>
          Comparison.ofSnapshots(store, ...ends),
        );
      this.#comparisons.set(key, comparison);
      comparison.catch(() => this.#comparisons.delete(key));
      return work(await comparison);
    });
  }

  async count(place: Pick<Place, 'sessionId' | 'env'>, { from, to }: Range): Promise<Changes> {
    if (from === to) return { from, to, files: 0, added: 0, removed: 0 };
    return this.compare(place, { from, to }, ({ tally }) => ({ from, to, ...tally }));
  }

  /** Gives a new worktree the files of a snapshot. */
  async restore(place: Place, id: string): Promise<void> {
    const wanted = await this.read(place, id);
    await this.withPresent({ ...place, earlier: id }, async ({ root, store, snapshot, planRewrite }) => {
      // A new worktree's ignored files are only copies, so the snapshot's files may replace them.
      const tree = await comparableTree(store, { ...snapshot, ignored: [], skipped: [] }, wanted);
      const { obstructions, write } = await planRewrite(tree);
      for (const path of obstructions) await rm(join(root, path), { recursive: true, force: true });
      await write();
    });
  }

  /** A snapshot like `id`, but with what the merge that is under way in the folder brings in. */
  async withMerged(place: Place, id: string): Promise<string> {
    const [snapshot, [name]] = [await this.read(place, id), partsOf(id)];
    return this.#using(name, place.env, async (store) => {
      const tree = await treeWithMerged(store, snapshot.tree, new Git(place.folder, place.env));
      return `${name}.${await store.write(place.sessionId, { ...snapshot, tree })}`;
    });
  }

  /** Writes a snapshot's files into a new folder, with no repository. */
  async unpack(place: Place, id: string): Promise<void> {
    const { tree } = await this.read(place, id);
    await mkdir(place.folder, { recursive: true });
    await this.#using(partsOf(id)[0], place.env, (store) =>
      store.git
        .with({ GIT_WORK_TREE: place.folder, GIT_INDEX_FILE: store.scratch() })
        .run(['read-tree', '-m', '-u', tree]),
    );
  }

  /** The content id of each of these files in a snapshot, or nothing for one that it lacks. Skipped files are left out. */
  async contentIds(place: Place, id: string, paths: string[]): Promise<Record<string, string>> {
    if (paths.length === 0) return {};
    const { tree, skipped } = await this.read(place, id);
    const listing = await this.#using(partsOf(id)[0], place.env, ({ git }) => git.paths('ls-tree', '-r', tree));
    const ids = new Map(
      listing.map((line) => /^\S+ \S+ (\S+)\t(.*)/s.exec(line) ?? []).map(([, blob, path]) => [path, blob]),
    );
    const left = new Set(skipped.map(({ path }) => toText(path)));
    return Object.fromEntries(paths.flatMap((path) => (left.has(path) ? [] : [[path, ids.get(path) ?? '']])));
  }

  /** The sessions that have snapshots on this machine. One may be named twice. */
  async sessionIds(): Promise<string[]> {
    return (await Promise.all((await this.#names()).map((name) => this.#store(name, {}).sessionIds()))).flat();
  }

  async idsOf(sessionId: string): Promise<string[]> {
    const lists = (await this.#storesOf(sessionId)).map(async (name) =>
      (await this.#store(name, {}).held(sessionId)).map((commit) => `${name}.${commit}`),
    );
    return (await Promise.all(lists)).flat();
  }

  /** Writes snapshots into a parcel, for a machine that will have the repository's commit too. */
  async pack({ env }: Place, ids: string[], repository: Repository, parcel: string): Promise<void> {
    for (const [name, commits] of byStore(ids))
      await this.#using(name, env, (store) => store.pack(commits, repository, join(parcel, `snapshots-${name}.pack`)));
  }

  /** They keep their ids, so the session's history still names them. */
  async receive({ sessionId, env }: Place, ids: string[], repository: Repository, parcel: string): Promise<void> {
    if (!ids.every((id) => /^[0-9a-f]{16}\.[0-9a-f]{40,64}$/.test(id))) throw refusal("That is not a snapshot's id.");
    for (const [name, commits] of byStore(ids))
      await this.#using(name, env, async (store) => {
        await this.#queues.run(`store ${name}`, async () => store.exists || store.create(repository));
        await store.unpack(commits, repository, join(parcel, `snapshots-${name}.pack`));
        for (const commit of commits) await store.hold(sessionId, commit);
      });
  }

  /** Gives a fork its parent's snapshots. */
  async share(fromId: string, toId: string): Promise<void> {
    for (const name of await this.#storesOf(fromId)) await this.#using(name, {}, (store) => store.share(fromId, toId));
  }

  /** Deletes a session's snapshots, and every file's content that only they held. */
  async forget(sessionId: string, env: Env): Promise<void> {
    for (const name of await this.#names()) {
      const store = this.#store(name, env);
      const hasAny = () => store.holds(sessionId) || store.isForgetting(sessionId);
      if (name.endsWith(DISCARDED) || !hasAny()) continue;
      const others = [this.#pruning.get(name), ...(this.#users.get(name) ?? [])];
      const pruning = Promise.allSettled(others).then(() => {
        this.#comparisons.clear();
        return hasAny() ? store.forget(sessionId) : undefined;
      });
      this.#pruning.set(name, pruning);
      await pruning.finally(() => this.#pruning.get(name) === pruning && this.#pruning.delete(name));
    }
    for (const name of (await this.#names()).filter((name) => name.endsWith(DISCARDED)))
      await rm(join(this.#options.folder, name), { recursive: true, force: true });
  }

  #store(name: string, env: Env): ObjectStore {
    return new ObjectStore(join(this.#options.folder, name), env);
  }

  #names(): Promise<string[]> {
    return readdir(this.#options.folder).catch(() => []);
  }

  async #storesOf(sessionId: string): Promise<string[]> {
    return (await this.#names()).filter((name) => this.#store(name, {}).holds(sessionId));
  }

  /** Pruning would delete objects that work under way has written and no ref names yet, so the two take turns. */
  async #using<Result>(name: string, env: Env, work: (store: ObjectStore) => Promise<Result>): Promise<Result> {
    while (this.#pruning.has(name)) await this.#pruning.get(name)?.catch(() => {});
    const users = this.#users.get(name) ?? new Set();
    const working = work(this.#store(name, env));
    this.#users.set(name, users.add(working));
    return working.finally(() => users.delete(working) && users.size === 0 && this.#users.delete(name));
  }
}
