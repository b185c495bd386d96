import {
  type Checkpoint,
  type Commit,
  ErrorCode,
  endOf,
  HubError,
  type Journal,
  type SessionEvent,
  type Slice,
  SPEC,
  trimSlice,
  type Unsubscribe,
} from '@acphub/protocol';
import { encodeBatches } from './batches.ts';
import type { Database } from './database.ts';
import { eraseRows, noteDeletion, type Table } from './erasing.ts';
import { deleting, type Reserve } from './reserve.ts';

export const JOURNAL_TABLES: Table[] = [
  { name: 'checkpoints', text: 'state', order: 'seq' },
  { name: 'batches', text: 'events', order: 'last_seq' },
  { name: 'attachments', text: 'value', order: 'name' },
];

interface BatchRow {
  last_seq: number;
  events: string;
}

type Follower = (slice: Slice) => void;

function toSlice(rows: BatchRow[], emptyAt: number): Slice {
  const events: SessionEvent[] = [];
  for (const row of rows) for (const event of JSON.parse(row.events)) events.push(event);
  return { after: (rows.at(-1)?.last_seq ?? emptyAt) - events.length, events };
}

function budget(bytes: number) {
  let left = bytes;
  return (row: BatchRow) => {
    left -= Buffer.byteLength(row.events);
    return left <= 0;
  };
}

export class SqliteJournal implements Journal {
  readonly id: string;
  readonly #database: Database;
  readonly #reserve?: Reserve;
  readonly #followers = new Map<string, Set<Follower>>();

  constructor(database: Database, reserve?: Reserve) {
    this.#reserve = reserve;
    this.#database = database;
    this.id = database.get<{ value: string }>("SELECT value FROM meta WHERE name = 'journal_id'")?.value ?? '';
  }

  async append(sessionId: string, { events, attachments, checkpoint }: Commit, expectedSeq: number): Promise<number> {
    const database = this.#database;
    const batches = encodeBatches(events);
    const state = checkpoint ? JSON.stringify(checkpoint) : '';
    database.transaction(() => {
      let seq = this.#head(sessionId);
      if (seq !== expectedSeq)
        throw new HubError(ErrorCode.conflict, `Another writer took the session from ${expectedSeq} to ${seq}`);
      for (const { count, json } of batches) {
        seq += count;
        database.run('INSERT INTO batches VALUES (?, ?, ?)', sessionId, seq, json);
      }
      for (const [name, value] of attachments ?? [])
        database.run('REPLACE INTO attachments VALUES (?, ?, ?)', sessionId, name, value);
      if (state) database.run('REPLACE INTO checkpoints VALUES (?, ?, ?)', sessionId, seq, state);
    });
    if (events.length > 0) {
      for (const follower of [...(this.#followers.get(sessionId) ?? [])]) follower({ after: expectedSeq, events });
    }
    const size = batches.reduce((sum, { json }) => sum + Buffer.byteLength(json), Buffer.byteLength(state));
    database.noteWritten(size);
    return size;
  }

  async read(sessionId: string, after: number, bytes: number): Promise<Slice> {
    return this.#read(sessionId, after, bytes);
  }

  async readBack(sessionId: string, through: number, bytes: number): Promise<Slice> {
    const sql = `
      SELECT last_seq, events FROM batches WHERE session_id = ?1 AND last_seq <= coalesce(
        (SELECT min(last_seq) FROM batches WHERE session_id = ?1 AND last_seq >= ?2), ?2
      ) ORDER BY last_seq DESC`;
    const rows = through > 0 ? this.#database.until(budget(bytes), sql, sessionId, through) : [];
    return trimSlice(toSlice(rows.reverse(), 0), 0, through);
  }

  follow(sessionId: string, after: number, listener: Follower): Unsubscribe {
    const missed = this.#read(sessionId, after, Number.POSITIVE_INFINITY);
    if (missed.events.length > 0) listener(missed);
    const follower: Follower = (slice) =>
      endOf(slice) > after && listener(slice.after < after ? trimSlice(slice, after) : slice);
    const followers = this.#followers.get(sessionId) ?? new Set();
    this.#followers.set(sessionId, followers.add(follower));
    return () => {
      if (followers.delete(follower) && followers.size === 0) this.#followers.delete(sessionId);
    };
  }

  async checkpoint(sessionId: string, atOrBefore: number): Promise<Checkpoint | undefined> {
    const sql = 'SELECT seq, state FROM checkpoints WHERE session_id = ? AND seq <= ? ORDER BY seq DESC LIMIT 1';
    const row = this.#database.get<{ seq: number; state: string }>(sql, sessionId, atOrBefore);
    return row && { seq: row.seq, state: JSON.parse(row.state) };
  }

  async attachment(sessionId: string, name: string): Promise<string | undefined> {
    const sql = 'SELECT value FROM attachments WHERE session_id = ? AND name = ?';
    return this.#database.get<{ value: string }>(sql, sessionId, name)?.value;
  }

  async remove(sessionId: string): Promise<void> {
    const database = this.#database;
    const run = (writes: () => void) => deleting(database, this.#reserve, writes);
    // From here on no host takes it for a session, and the next start would finish this.
    run(() => {
      if (database.run('DELETE FROM attachments WHERE session_id = ? AND name = ?', sessionId, SPEC) > 0)
        noteDeletion(database);
    });
    for (const table of JOURNAL_TABLES) await eraseRows(database, table, sessionId, run);
    database.settleLog('TRUNCATE');
  }

  #head(sessionId: string): number {
    const sql = 'SELECT max(last_seq) AS seq FROM batches WHERE session_id = ?';
    return this.#database.get<{ seq: number | null }>(sql, sessionId)?.seq ?? 0;
  }

  #read(sessionId: string, after: number, bytes: number): Slice {
    const sql = 'SELECT last_seq, events FROM batches WHERE session_id = ? AND last_seq > ? ORDER BY last_seq';
    return trimSlice(toSlice(this.#database.until(budget(bytes), sql, sessionId, after), after), after);
  }
}
