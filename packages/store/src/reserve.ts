import { existsSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { isUnavailable } from '@acphub/protocol';
import type { Database } from './database.ts';

/** Enough to move the database's log into its file, and then to log a deletion. */
const RESERVE_BYTES = 4 * 1024 * 1024;

/** Deleting takes room too. So a file holds some back, which is given up when a deletion needs it. */
export class Reserve {
  readonly #path: string;

  constructor(databasePath: string) {
    this.#path = `${databasePath}-reserve`;
    const { bavail, bsize } = statfsSync(dirname(databasePath));
    if (existsSync(this.#path) || bavail * bsize < 2 * RESERVE_BYTES) return;
    try {
      writeFileSync(this.#path, Buffer.alloc(RESERVE_BYTES), { mode: 0o600 });
    } catch {
      // What did fit is a smaller reserve.
    }
  }

  spendOn(database: Database, deletion: () => void): void {
    try {
      deletion();
    } catch (error) {
      if (!isUnavailable(error) || !existsSync(this.#path)) throw error;
      rmSync(this.#path);
      database.settleLog('TRUNCATE');
      deletion();
    }
  }
}
