// Files that are in no repository travel as git data too, since git writes nothing outside the folder that it is given.
import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Env } from '@acphub/protocol';
import { ObjectStore } from '../snapshots/object-store.ts';

const PACK = /^files-([0-9a-f]{40})\.pack$/;

async function gitFor(parcel: string, folder: string, env: Env) {
  const store = new ObjectStore(join(parcel, 'store'), env);
  if (!store.exists) await store.create({ objectFormat: 'sha1' });
  await mkdir(folder, { recursive: true });
  return store.git.at(folder).with({ GIT_WORK_TREE: folder, GIT_INDEX_FILE: store.scratch() }).patient;
}

export async function packFolder(folder: string, parcel: string, env: Env): Promise<void> {
  if ((await readdir(folder).catch(() => [])).length === 0) return;
  const git = await gitFor(parcel, folder, env);
  await git.run(['-c', 'core.fsync=none', 'add', '--all', '--force']);
  const tree = await git.value('write-tree');
  const to = join(parcel, `files-${tree}.pack`);
  await git.run(['pack-objects', '--revs', '--quiet', '--stdout'], { from: `${tree}\n`, to });
}

export async function unpackFolder(parcel: string, folder: string, env: Env): Promise<void> {
  const [name, tree] = (await readdir(parcel)).map((each) => PACK.exec(each)).find(Boolean) ?? [];
  if (!name || !tree) return;
  const git = await gitFor(parcel, folder, env);
  await git.run(['index-pack', '--stdin'], { from: { file: join(parcel, name) } });
  await git.run(['read-tree', '--reset', '-u', tree]);
}
