import { rmSync } from 'node:fs';
import { endOf, type Slice } from '@acphub/protocol';
import { Database } from '../database.ts';
import { eraseRows, mayHaveTraces, noteDeletion, rewrite } from '../erasing.ts';
import { passagesIn } from './passages.ts';
import { tokenized } from './text.ts';

const VERSION = 2;

const SCHEMA = `
  CREATE TABLE source (journal_id TEXT NOT NULL, version INTEGER NOT NULL) STRICT;
  CREATE TABLE progress (
    session_id TEXT PRIMARY KEY, seq INTEGER NOT NULL, last_anchor TEXT, last_text TEXT, rested_at INTEGER
  ) STRICT;
  CREATE TABLE passages (
    id INTEGER PRIMARY KEY, session_id TEXT NOT NULL, seq INTEGER NOT NULL, anchor TEXT NOT NULL, text TEXT NOT NULL,
    checklist INTEGER, subject TEXT AS (iif(checklist IS NULL, anchor, 'step ' || text))
  ) STRICT;
  CREATE INDEX passages_by_session ON passages (session_id);
  CREATE INDEX passages_by_subject ON passages (session_id, subject);
  CREATE VIRTUAL TABLE words USING fts5 (
    text, content = '', contentless_delete = 1, tokenize = "unicode61 remove_diacritics 2 categories 'L* N* M* Co'"
  );`;

interface Progress {
  seq: number;
  last_anchor: string | null;
  last_text: string | null;
}

export interface Passage {
  id: number;
  session_id: string;
  seq: number;
  anchor: string;
  checklist: number | null;
  /** What it is a part of: an entry, or a step. That is one hit, however many passages it has. */
  subject: string;
}

function openIfCurrent(path: string, journalId: string): Database | undefined {
  const database = new Database(path);
  try {
    if (database.get('SELECT 1 FROM source WHERE journal_id = ? AND version = ?', journalId, VERSION)) return database;
  } catch {
    // New or damaged. Either way it is made again from the journal.
  }
  database.close();
  for (const suffix of ['', '-wal', '-shm']) rmSync(path + suffix, { force: true });
  return undefined;
}

/** The search index's own file. It holds nothing that the journal does not. */
export class IndexFile {
  readonly #database: Database;

  constructor(path: string, journalId: string) {
    const current = openIfCurrent(path, journalId);
    this.#database = current ?? new Database(path);
    this.#database.useLog();
    if (current) return;
    this.#database.exec(SCHEMA);
    this.#database.run('INSERT INTO source VALUES (?, ?)', journalId, VERSION);
  }

  /** For each session, the time of the summary with which it was last found at rest and indexed to its end. */
  restingTimes(): Map<string, number | null> {
    const rows = this.#database.all<{ session_id: string; rested_at: number | null }>(
      'SELECT session_id, rested_at FROM progress',
    );
    return new Map(rows.map((row) => [row.session_id, row.rested_at]));
  }

  markRested(sessionId: string, time: number): void {
    this.#database.run('UPDATE progress SET rested_at = ? WHERE session_id = ?', time, sessionId);
  }

  progress(sessionId: string): Progress {
    const sql = 'SELECT seq, last_anchor, last_text FROM progress WHERE session_id = ?';
    return this.#database.get<Progress>(sql, sessionId) ?? { seq: 0, last_anchor: null, last_text: null };
  }

  async add(sessionId: string, slice: Slice): Promise<void> {
    const database = this.#database;
    const { last_anchor: anchor, last_text: text } = this.progress(sessionId);
    const seqSql = 'SELECT seq FROM passages WHERE session_id = ? AND subject = ? ORDER BY id DESC LIMIT 1';
    const seq = database.get<{ seq: number }>(seqSql, sessionId, anchor)?.seq ?? slice.after;
    const { passages, last } = passagesIn(slice, { anchor: anchor ?? '', seq, text: text ?? '' });
    database.transaction(() => {
      for (const { seq, anchor, text, checklist = null, alias } of passages) {
        database.run('INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?)', sessionId, seq, anchor, text, checklist);
        const words = tokenized(alias ? `${text}\n${alias}` : text);
        database.run('INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), ?)', words);
      }
      database.run('REPLACE INTO progress VALUES (?, ?, ?, ?, NULL)', sessionId, endOf(slice), last.anchor, last.text);
    });
    await database.moveLogIfLong();
  }

  async remove(sessionId: string): Promise<void> {
    const database = this.#database;
    // FTS5 would otherwise rewrite whole segments within one slice. `scrub` does that.
    database.exec("INSERT INTO words (words, rank) VALUES ('deletemerge', 0)");
    await eraseRows(database, { name: 'passages', text: 'text', order: 'id', rows: 48 }, sessionId, (writes, ids) =>
      database.transaction(() => {
        for (const id of ids) database.run('DELETE FROM words WHERE rowid = ?', id);
        writes();
      }),
    );
    // Last, since this is how a removal that was cut short is found again.
    if (database.run('DELETE FROM progress WHERE session_id = ?', sessionId) > 0) noteDeletion(database);
    await database.emptyLog();
  }

  /** FTS5 only marks words as deleted, until it merges the segments that have them. */
  scrub(): void {
    if (!mayHaveTraces(this.#database)) return;
    this.#database.exec("INSERT INTO words (words) VALUES ('optimize')");
    rewrite(this.#database);
  }

  /** The id of the latest passage. */
  newest(): number {
    return this.#database.get<{ id: number | null }>('SELECT max(id) AS id FROM passages')?.id ?? 0;
  }

  /** Offers the matching passages in a range of ids, the latest first, until `take` says that it has enough. */
  match(
    expression: string,
    { sessionId, after, through }: { sessionId?: string; after: number; through: number },
    take: (passage: Passage) => boolean,
  ): void {
    // FTS5 narrows its scan only by bounds that are integers.
    const sql = `
      SELECT id, session_id, seq, anchor, checklist, subject FROM words CROSS JOIN passages ON id = words.rowid
      WHERE words MATCH ?1 AND words.rowid > CAST(?3 AS INTEGER) AND words.rowid <= CAST(?4 AS INTEGER)
        AND (?2 IS NULL OR session_id = ?2)
      ORDER BY words.rowid DESC`;
    this.#database.until(take, sql, expression, sessionId ?? null, after, through);
  }

  /** Whether the passage's subject also matches in a range of ids. */
  matchesAgain(expression: string, { session_id, subject }: Passage, after: number, through: number): boolean {
    const sql = `
      SELECT 1 FROM passages INDEXED BY passages_by_subject CROSS JOIN words ON words.rowid = id
      WHERE session_id = ? AND subject = ? AND id > ? AND id <= ? AND words MATCH ?`;
    return this.#database.get(sql, session_id, subject, after, through, expression) !== undefined;
  }

  text(passageId: number): string {
    return this.#database.get<{ text: string }>('SELECT text FROM passages WHERE id = ?', passageId)?.text ?? '';
  }

  close(): void {
    this.#database.emptyLogNow();
    this.#database.close();
  }
}
