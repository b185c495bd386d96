import fs, { copyFileSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import { initialState, summarize } from '@acphub/protocol';
import { expect, onTestFinished, test, vi } from 'vitest';
import { repository, scratchFolder } from '../../../test/kit/scratch.ts';
import { openDatabase } from './database.ts';
import { backUp, openStore } from './index.ts';

async function addSession({ journal, directory }, id, { listed = true, rows = 3, ...more } = {}) {
  const spec = { id, agent: 'a', cwd: '/', createdAt: Date.now(), ...more };
  await journal.append(id, { events: [], attachments: new Map([['spec', JSON.stringify(spec)]]) }, 0);
  const events = [{ type: 'titled', title: `text-of-${id} `.repeat(1000) }];
  for (let seq = 0; seq < rows; seq++) await journal.append(id, { events }, seq);
  if (listed) await directory.put(summarize(spec, initialState));
}

function scratchStore(path = join(scratchFolder(), 'db')) {
  const store = openStore(path);
  onTestFinished(store.close);
  return { ...store, path };
}

const lengthOf = async ({ journal }, id) => (await journal.read(id, 0, 2 ** 30)).events.length;

test('a deletion lets other work run between its slices, and shrinks the file at once', async () => {
  const store = scratchStore();
  await addSession(store, 'large', { rows: 600 });
  await addSession(store, 'kept', { rows: 20 });
  const removal = store.journal.remove('large');
  const lengths = [600];
  for (; lengths.at(-1) > 0; await nextTick()) lengths.push(await lengthOf(store, 'large'));
  await removal;
  expect(Math.max(...lengths.slice(1).map((length, index) => lengths[index] - length))).toBeLessThan(50);
  expect(statSync(store.path).size + statSync(`${store.path}-wal`).size).toBeLessThan(500_000);
  expect(await lengthOf(store, 'kept')).toBe(20);
});

test('a sweep takes history that no session has, and spares what a worker is still making', async () => {
  const store = scratchStore();
  await addSession(store, 'whole');
  await addSession(store, 'fork', { listed: false });
  await addSession(store, 'under-way', { listed: false, worker: 'w' });
  await addSession(store, 'lost', { listed: false, worker: 'w', createdAt: 1 });
  await store.journal.append('half-deleted', { events: [{ type: 'titled', title: 'x' }] }, 0);
  await store.sweep();
  const ids = ['whole', 'fork', 'under-way', 'lost', 'half-deleted'];
  expect(await Promise.all(ids.map((id) => lengthOf(store, id)))).toEqual([3, 0, 3, 0, 0]);
});

test('a backup has no trace of a session that is being made', async () => {
  const store = scratchStore();
  await addSession(store, 'whole');
  await addSession(store, 'fork', { listed: false, worker: 'w' });
  await backUp(store.path, `${store.path}.copy`);
  expect(new Set(readFileSync(`${store.path}.copy`, 'latin1').match(/text-of-(whole|fork)/g))).toEqual(
    new Set(['text-of-whole']),
  );
  expect(await lengthOf(store, 'fork')).toBe(3);
});

test('a backup works without hard links, and still overwrites nothing', async () => {
  const store = scratchStore();
  await addSession(store, 'whole');
  const link = vi.spyOn(fs, 'linkSync').mockImplementation(() => {
    throw Object.assign(new Error('operation not permitted'), { code: 'EPERM' });
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    link.mockRestore();
    syncBuiltinESMExports();
  });
  const folder = scratchFolder();
  const [copy, taken] = [join(folder, 'copy'), join(folder, 'taken')];
  writeFileSync(taken, 'mine');
  await backUp(store.path, copy);
  await expect(backUp(store.path, taken)).rejects.toThrow('EEXIST');
  expect(link).toHaveBeenCalledTimes(2);
  expect([readdirSync(folder), readFileSync(taken, 'utf8'), statSync(copy).mode & 0o077]).toEqual([
    ['copy', 'taken'],
    'mine',
    0,
  ]);
  expect(await lengthOf(scratchStore(copy), 'whole')).toBe(3);
});

test("checkpoints flush the drive's cache on macOS, in a new file and in one of the first release", () => {
  const folder = scratchFolder();
  copyFileSync(join(repository, 'test/fixtures/format-1.db'), join(folder, 'old'));
  for (const name of ['new', 'old']) {
    const database = openDatabase(join(folder, name));
    expect(database.pragma('checkpoint_fullfsync')).toBe(1);
    database.close();
  }
});
