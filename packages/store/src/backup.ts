import { closeSync, linkSync, openSync, renameSync, rmSync } from 'node:fs';
import { type SessionEvent, stateAt } from '@acphub/protocol';
import { Database } from './database.ts';
import { SqliteDirectory } from './directory.ts';
import { rewrite } from './erasing.ts';
import { JOURNAL_TABLES, SqliteJournal } from './journal.ts';
import { findLeftovers } from './leftovers.ts';

async function using(path: string, work: (database: Database) => unknown): Promise<void> {
  const database = new Database(path);
  try {
    await work(database);
  } finally {
    database.close();
  }
}

/** The original goes on to run its queues, so a restored copy must not run them unasked. */
async function holdWaitingWork(database: Database): Promise<void> {
  const journal = new SqliteJournal(database);
  for (const id of await new SqliteDirectory(database).unsettled()) {
    const { seq, state } = await stateAt(journal, id);
    const events: SessionEvent[] = state.retry ? [{ type: 'retry_scheduled' }] : [];
    if (state.queue.length > 0) events.push({ type: 'prompts_held', promptIds: state.queue.map(({ id }) => id) });
    if (state.move) events.push({ type: 'move_changed' });
    await journal.append(id, { events }, seq);
  }
}

/** Sessions that were being made or deleted when the copy was taken. */
function dropLeftovers(database: Database): void {
  const leftovers = findLeftovers(database);
  for (const id of leftovers)
    for (const { name } of JOURNAL_TABLES) database.run(`DELETE FROM ${name} WHERE session_id = ?`, id);
  if (leftovers.length > 0) rewrite(database);
}

/** Fails if `target` exists. */
function putInPlace(draft: string, target: string): void {
  try {
    linkSync(draft, target);
  } catch {
    // FAT and many network shares have no hard links. A rename overwrites, so an empty file claims the name first.
    closeSync(openSync(target, 'wx', 0o600));
    renameSync(draft, target);
  }
}

/** A consistent copy of a database that may be in use. `target` is never half written, and never overwritten. */
export async function backUp(source: string, target: string): Promise<void> {
  const draft = `${target}.${process.pid}.partial`;
  try {
    // Made empty first, so that it is private from its first byte.
    await using(draft, () => {});
    await using(source, (database) => database.run('VACUUM INTO ?', draft));
    await using(draft, (database) => {
      database.exec('PRAGMA fullfsync = ON');
      // Restored, the copy's future differs from the original's, so clients must not resume from their old positions.
      database.run("UPDATE meta SET value = lower(hex(randomblob(8))) WHERE name = 'journal_id'");
      // Nor may it let in a person or a worker whose invitation has been revoked since.
      database.run('DELETE FROM invitations');
      database.run("DELETE FROM meta WHERE name IN ('push', 'workers')");
      dropLeftovers(database);
      return holdWaitingWork(database);
    });
    putInPlace(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}
