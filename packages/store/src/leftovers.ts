// History that no session in the directory has: a crash has cut short its making or its deletion.
import { DELETED_SPEC, type Placement, SPEC } from '@acphub/protocol';
import type { Database } from './database.ts';
import { JOURNAL_TABLES } from './journal.ts';

/** A worker goes on making a session when its hub is back, but one that has not finished by then is taken for lost. */
const WORKER_PATIENCE_MS = 24 * 3600_000;

/** Steps from each session to the next in the index, since SQLite's DISTINCT would read every row's entry. */
const idsIn = (table: string) => `
  WITH RECURSIVE ids (id) AS (
    SELECT min(session_id) FROM ${table}
    UNION ALL SELECT (SELECT min(session_id) FROM ${table} WHERE session_id > id) FROM ids WHERE id IS NOT NULL
  ) SELECT id FROM ids WHERE id IS NOT NULL AND id NOT IN (SELECT id FROM sessions)`;

export const findLeftovers = (database: Database): string[] => [
  ...new Set(JOURNAL_TABLES.flatMap(({ name }) => database.all<{ id: string }>(idsIn(name)).map(({ id }) => id))),
];

/** For a leftover that is older than this hub. A deletion takes a session's spec first. */
export function isAbandoned(database: Database, id: string): boolean {
  if (database.get('SELECT 1 FROM sessions WHERE id = ?', id)) return false;
  if (database.get('SELECT 1 FROM attachments WHERE session_id = ? AND name = ?', id, DELETED_SPEC)) return false;
  const spec = database.get<Pick<Placement, 'worker' | 'createdAt'>>(
    "SELECT value ->> 'worker' AS worker, value ->> 'createdAt' AS createdAt FROM attachments WHERE session_id = ? AND name = ?",
    id,
    SPEC,
  );
  return !spec?.worker || Date.now() - spec.createdAt > WORKER_PATIENCE_MS;
}
