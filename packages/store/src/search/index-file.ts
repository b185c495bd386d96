import { rmSync } from 'node:fs';
import { anchorOf, endOf, isTextChunk, type Slice, Transcript } from '@acphub/protocol';
import { Database } from '../database.ts';
import { searchableText, tokenized } from './text.ts';

const VERSION = 1;
/** How much of a message is indexed again with its continuation, so that a word across the cut is found. */
const OVERLAP = 200;

const SCHEMA = `
  CREATE TABLE source (journal_id TEXT NOT NULL, version INTEGER NOT NULL) STRICT;
  CREATE TABLE progress (
    session_id TEXT PRIMARY KEY, seq INTEGER NOT NULL, last_anchor TEXT, last_text TEXT, rested_at INTEGER
  ) STRICT;
  CREATE TABLE passages (
    id INTEGER PRIMARY KEY, session_id TEXT NOT NULL, seq INTEGER NOT NULL, anchor TEXT NOT NULL, text TEXT NOT NULL
  ) STRICT;
  CREATE INDEX passages_by_session ON passages (session_id);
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
    this.#database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON');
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

  add(sessionId: string, slice: Slice): void {
    const database = this.#database;
    let { last_anchor: lastAnchor, last_text: lastText } = this.progress(sessionId);
    database.transaction(() => {
      for (const entry of new Transcript(slice.events, Number.POSITIVE_INFINITY).entries) {
        // SQLite would end the text at a NUL.
        const [anchor, own] = [anchorOf(entry), searchableText(entry).replaceAll('\0', ' ')];
        if (anchor === undefined || !own) continue;
        const text = anchor === lastAnchor && (isTextChunk(entry) || 'append' in entry) ? lastText + own : own;
        database.run('INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)', sessionId, slice.after, anchor, text);
        database.run('INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), ?)', tokenized(text));
        [lastAnchor, lastText] = [anchor, text.slice(-OVERLAP)];
      }
      database.run('REPLACE INTO progress VALUES (?, ?, ?, ?, NULL)', sessionId, endOf(slice), lastAnchor, lastText);
    });
  }

  remove(sessionId: string): void {
    const database = this.#database;
    database.transaction(() => {
      database.run('DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE session_id = ?)', sessionId);
      for (const table of ['passages', 'progress'])
        database.run(`DELETE FROM ${table} WHERE session_id = ?`, sessionId);
    });
  }

  /** Offers matching passages, the latest first, until `take` says that it has enough. */
  match(expression: string, sessionId: string | undefined, take: (passage: Passage) => boolean): void {
    const sql = `
      SELECT id, session_id, seq, anchor FROM words CROSS JOIN passages ON id = words.rowid
      WHERE words MATCH ?1 AND (?2 IS NULL OR session_id = ?2) ORDER BY words.rowid DESC`;
    this.#database.until(take, sql, expression, sessionId ?? null);
  }

  text(passageId: number): string {
    return this.#database.get<{ text: string }>('SELECT text FROM passages WHERE id = ?', passageId)?.text ?? '';
  }

  close(): void {
    this.#database.close();
  }
}
