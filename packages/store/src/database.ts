import { closeSync, openSync } from 'node:fs';
import { ErrorCode, HubError, messageOf } from '@acphub/protocol';
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from '@photostructure/sqlite';
import { type Move, moveLog, startLogMover } from './log-mover.ts';
import { MIGRATIONS } from './schema.ts';

type Value = string | number | null;

const BUSY_MS = 1000;
/** SQLite would move its log at 1,000 pages, inside a commit. */
const LONG_LOG_PAGES = 400;

/** SQLite's primary result codes, and what a person can do about each. */
const REMEDIES = new Map([
  [5, 'Another program has it locked: close that program.'],
  [8, 'It is read-only: fix its permissions.'],
  [10, 'Check the disk, and that it has free space.'],
  [11, 'It is damaged: restore a backup, or move it aside to start empty.'],
  [13, 'The disk is full: free some space.'],
  [14, 'Check that its folder exists and can be written to.'],
  [26, 'It is not a database: restore a backup, or move it aside to start empty.'],
]);

export const resultCode = (error: unknown): number => ((error as { errcode?: number }).errcode ?? 0) & 0xff;

/** A connection that prepares each statement once, and whose errors name the file and the remedy. */
export class Database {
  readonly #path: string;
  readonly #connection: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();
  #move?: Move;

  constructor(path: string) {
    this.#path = path;
    // SQLite gives its log the same permissions.
    closeSync(openSync(path, 'a', 0o600));
    this.#connection = this.#explained(() => new DatabaseSync(path, { timeout: BUSY_MS }));
  }

  exec(sql: string): void {
    this.#explained(() => this.#connection.exec(sql));
  }

  /** Returns how many rows changed. */
  run(sql: string, ...values: Value[]): number {
    return this.#explained(() => Number(this.#prepare(sql).run(...values).changes));
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.#explained(() => this.#prepare(sql).get(...values));
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#explained(() => this.#prepare(sql).all(...values));
  }

  pragma(name: string): number {
    return this.get<Record<string, number>>(`PRAGMA ${name}`)?.[name] ?? 0;
  }

  /**
   * NORMAL survives any crash of the hub. A power cut can take back the last commits, but leaves the file whole, which
   * on macOS takes checkpoint_fullfsync: a plain fsync there lets the drive reorder writes.
   */
  useLog(): void {
    // auto_vacuum can be chosen only while the file is empty.
    if (this.pragma('page_count') === 0) this.exec('PRAGMA auto_vacuum = INCREMENTAL');
    this.exec(`
      PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA checkpoint_fullfsync = ON;
      PRAGMA secure_delete = FAST`);
  }

  /** The first rows, up to and including the one for which `enough` is true. */
  until<Row>(enough: (row: Row) => boolean, sql: string, ...values: Value[]): Row[] {
    return this.#explained(() => {
      const rows: Row[] = [];
      for (const row of this.#prepare(sql).iterate(...values)) {
        rows.push(row);
        if (enough(row)) break;
      }
      return rows;
    });
  }

  transaction<Result>(work: () => Result): Result {
    this.run('BEGIN IMMEDIATE');
    try {
      const result = work();
      this.run('COMMIT');
      return result;
    } finally {
      if (this.#connection.isTransaction) this.run('ROLLBACK');
    }
  }

  /**
   * To be called after a commit. Whoever writes a lot waits for the result before it writes more, since a log that is
   * added to without a pause is never moved whole, and so never reused.
   */
  moveLogIfLong(): Promise<void> | undefined {
    if (this.#move) return this.#move.finished;
    startLogMover();
    try {
      const { log, checkpointed } = this.#prepare('PRAGMA wal_checkpoint(NOOP)').get();
      return log - checkpointed >= LONG_LOG_PAGES ? this.#moveLog() : undefined;
    } catch {
      // The commit stands, whatever is wrong now. The next one will report it.
      return undefined;
    }
  }

  /** Like `emptyLogNow`, but the thread does the slow part. */
  async emptyLog(): Promise<void> {
    await this.#moveLog();
    this.emptyLogNow();
  }

  emptyLogNow(): void {
    this.#move?.wait();
    try {
      // With a timeout, this would wait for a backup that is reading.
      this.#connection.exec('PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)');
    } catch {
      // With no room for that, the log stays beside the file and nothing is lost.
    } finally {
      if (this.#connection.isOpen) this.#connection.exec(`PRAGMA busy_timeout = ${BUSY_MS}`);
    }
  }

  close(): void {
    this.#move?.wait();
    this.#connection.close();
  }

  #moveLog(): Promise<void> {
    if (this.#move) return this.#move.finished;
    const { finished, wait } = moveLog(this.#path);
    const forget = () => {
      this.#move = undefined;
    };
    this.#move = { finished: finished.then(forget), wait };
    return this.#move.finished;
  }

  #prepare(sql: string): StatementSyncInstance {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#connection.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  #explained<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      const remedy = REMEDIES.get(resultCode(error));
      if (!remedy) throw error;
      throw new HubError(ErrorCode.unavailable, `The database ${this.#path} failed (${messageOf(error)}). ${remedy}`);
    }
  }
}

export function openDatabase(path: string): Database {
  const database = new Database(path);
  try {
    const version = database.pragma('user_version');
    if (version > MIGRATIONS.length) {
      const formats = `format ${version}, and this acphub knows up to ${MIGRATIONS.length}`;
      throw new Error(`The database ${path} was written by a newer acphub: it has ${formats}. Upgrade acphub.`);
    }
    if (version === 0 && database.get('SELECT 1 FROM sqlite_schema')) {
      throw new Error(`${path} is another program's database. Move it aside, or set ACPHUB_HOME to another folder.`);
    }
    database.useLog();
    if (version < MIGRATIONS.length) {
      database.transaction(() =>
        database.exec(`${MIGRATIONS.slice(version).join('')} PRAGMA user_version = ${MIGRATIONS.length}`),
      );
    }
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}
