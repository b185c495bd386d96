import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratchFolder } from '../../../test/kit/scratch.ts';
import { openDatabase } from './database.ts';
import { SqliteJournal } from './journal.ts';

function scratchJournal() {
  const path = join(scratchFolder(), 'db');
  const database = openDatabase(path);
  onTestFinished(() => database.close());
  return { path, database, journal: new SqliteJournal(database) };
}

const titled = (title) => ({ events: [{ type: 'titled', title }] });
const titlesOf = async (journal, id) => (await journal.read(id, 0, 2 ** 30)).events.map(({ title }) => title);

test('commits that come together share a transaction', async () => {
  const { database, journal } = scratchJournal();
  const transaction = vi.spyOn(database, 'transaction');
  await Promise.all(['a', 'b', 'c'].map((id) => journal.append(id, titled(id), 0)));
  expect(transaction).toHaveBeenCalledTimes(1);
  expect(await titlesOf(journal, 'b')).toEqual(['b']);
});

test('a conflict, and a commit that there is no room for, fail alone', async () => {
  const { database, journal } = scratchJournal();
  database.exec(`PRAGMA max_page_count = ${database.pragma('page_count') + 10}`);
  const outcomes = await Promise.allSettled([
    journal.append('a', titled('first'), 0),
    journal.append('a', titled('rival'), 0),
    journal.append('b', titled('x'.repeat(1e6)), 0),
    journal.append('c', titled('small'), 0),
  ]);
  expect(outcomes.map(({ reason }) => reason?.message)).toEqual([
    undefined,
    expect.stringContaining('Another writer'),
    expect.stringContaining('The disk is full'),
    undefined,
  ]);
  expect(await Promise.all(['a', 'b', 'c'].map((id) => titlesOf(journal, id)))).toEqual([['first'], [], ['small']]);
});

test('one who begins to follow while a transaction is being delivered gets its events once', async () => {
  const { journal } = scratchJournal();
  const heard = [];
  journal.follow('a', 0, () => journal.follow('b', 0, ({ events }) => heard.push(...events)));
  await Promise.all(['a', 'b'].map((id) => journal.append(id, titled(id), 0)));
  expect(heard).toEqual(titled('b').events);
});

test('the thread moves the log, which stays short through a flood', async () => {
  const { path, database, journal } = scratchJournal();
  database.exec('PRAGMA wal_autocheckpoint = 0');
  for (let seq = 0; seq < 300; seq++) await journal.append('a', titled('x'.repeat(100_000)), seq);
  expect(statSync(`${path}-wal`).size).toBeLessThan(3e6);
  expect(statSync(path).size).toBeGreaterThan(27e6);
});

test('moving the log leaves no file open', async () => {
  const { database, journal } = scratchJournal();
  async function openFilesAfter(moves, seq) {
    for (let made = 0; made < moves; made++) {
      await journal.append('a', titled('x'), seq + made);
      await database.emptyLog();
    }
    return readdirSync('/dev/fd').length;
  }
  const before = await openFilesAfter(2, 0);
  expect(await openFilesAfter(20, 2)).toBeLessThanOrEqual(before);
});
