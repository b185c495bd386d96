import { existsSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Database } from './database.ts';

/** Enough to move the database's log into its file, and then to log a deletion. */
const RESERVE_BYTES = 4 * 1024 * 1024;

/** Deleting takes room too. So a file holds some back, which is given up when a deletion needs it. */
export class Reserve {
  readonly #path: string;

  constructor(databasePath: string) {
    this.#path = `${databasePath}-reserve`;
    if (existsSync(this.#path) || this.#freeBytes() < 2 * RESERVE_BYTES) return;
    try {
      writeFileSync(this.#path, Buffer.alloc(RESERVE_BYTES), { mode: 0o600 });
    } catch {
      // What did fit is a smaller reserve.
    }
  }

  /** It looks at the free space rather than wait for a failure: a deletion may just fit, and leave no room for the next write. */
  spendOn<Result>(database: Database, deletion: () => Result): Result {
    if (this.#freeBytes() >= RESERVE_BYTES) return deletion();
    rmSync(this.#path, { force: true });
    database.emptyLogNow();
    const result = deletion();
    database.emptyLogNow();
    return result;
  }

  #freeBytes(): number {
    const { bavail, bsize } = statfsSync(dirname(this.#path));
    return bavail * bsize;
  }
}

/** A transaction that deletes, and may draw on the reserve. */
export function deleting<Result>(database: Database, reserve: Reserve | undefined, writes: () => Result): Result {
  const deletion = () => database.transaction(writes);
  return reserve ? reserve.spendOn(database, deletion) : deletion();
}
