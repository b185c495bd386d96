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
    close() {
      // Leaves one file that holds everything.
      database.settleLog('TRUNCATE');
      database.close();
    },
  };
}

export type Store = ReturnType<typeof openStore>;
export { backUp } from './backup.ts';
