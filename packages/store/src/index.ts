import { openDatabase } from './database.ts';
import { SqliteDirectory } from './directory.ts';
import { SqliteJournal } from './journal.ts';
import { Reserve } from './reserve.ts';

export { SqliteSearch } from './search/search.ts';

export function openStore(path: string) {
  const database = openDatabase(path);
  return {
    journal: new SqliteJournal(database, new Reserve(path)),
    directory: new SqliteDirectory(database),
    /** The hub's list of its workers. */
    workers: {
      read: () => database.get<{ value: string }>("SELECT value FROM meta WHERE name = 'workers'")?.value,
      write: (text: string) => void database.run("REPLACE INTO meta VALUES ('workers', ?)", text),
    },
    close() {
      // Leaves one file that holds everything.
      database.settleLog('TRUNCATE');
      database.close();
    },
  };
}

export type Store = ReturnType<typeof openStore>;
export { backUp } from './backup.ts';
