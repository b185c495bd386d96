import { closeSync, openSync } from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { resultCode } from './database.ts';

const SQLITE_BUSY = 5;

/**
 * Takes a lock that the operating system releases when this process ends, however it ends, so it is never stale.
 * Returns a function that releases it, or undefined if another process has it.
 */
export function acquireLock(path: string): (() => void) | undefined {
  closeSync(openSync(path, 'a', 0o600));
  // The wait settles a tie, in which each of two processes would keep the other out.
  const lock = new DatabaseSync(path, { timeout: 100 });
  try {
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
    return () => lock.close();
  } catch (error) {
    lock.close();
    if (resultCode(error) === SQLITE_BUSY) return undefined;
    throw error;
  }
}

/** Whether another process has the lock. Those who only look do not keep each other out. */
export function isLocked(path: string): boolean {
  const lock = new DatabaseSync(path, { readOnly: true });
  try {
    lock.exec('SELECT * FROM sqlite_schema');
    return false;
  } catch (error) {
    if (resultCode(error) === SQLITE_BUSY) return true;
    throw error;
  } finally {
    lock.close();
  }
}
