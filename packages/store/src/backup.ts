import { linkSync, rmSync } from 'node:fs';
import { type SessionEvent, stateAt } from '@acphub/protocol';
import { Database } from './database.ts';
import { SqliteDirectory } from './directory.ts';
import { SqliteJournal } from './journal.ts';

/** The original goes on to run its queues, so a restored copy must not run them unasked. */
async function holdWaitingWork(path: string): Promise<void> {
  const database = new Database(path);
  try {
    const journal = new SqliteJournal(database);
    for (const id of await new SqliteDirectory(database).unsettled()) {
      const { seq, state } = await stateAt(journal, id);
      const events: SessionEvent[] = state.retry ? [{ type: 'retry_scheduled' }] : [];
      if (state.queue.length > 0) events.push({ type: 'prompts_held', promptIds: state.queue.map(({ id }) => id) });
      if (state.move) events.push({ type: 'move_changed' });
      await journal.append(id, { events }, seq);
    }
  } finally {
    database.close();
  }
}

/** A consistent copy of a database that may be in use. `target` appears whole or not at all, and is never overwritten. */
export async function backUp(source: string, target: string): Promise<void> {
  const draft = `${target}.${process.pid}.partial`;
  const use = (path: string, work: (database: Database) => void) => {
    const database = new Database(path);
    try {
      work(database);
    } finally {
      database.close();
    }
  };
  try {
    // Made empty first, so that it is private from its first byte.
    use(draft, () => {});
    use(source, (database) => database.run('VACUUM INTO ?', draft));
    // Restored, the copy's future differs from the original's, so clients must not resume from their old positions.
    use(draft, (database) => {
      database.run("UPDATE meta SET value = lower(hex(randomblob(8))) WHERE name = 'journal_id'");
      // Nor may it let in a person or a worker whose invitation has been revoked since.
      database.run('DELETE FROM invitations');
      database.run("DELETE FROM meta WHERE name IN ('push', 'workers')");
    });
    await holdWaitingWork(draft);
    linkSync(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}
