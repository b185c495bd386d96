// Deleting so that nobody waits, the space comes back, and in the end no trace is left in the file.
import { setImmediate as nextTick } from 'node:timers/promises';
import type { Database } from './database.ts';

const SLICE = { bytes: 256 * 1024, rows: 256, pages: 128 };
const INCREMENTAL = 2;

/** A table of sessions' rows: its large column, and the order of its index within a session. */
export interface Table {
  name: string;
  text: string;
  order: string;
  /** How many of its rows a slice may have, if they take longer than most. */
  rows?: number;
}

/** The header's application id is otherwise unused. It is 1 from a deletion until the file is rewritten. */
export const noteDeletion = (database: Database): void => database.exec('PRAGMA application_id = 1');

/** The first release's files do not say whether anything was deleted, and cannot shrink until they are rewritten. */
export const mayHaveTraces = (database: Database): boolean =>
  database.pragma('application_id') !== 0 || database.pragma('auto_vacuum') !== INCREMENTAL;

/** SQLite leaves old copies of rows in the unused parts of pages, even with secure_delete. Only this removes them. */
export function rewrite(database: Database): void {
  database.exec('PRAGMA auto_vacuum = INCREMENTAL; VACUUM; PRAGMA application_id = 0');
}

/** Deletes a session's rows, the last first, and shrinks the file. `run` is given each slice's writes to carry out. */
export async function eraseRows(
  database: Database,
  { name, text, order, rows = SLICE.rows }: Table,
  sessionId: string,
  run: (writes: () => void, rowIds: number[]) => void,
): Promise<void> {
  const select = `
    SELECT rowid AS id, octet_length(${text}) AS bytes FROM ${name}
    WHERE session_id = ? ORDER BY ${order} DESC LIMIT ${rows}`;
  const hasFreePages = () => database.pragma('auto_vacuum') === INCREMENTAL && database.pragma('freelist_count') > 0;
  for (;;) {
    let bytes = 0;
    const isEnough = (row: { id: number; bytes: number }) => {
      bytes += row.bytes;
      return bytes >= SLICE.bytes;
    };
    const ids = database.until(isEnough, select, sessionId).map(({ id }) => id);
    if (ids.length === 0 && !hasFreePages()) return;
    run(() => {
      noteDeletion(database);
      for (const id of ids) database.run(`DELETE FROM ${name} WHERE rowid = ?`, id);
      database.exec(`PRAGMA incremental_vacuum(${SLICE.pages})`);
    }, ids);
    await database.moveLogIfLong();
    await nextTick();
  }
}
