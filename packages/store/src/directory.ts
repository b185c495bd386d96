import {
  type Directory,
  type DirectoryChange,
  type Invitation,
  KeyedQueue,
  type ListQuery,
  type PushSettings,
  type SessionSummary,
  type Unsubscribe,
  type Watcher,
} from '@acphub/protocol';
import type { Database } from './database.ts';
import { deleting, type Reserve } from './reserve.ts';

export class SqliteDirectory implements Directory {
  readonly #database: Database;
  readonly #reserve?: Reserve;
  readonly #names = new KeyedQueue();
  readonly #watchers = new Set<(change: DirectoryChange) => void>();
  /** Connections do not outlive the process, so neither does this. */
  readonly #presence = new Map<string, Watcher[]>();

  /** A worker that is away cannot say so itself. */
  isAway = (_worker: string) => false;

  constructor(database: Database, reserve?: Reserve) {
    this.#reserve = reserve;
    this.#database = database;
  }

  async put(summary: SessionSummary): Promise<void> {
    const { id, name, cwd, worktree, realProject, listed, updatedAt } = summary;
    const sql = `
      INSERT INTO sessions (id, name, cwd, project, listed, updated_at, summary) VALUES (?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (id) DO UPDATE
      SET name = excluded.name, cwd = excluded.cwd, project = excluded.project,
        listed = excluded.listed, updated_at = excluded.updated_at, summary = excluded.summary`;
    this.#database.run(
      sql,
      id,
      name,
      cwd,
      realProject ?? worktree?.project ?? null,
      Number(listed),
      updatedAt,
      JSON.stringify(summary),
    );
    this.#announce({ type: 'session', summary });
  }

  async get(id: string): Promise<SessionSummary | undefined> {
    return this.#summaries('SELECT summary AS json FROM sessions WHERE id = ?', id)[0];
  }

  async list({
    cwd,
    aliases = [],
    matching,
    unlisted,
    archived,
    moving,
    after,
    limit,
  }: ListQuery): Promise<SessionSummary[]> {
    const paths = '(SELECT value FROM json_each(?3))';
    const inFolder = `(cwd IN ${paths} OR project IN ${paths} OR (project IS NOT NULL AND summary ->> '$.worktree.project' IN ${paths}))`;
    const sql = `
      SELECT summary AS json FROM sessions
      WHERE ${unlisted ? '' : 'listed AND'} (updated_at, id) < (?1, ?2) AND ${cwd ? inFolder : '?3 IS NULL'}
        AND (?4 IS NULL OR name = ?4 OR substr(id, 1, length(?4)) = ?4)
        ${archived === undefined ? '' : `AND summary ->> 'archived' IS ${archived ? 'NOT ' : ''}NULL`}
        ${moving ? "AND summary ->> 'movingTo' IS NOT NULL" : ''}
      ORDER BY updated_at DESC, id DESC LIMIT ?5`;
    return this.#summaries(
      sql,
      after?.updatedAt ?? Number.MAX_SAFE_INTEGER,
      after?.id ?? '',
      cwd ? JSON.stringify([cwd, ...aliases]) : null,
      matching ?? null,
      limit,
    );
  }

  async remove(id: string): Promise<void> {
    const database = this.#database;
    const invitations = deleting(database, this.#reserve, () => {
      database.run('DELETE FROM sessions WHERE id = ?', id);
      database.run('DELETE FROM notifications WHERE session_id = ?', id);
      return database.all<{ id: string }>('DELETE FROM invitations WHERE session_id = ? RETURNING id', id);
    });
    this.#presence.delete(id);
    this.#announce({ type: 'session_removed', id });
    for (const invitation of invitations) this.#announce({ type: 'invitation_revoked', id: invitation.id });
  }

  withName<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    return this.#names.run(name, work);
  }

  async markUnsettled(id: string, unsettled: boolean): Promise<void> {
    this.#database.run('UPDATE sessions SET unsettled = ? WHERE id = ?', Number(unsettled), id);
  }

  async unsettled(): Promise<string[]> {
    return this.#database.all<{ id: string }>('SELECT id FROM sessions WHERE unsettled').map(({ id }) => id);
  }

  async setPresence(id: string, watchers: Watcher[]): Promise<void> {
    if (watchers.length > 0) this.#presence.set(id, watchers);
    else this.#presence.delete(id);
    this.#announce({ type: 'presence', id });
  }

  async presence(id: string): Promise<Watcher[]> {
    return this.#presence.get(id) ?? [];
  }

  async invite(invitation: Invitation, tokenHash: string): Promise<void> {
    const { id, sessionId = null } = invitation;
    this.#database.run(
      'INSERT INTO invitations VALUES (?, ?, ?, ?)',
      id,
      tokenHash,
      sessionId,
      JSON.stringify(invitation),
    );
  }

  async invitation(tokenHash: string): Promise<Invitation | undefined> {
    return this.#select<Invitation>('SELECT invitation AS json FROM invitations WHERE token_hash = ?', tokenHash)[0];
  }

  async invitations(): Promise<Invitation[]> {
    return this.#select('SELECT invitation AS json FROM invitations ORDER BY rowid');
  }

  async revoke(id: string): Promise<boolean> {
    const revoked = this.#database.run('DELETE FROM invitations WHERE id = ?', id) > 0;
    if (revoked) this.#announce({ type: 'invitation_revoked', id });
    return revoked;
  }

  async push(): Promise<PushSettings> {
    return this.#push();
  }

  async changePush(change: (settings: PushSettings) => PushSettings): Promise<PushSettings> {
    const changed = change(this.#push());
    this.#database.run("REPLACE INTO meta VALUES ('push', ?)", JSON.stringify(changed));
    return changed;
  }

  async claimNotification(id: string, key: string): Promise<boolean> {
    return this.#database.run('INSERT OR IGNORE INTO notifications VALUES (?, ?)', id, key) > 0;
  }

  watch(listener: (change: DirectoryChange) => void): Unsubscribe {
    this.#watchers.add(listener);
    return () => this.#watchers.delete(listener);
  }

  /** For when a worker has gone away or come back. */
  announceSessionsOf(worker: string): void {
    for (const summary of this.#summaries(
      "SELECT summary AS json FROM sessions WHERE summary ->> 'worker' = ?",
      worker,
    ))
      this.#announce({ type: 'session', summary });
  }

  #summaries(sql: string, ...values: (string | number | null)[]): SessionSummary[] {
    return this.#select<SessionSummary>(sql, ...values).map((summary) =>
      summary.worker && this.isAway(summary.worker) ? { ...summary, status: 'unreachable' } : summary,
    );
  }

  #push(): PushSettings {
    return this.#select<PushSettings>("SELECT value AS json FROM meta WHERE name = 'push'")[0] ?? { devices: [] };
  }

  #select<Value>(sql: string, ...values: (string | number | null)[]): Value[] {
    return this.#database.all<{ json: string }>(sql, ...values).map(({ json }) => JSON.parse(json));
  }

  #announce(change: DirectoryChange): void {
    for (const watcher of [...this.#watchers]) watcher(change);
  }
}
