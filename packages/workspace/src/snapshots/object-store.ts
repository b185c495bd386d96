import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cp, link, mkdir, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Env } from '@acphub/protocol';
import { asLines, Git, refusal } from '../git.ts';
import type { Repository } from '../repository.ts';
import type { Omissions } from './survey.ts';

/** Files are stored byte for byte, so that undo gives back exactly what was there, and no filter runs. */
const ATTRIBUTES = '* -text -filter -ident -working-tree-encoding\n';
const SETTINGS = `[core]
\tfsync = loose-object
\tfsyncMethod = batch
\tprotectNTFS = false
[merge]
\tdirectoryRenames = false
`;
const PACK = ['pack-objects', '--revs', '--quiet', '--delta-base-offset', '--stdout'];
/** Ends the name of a store that no session needs any more. */
export const DISCARDED = '.discarded';
const PATCH_KEPT_MS = 600_000;
/** The same files then give the same id. */
const SIGNATURE = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'acphub'],
    [`GIT_${role}_EMAIL`, 'acphub@localhost'],
    [`GIT_${role}_DATE`, '@1 +0000'],
  ]),
);

export interface Snapshot extends Omissions, Pick<Repository, 'head' | 'branch'> {
  tree: string;
}

const entriesOf = (folder: string) => readdir(folder).catch((): string[] => []);

/** Spares copying what the repository has already. git writes whatever could not be linked. */
async function linkObjects(from: string, to: string): Promise<void> {
  for (const folder of (await entriesOf(from)).filter((name) => /^([0-9a-f]{2}|pack)$/.test(name))) {
    const names = (await entriesOf(join(from, folder))).filter((name) =>
      /^[0-9a-f]+$|^pack-.*\.(pack|idx)$/.test(name),
    );
    await mkdir(join(to, folder), { recursive: true });
    const links = await Promise.allSettled(names.map((name) => link(join(from, folder, name), join(to, folder, name))));
    if (links.some((result) => result.status === 'rejected' && result.reason.code === 'EXDEV')) return;
  }
}

/**
 * The hub's own git repository for the snapshots of one of the user's. A snapshot is a commit without parents, whose
 * message says what it leaves out. Each session has a folder of refs, one for each of its snapshots.
 */
export class ObjectStore {
  readonly path: string;
  readonly git: Git;

  constructor(path: string, { PATH = '' }: Env) {
    this.path = path;
    const isolation = { GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null', GIT_ATTR_NOSYSTEM: '1' };
    this.git = new Git(path, { PATH, GIT_DIR: path, ...isolation, ...SIGNATURE });
  }

  get exists(): boolean {
    return existsSync(this.path);
  }

  async create({ commonDir, objectFormat }: Pick<Repository, 'objectFormat'> & { commonDir?: string }): Promise<void> {
    const draft = `${this.path}.draft`;
    await rm(draft, { recursive: true, force: true });
    await mkdir(join(draft, 'info'), { recursive: true, mode: 0o700 });
    const git = this.git.at(draft).with({ GIT_DIR: draft, GIT_DEFAULT_REF_FORMAT: 'files' });
    await git.run(['init', '--quiet', '--bare', '--template=', `--object-format=${objectFormat}`]);
    await writeFile(join(draft, 'info/attributes'), ATTRIBUTES);
    await writeFile(join(draft, 'config'), SETTINGS, { flag: 'a' });
    await mkdir(join(draft, 'scratch'));
    if (commonDir) await linkObjects(join(commonDir, 'objects'), join(draft, 'objects'));
    await rename(draft, this.path);
  }

  /** A path for something that can be made again. */
  scratch(name: string = randomUUID()): string {
    return join(this.path, 'scratch', name);
  }

  /** Those that nobody read to their end. */
  async removeOldPatches(): Promise<void> {
    for (const name of (await entriesOf(this.scratch(''))).filter((name) => name.includes('.patch'))) {
      const stats = await stat(this.scratch(name)).catch(() => undefined);
      if (stats && Date.now() - stats.mtimeMs > PATCH_KEPT_MS) await rm(this.scratch(name), { force: true });
    }
  }

  async commit(tree: string, message: string, parent?: string): Promise<string> {
    return (await this.git.run(['commit-tree', tree, ...(parent ? ['-p', parent] : [])], message)).trim();
  }

  async write(sessionId: string, { tree, ...about }: Snapshot): Promise<string> {
    // git would take the bytes of a name that is not UTF-8 for a mistake, and change them.
    const json = JSON.stringify(about).replace(/[\u0080-\uffff]/g, (character) => {
      return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
    });
    const commit = await this.commit(tree, json);
    await this.hold(sessionId, commit);
    return commit;
  }

  async hold(sessionId: string, commit: string): Promise<void> {
    if (this.holds(sessionId, commit)) return;
    const [ref, draft] = [this.#ref(sessionId, commit), this.scratch()];
    await mkdir(dirname(ref), { recursive: true });
    await writeFile(draft, `${commit}\n`, { flush: true });
    await rename(draft, ref);
  }

  /** The sessions that have snapshots here. */
  sessionIds(): Promise<string[]> {
    return entriesOf(join(this.path, 'refs/sessions'));
  }

  held(sessionId: string): Promise<string[]> {
    return entriesOf(this.#ref(sessionId));
  }

  /** Writes these snapshots to a file, less the contents that the repository's commit `head` has too. */
  async pack(commits: string[], { commonDir, head }: Repository, file: string): Promise<void> {
    await this.#withObjectsOf(commonDir).run(PACK, { from: asLines([...commits, `^${head}^{tree}`]), to: file });
  }

  /** Takes such a file in as loose objects, which go with their session, and the rest from the repository. */
  async unpack(commits: string[], { commonDir, head }: Repository, file: string): Promise<void> {
    const git = this.git.patient;
    const isWhole = async () =>
      (await git.attempt(['rev-list', '--objects', '--quiet', '--stdin'], asLines(commits))).ok;
    await git.run(['unpack-objects', '-q'], { from: { file } });
    if (await isWhole()) return;
    await linkObjects(join(commonDir, 'objects'), join(this.path, 'objects'));
    if (await isWhole()) return;
    await this.#withObjectsOf(commonDir).run(PACK, { from: `${head}^{tree}\n`, to: `${file}.rest` });
    await git.run(['index-pack', '--stdin'], { from: { file: `${file}.rest` } });
    if (!(await isWhole())) throw refusal("The session's snapshots did not arrive whole.");
  }

  holds(sessionId: string, commit = ''): boolean {
    return existsSync(this.#ref(sessionId, commit));
  }

  async read(commit: string): Promise<Snapshot> {
    const [, tree = '', json = ''] =
      /^tree (\w+).*?\n\n(.*)/s.exec(await this.git.run(['cat-file', 'commit', commit])) ?? [];
    return { tree, ...JSON.parse(json) };
  }

  async share(fromId: string, toId: string): Promise<void> {
    await cp(this.#ref(fromId), this.#ref(toId), { recursive: true });
  }

  /** Whether a crash has cut `forget` short. */
  isForgetting(sessionId: string): boolean {
    return existsSync(this.#forgotten(sessionId));
  }

  /** Nothing else may be using the store. */
  async forget(sessionId: string): Promise<void> {
    const remove = (path: string) => rm(path, { recursive: true, force: true });
    if (!this.isForgetting(sessionId)) await rename(this.#ref(sessionId), this.#forgotten(sessionId));
    await remove(this.#ref(sessionId));
    // Half a store would be taken for a whole one after a crash.
    if ((await this.sessionIds()).length === 0) return rename(this.path, `${this.path}.${randomUUID()}${DISCARDED}`);
    // Another session's index names only what its latest snapshot holds on to.
    for (const name of await entriesOf(this.scratch('')))
      if (!name.endsWith('.index') || name.startsWith(sessionId)) await remove(this.scratch(name));
    await this.git.run(['prune', '--expire=now']);
    await remove(this.#forgotten(sessionId));
  }

  #forgotten(sessionId: string): string {
    return join(this.path, `forgotten-${sessionId}`);
  }

  #withObjectsOf(commonDir: string): Git {
    return this.git.with({ GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(commonDir, 'objects')) }).patient;
  }

  #ref(sessionId: string, commit = ''): string {
    return join(this.path, 'refs/sessions', sessionId, commit);
  }
}
