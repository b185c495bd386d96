import { linkSync, rmSync } from 'node:fs';
import { Database } from './database.ts';

/** A consistent copy of a database that may be in use. `target` appears whole or not at all, and is never overwritten. */
export function backUp(source: string, target: string): void {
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
      // Nor may it let in someone whose invitation has been revoked since.
      database.run('DELETE FROM invitations');
    });
    linkSync(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}
