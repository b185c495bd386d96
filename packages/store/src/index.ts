import { openDatabase } from './database.ts';
import { SqliteDirectory } from './directory.ts';
import { mayHaveTraces, rewrite } from './erasing.ts';
import { SqliteJournal } from './journal.ts';
import { findLeftovers, isAbandoned } from './leftovers.ts';
import { Reserve } from './reserve.ts';

export { SqliteSearch } from './search/search.ts';

export function openStore(path: string) {
  const database = openDatabase(path);
  const reserve = new Reserve(path);
  const journal = new SqliteJournal(database, reserve);
  return {
    journal,
    directory: new SqliteDirectory(database, reserve),
    /** The hub's list of its workers. */
    workers: {
      read: () => database.get<{ value: string }>("SELECT value FROM meta WHERE name = 'workers'")?.value,
      write: (text: string) => void database.run("REPLACE INTO meta VALUES ('workers', ?)", text),
    },
    /** Deletes what a crash has left half made or half deleted. Call it before any session is made here. */
    async sweep() {
      for (const id of findLeftovers(database)) if (isAbandoned(database, id)) await journal.remove(id);
    },
    /** Leaves no trace of deleted sessions. It takes as long as copying the file, so it is for when nobody is served. */
    scrub() {
      if (mayHaveTraces(database)) rewrite(database);
    },
    close() {
      // Leaves one file that holds everything.
      database.emptyLogNow();
      database.close();
    },
  };
}

export type Store = ReturnType<typeof openStore>;
export { backUp } from './backup.ts';
