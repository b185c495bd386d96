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
import { type Batch, encodeBatches } from './batches.ts';
import type { Database } from './database.ts';
import { eraseRows, noteDeletion, type Table } from './erasing.ts';
import { deleting, type Reserve } from './reserve.ts';

export const JOURNAL_TABLES: Table[] = [
  { name: 'checkpoints', text: 'state', order: 'seq' },
  { name: 'batches', text: 'events', order: 'last_seq' },
  { name: 'attachments', text: 'value', order: 'name' },
];

/** A commit of this size is a part of a flood or a copy, and its writer waits while the log is being moved. */
const BULK_BYTES = 16 * 1024;

interface BatchRow {
  last_seq: number;
  events: string;
}

type Follower = (slice: Slice) => void;

interface Append {
  sessionId: string;
  commit: Commit;
  expectedSeq: number;
  batches: Batch[];
  /** The checkpoint's JSON, or empty. */
  state: string;
  resolve(bytes: number | Promise<number>): void;
  reject(error: unknown): void;
}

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
  readonly #waiting: Append[] = [];

  constructor(database: Database, reserve?: Reserve) {
    this.#reserve = reserve;
    this.#database = database;
    this.id = database.get<{ value: string }>("SELECT value FROM meta WHERE name = 'journal_id'")?.value ?? '';
  }

  /** The commits that sessions make in one turn of the event loop share a transaction. */
  append(sessionId: string, commit: Commit, expectedSeq: number): Promise<number> {
    return new Promise((resolve, reject) => {
      const batches = encodeBatches(commit.events);
      const state = commit.checkpoint ? JSON.stringify(commit.checkpoint) : '';
      const append = { sessionId, commit, expectedSeq, batches, state, resolve, reject };
      if (this.#waiting.push(append) === 1) process.nextTick(() => this.#commit(this.#waiting.splice(0)));
    });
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
    // Without its spec it is no session to any host. If the hub dies after this, its next start deletes the rest.
    run(() => {
      if (database.run('DELETE FROM attachments WHERE session_id = ? AND name = ?', sessionId, SPEC) > 0)
        noteDeletion(database);
    });
    for (const table of JOURNAL_TABLES) await eraseRows(database, table, sessionId, run);
    await database.emptyLog();
  }

  #commit(appends: Append[]): void {
    try {
      this.#database.transaction(() => {
        for (const append of appends) this.#insert(append);
      });
    } catch (error) {
      // One session's conflict, or its commit that the disk has no room for, must not fail the others.
      for (const append of appends) appends.length === 1 ? append.reject(error) : this.#commit([append]);
      return;
    }
    const moving = this.#database.moveLogIfLong();
    // Whoever begins to follow from here on reads these commits from the file.
    const followers = appends.map(({ sessionId }) => [...(this.#followers.get(sessionId) ?? [])]);
    for (const [index, { commit, expectedSeq, batches, state, resolve, reject }] of appends.entries()) {
      const size = batches.reduce((sum, { bytes }) => sum + bytes, Buffer.byteLength(state));
      try {
        const slice = { after: expectedSeq, events: commit.events };
        if (slice.events.length > 0) for (const follower of followers[index] ?? []) follower(slice);
        resolve(moving && size >= BULK_BYTES ? moving.then(() => size) : size);
      } catch (error) {
        reject(error);
      }
    }
  }

  #insert({ sessionId, commit, expectedSeq, batches, state }: Append): void {
    const database = this.#database;
    let seq = this.#head(sessionId);
    if (seq !== expectedSeq)
      throw new HubError(ErrorCode.conflict, `Another writer took the session from ${expectedSeq} to ${seq}`);
    for (const { count, json } of batches) {
      seq += count;
      database.run('INSERT INTO batches VALUES (?, ?, ?)', sessionId, seq, json);
    }
    for (const [name, value] of commit.attachments ?? [])
      database.run('REPLACE INTO attachments VALUES (?, ?, ?)', sessionId, name, value);
    if (state) database.run('REPLACE INTO checkpoints VALUES (?, ?, ?)', sessionId, seq, state);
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
