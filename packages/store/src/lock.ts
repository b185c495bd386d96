import { closeSync, openSync } from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { resultCode } from './database.ts';

const SQLITE_BUSY = 5;

/**
 * Takes a lock that the operating system releases when this process ends, however it ends, so it is never stale.
 * Returns a function that releases it, or undefined if another process has it.
 */
export function acquireLock(path: string, waitMs = 100): (() => void) | undefined {
  closeSync(openSync(path, 'a', 0o600));
  // The wait settles a tie, in which each of two processes would keep the other out.
  const lock = new DatabaseSync(path, { timeout: waitMs });
  try {
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
    return () => lock.close();
  } catch (error) {
    lock.close();
    if (resultCode(error) === SQLITE_BUSY) return undefined;
    throw error;
  }
}
