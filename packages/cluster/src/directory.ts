import { createHash } from 'node:crypto';
import {
  type Directory,
  type DirectoryChange,
  fitsQuery,
  type Invitation,
  KeyedQueue,
  type ListQuery,
  type PushSettings,
  type SessionSummary,
  sameJson,
  type Unsubscribe,
  type Watcher,
  withRetry,
} from '@acphub/protocol';
import type { KV } from '@nats-io/kv';
import type { BucketCache } from './bucket-cache.ts';
import type { Member, Members } from './members.ts';
import { NameLocks } from './name-locks.ts';
import { isOvertaken, isToken, overNats } from './nats-connection.ts';

/** Only a request that is still open is claimed again, and a session has fewer of those than this. */
const CLAIMS_KEPT = 512;
/** The key of the push settings. They are kept among the invitations, because workers cannot read that bucket. */
const PUSH = 'push';

export interface DirectoryParts {
  members: Members;
  sessions: BucketCache<SessionSummary>;
  /** By the hash of their tokens. A worker has no access to them, and gets a cache that is never started. */
  invitations: BucketCache<Invitation>;
  /** Unsettled sessions, sent notifications, and names that are being given. */
  marks: KV;
  /** Whose unsettled sessions these are. */
  name: string;
  mayWrite(): Promise<void>;
  /** A worker decides by a list what it may delete, often just after an outage, so its lists must not be behind. */
  listsCatchUp: boolean;
}

const newestFirst = (a: Pick<SessionSummary, 'updatedAt' | 'id'>, b: typeof a) =>
  b.updatedAt - a.updatedAt || (b.id > a.id ? 1 : b.id < a.id ? -1 : 0);

/** The directory in key-value buckets. Lists come from memory, so a gateway's can be a moment behind another process. */
export class NatsDirectory implements Directory {
  readonly #parts: DirectoryParts;
  readonly #watchers = new Set<(change: DirectoryChange) => void>();
  readonly #claiming = new KeyedQueue();
  readonly #names: NameLocks;
  readonly localPresence: Record<string, Watcher[]> = {};

  constructor(parts: DirectoryParts) {
    this.#parts = parts;
    this.#names = new NameLocks(parts.marks, parts.members, parts.name);
    parts.sessions.onChange = (id, summary) => {
      this.#announce(summary ? { type: 'session', summary: this.#asSeen(summary) } : { type: 'session_removed', id });
      if (!summary) this.#revokeWhere(({ sessionId }) => sessionId === id).catch(() => {});
    };
    parts.invitations.onChange = (_, now, before) =>
      !now && before && this.#announce({ type: 'invitation_revoked', id: before.id });
    parts.members.onChange = (now, before) => this.#noteMember(now, before);
  }

  put(summary: SessionSummary): Promise<void> {
    return overNats(() => this.#parts.mayWrite().then(() => this.#parts.sessions.put(summary.id, summary)));
  }

  async get(id: string): Promise<SessionSummary | undefined> {
    const { sessions } = this.#parts;
    const summary = sessions.values.get(id) ?? (isToken(id) ? await overNats(() => sessions.fetch(id)) : undefined);
    return summary && this.#asSeen(summary);
  }

  /** Reads a summary that another process has only just written. */
  async refresh(id: string): Promise<void> {
    await this.#parts.sessions.fetch(id).catch(() => {});
  }

  async list(query: ListQuery): Promise<SessionSummary[]> {
    if (this.#parts.listsCatchUp) await overNats(() => this.#parts.sessions.catchUp());
    return [...this.#parts.sessions.values.values()]
      .filter((summary) => fitsQuery(summary, query) && (!query.after || newestFirst(query.after, summary) < 0))
      .sort(newestFirst)
      .slice(0, query.limit)
      .map((summary) => this.#asSeen(summary));
  }

  remove(id: string): Promise<void> {
    const { sessions, marks, name } = this.#parts;
    return overNats(async () => {
      await sessions.remove(id);
      await this.#revokeWhere(({ sessionId }) => sessionId === id);
      for (const mark of ['notified', `unsettled.${name}`]) await marks.purge(`${id}.${mark}`);
    });
  }

  withName<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    return this.#names.hold(name, () => overNats(() => this.#parts.sessions.catchUp()).then(work));
  }

  async markUnsettled(id: string, unsettled: boolean): Promise<void> {
    const { marks, name } = this.#parts;
    const key = `${id}.unsettled.${name}`;
    await overNats(async () => {
      await this.#parts.mayWrite();
      await (unsettled ? marks.put(key, '') : marks.delete(key));
    });
  }

  unsettled(): Promise<string[]> {
    const { marks, name } = this.#parts;
    return overNats(async () => {
      const ids = [];
      for await (const key of await marks.keys(`*.unsettled.${name}`)) ids.push(key.slice(0, key.indexOf('.')));
      return ids;
    });
  }

  async setPresence(id: string, watchers: Watcher[]): Promise<void> {
    if (watchers.length > 0) this.localPresence[id] = watchers;
    else delete this.localPresence[id];
    this.#announce({ type: 'presence', id });
    await this.#parts.members.announce();
  }

  async presence(id: string): Promise<Watcher[]> {
    const everywhere = [this.localPresence, ...this.#parts.members.others.map(({ presence }) => presence)];
    return everywhere.flatMap((presence) => presence?.[id] ?? []);
  }

  invite(invitation: Invitation, tokenHash: string): Promise<void> {
    return overNats(() => this.#parts.invitations.put(tokenHash, invitation));
  }

  invitation(tokenHash: string): Promise<Invitation | undefined> {
    return overNats(() => this.#parts.invitations.fetch(tokenHash));
  }

  async invitations(): Promise<Invitation[]> {
    return [...this.#parts.invitations.values]
      .flatMap(([key, invitation]) => (key === PUSH ? [] : invitation))
      .sort((a, b) => a.createdAt - b.createdAt);
  }

  revoke(id: string): Promise<boolean> {
    return overNats(() => this.#revokeWhere((invitation) => invitation.id === id));
  }

  async push(): Promise<PushSettings> {
    return (this.#parts.invitations.values.get(PUSH) as PushSettings | undefined) ?? { devices: [] };
  }

  changePush(change: (settings: PushSettings) => PushSettings): Promise<PushSettings> {
    const { invitations } = this.#parts;
    const attempt = async () => {
      const entry = await invitations.bucket.get(PUSH);
      const changed = change(entry?.json<PushSettings>() ?? { devices: [] });
      await invitations.bucket.put(PUSH, JSON.stringify(changed), { previousSeq: entry?.revision ?? 0 });
      await invitations.fetch(PUSH);
      return changed;
    };
    return overNats(() => withRetry(attempt, { waitMs: 0, retries: isOvertaken }));
  }

  claimNotification(id: string, key: string): Promise<boolean> {
    const { marks } = this.#parts;
    const claim = createHash('sha256').update(key).digest('base64url').slice(0, 12);
    const attempt = async (): Promise<boolean> => {
      const entry = await marks.get(`${id}.notified`);
      const claims = entry?.operation === 'PUT' ? entry.json<string[]>() : [];
      if (claims.includes(claim)) return false;
      const json = JSON.stringify([...claims, claim].slice(-CLAIMS_KEPT));
      await marks.put(`${id}.notified`, json, { previousSeq: entry?.revision ?? 0 });
      return true;
    };
    return this.#claiming.run(id, () => overNats(() => withRetry(attempt, { waitMs: 0, retries: isOvertaken })));
  }

  watch(listener: (change: DirectoryChange) => void): Unsubscribe {
    this.#watchers.add(listener);
    return () => this.#watchers.delete(listener);
  }

  /** Marks the sessions of a lost worker as unreachable, since it cannot update their summaries itself. */
  #asSeen(summary: SessionSummary): SessionSummary {
    const lost =
      summary.worker !== undefined &&
      summary.worker !== this.#parts.name &&
      !this.#parts.members.worker(summary.worker);
    return lost ? { ...summary, status: 'unreachable' } : summary;
  }

  #noteMember(now: Member | undefined, before: Member | undefined): void {
    const worker = (now ?? before)?.worker?.name;
    if (worker && !(now && before)) {
      for (const summary of this.#parts.sessions.values.values()) {
        if (summary.worker === worker) this.#announce({ type: 'session', summary: this.#asSeen(summary) });
      }
    }
    for (const id of new Set([now, before].flatMap((member) => Object.keys(member?.presence ?? {})))) {
      if (!sameJson(now?.presence?.[id], before?.presence?.[id])) this.#announce({ type: 'presence', id });
    }
  }

  async #revokeWhere(unwanted: (invitation: Invitation) => boolean): Promise<boolean> {
    const { invitations } = this.#parts;
    const hashes = [...invitations.values].flatMap(([hash, invitation]) => (unwanted(invitation) ? hash : []));
    await Promise.all(hashes.map((hash) => invitations.remove(hash)));
    return hashes.length > 0;
  }

  #announce(change: DirectoryChange): void {
    for (const watcher of [...this.#watchers]) watcher(change);
  }
}
