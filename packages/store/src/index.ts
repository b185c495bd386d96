import { openDatabase } from './database.ts';
import { SqliteDirectory } from './directory.ts';
import { SqliteJournal } from './journal.ts';

export { acquireLock } from './lock.ts';
export { SqliteSearch } from './search/search.ts';

export function openStore(path: string) {
  const database = openDatabase(path);
  return {
    journal: new SqliteJournal(database),
    directory: new SqliteDirectory(database),
    close() {
      try {
        // Leaves one file that holds everything.
        database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
      } catch {
        // With no room for that, the log stays beside it and nothing is lost.
      }
      database.close();
    },
  };
}

export type Store = ReturnType<typeof openStore>;
export { backUp } from './backup.ts';
