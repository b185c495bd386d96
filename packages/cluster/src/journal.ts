import { randomUUID } from 'node:crypto';
import {
  type Checkpoint,
  type Commit,
  ErrorCode,
  HubError,
  type Journal,
  type SessionEvent,
  type Slice,
  trimSlice,
  type Unsubscribe,
} from '@acphub/protocol';
import type { NatsConnection } from '@nats-io/transport-node';
import { followSession } from './follower.ts';
import { isOvertaken, overNats } from './nats-connection.ts';
import type { Label, Records, StoredRecord } from './records.ts';

const REMEMBERED = 10_000;
const MAX_MESSAGES_PER_READ = 4096;

type Place = Pick<StoredRecord, 'streamSeq' | 'seq' | 'ordinal' | 'offset' | 'commit'>;
const START: Place = { streamSeq: 0, seq: 0, ordinal: 0, offset: 0 };

const placeOf = ({ streamSeq, seq, ordinal, offset, commit }: Place): Place => ({
  streamSeq,
  seq,
  ordinal,
  offset,
  commit,
});
const attachmentKind = (name: string) => `attachments.${Buffer.from(name).toString('base64url')}`;

/**
 * One subject of events per session, and one message per commit. JetStream has no transactions, so the rest of a
 * commit hangs on that message: attachments go before it and count only if it follows, and a checkpoint goes after it.
 */
export class NatsJournal implements Journal {
  readonly id: string;
  readonly #connection: NatsConnection;
  readonly #records: Records;
  readonly #mayWrite: () => Promise<void>;
  /** Where recent writes and reads ended, so that the next one needs no search. */
  readonly #places = new Map<string, Place>();
  /** A commit that timed out may have been stored, so it keeps its id when it is tried again. */
  readonly #commitIds = new WeakMap<Commit, string>();

  constructor(id: string, connection: NatsConnection, records: Records, mayWrite: () => Promise<void>) {
    this.#mayWrite = mayWrite;
    this.id = id;
    this.#connection = connection;
    this.#records = records;
  }

  append(sessionId: string, commit: Commit, expectedSeq: number): Promise<number> {
    return overNats(async () => {
      await this.#mayWrite();
      const records = this.#records;
      const { events, attachments = [], checkpoint } = commit;
      const id = this.#commitIds.get(commit) ?? randomUUID();
      this.#commitIds.set(commit, id);
      const json = JSON.stringify(events);
      const size = Buffer.byteLength(json);
      const conflict = () =>
        new HubError(ErrorCode.conflict, `Another writer has taken the session past ${expectedSeq}`);

      const head =
        this.#places.get(`${sessionId} ${expectedSeq}`) ?? (await records.last(sessionId, 'events')) ?? START;
      if (head.commit === id) return size;
      if (head.seq !== expectedSeq) throw conflict();
      const label: Label = {
        after: expectedSeq,
        seq: expectedSeq + events.length,
        commit: events.length > 0 ? id : undefined,
        ordinal: head.ordinal + 1,
        offset: head.offset + size,
      };
      await Promise.all(
        [...attachments].map(([name, text]) => records.write(sessionId, attachmentKind(name), label, text)),
      );
      if (events.length === 0) return 0;

      try {
        const streamSeq = await records.write(sessionId, 'events', label, json, {
          msgID: id,
          expect: { lastSubjectSequence: head.streamSeq },
        });
        this.#places.delete(`${sessionId} ${expectedSeq}`);
        this.#remember(sessionId, { ...label, streamSeq });
      } catch (error) {
        if (!isOvertaken(error)) throw error;
        const last = await records.last(sessionId, 'events');
        // The write that is in the way is still in flight, and may be this commit's own first try.
        if ((last?.streamSeq ?? 0) === head.streamSeq) throw error;
        if (last?.commit !== id) throw conflict();
      }
      const state = checkpoint ? JSON.stringify(checkpoint) : '';
      // A checkpoint that is lost only makes the state slower to find.
      if (state) await records.write(sessionId, 'checkpoints', label, state).catch(() => {});
      return size + Buffer.byteLength(state);
    });
  }

  read(sessionId: string, after: number, bytes: number): Promise<Slice> {
    return overNats(async () => {
      const last = await this.#records.last(sessionId, 'events');
      if (!last || last.seq <= after) return { after, events: [] };
      if (last.after <= after) return trimSlice(await this.#slice([last]), after);

      const from =
        this.#places.get(`${sessionId} ${after}`) ??
        (await this.#records.find(sessionId, 'events', last, ({ seq }) => seq > after)).before ??
        START;
      const left = last.ordinal - from.ordinal;
      const fitting = Math.ceil((bytes * left) / (last.offset - from.offset));
      const records = await this.#records.following(
        sessionId,
        from.streamSeq,
        Math.min(left, fitting, MAX_MESSAGES_PER_READ),
      );
      const enough = records.findIndex(({ offset }) => offset - from.offset >= bytes);
      const kept = enough === -1 ? records : records.slice(0, enough + 1);
      if (kept[0]?.after !== from.seq) throw new Error('the stream did not deliver');
      this.#remember(sessionId, kept.at(-1) ?? from);
      return trimSlice(await this.#slice(kept), after);
    });
  }

  readBack(sessionId: string, through: number, bytes: number): Promise<Slice> {
    return overNats(async () => {
      const records = this.#records;
      const last = through > 0 && (await records.last(sessionId, 'events'));
      if (!last) return { after: 0, events: [] };
      const end =
        last.after < through
          ? last
          : (await records.find(sessionId, 'events', last, ({ seq }) => seq >= through)).found;
      if (end.data.length >= bytes || end.ordinal === 1) return trimSlice(await this.#slice([end]), 0, through);
      const { before = START } = await records.find(
        sessionId,
        'events',
        end,
        ({ offset }) => offset > end.offset - bytes,
      );
      const page = await records.following(sessionId, before.streamSeq, end.ordinal - before.ordinal);
      if (page.at(-1)?.seq !== end.seq) throw new Error('the stream did not deliver');
      return trimSlice(await this.#slice(page), 0, through);
    });
  }

  follow(sessionId: string, after: number, listener: (slice: Slice) => void): Unsubscribe {
    return followSession({
      connection: this.#connection,
      records: this.#records,
      journal: this,
      sessionId,
      after,
      listener,
    });
  }

  checkpoint(sessionId: string, atOrBefore: number): Promise<Checkpoint | undefined> {
    return overNats(async () => {
      const records = this.#records;
      let record = atOrBefore > 0 ? await records.last(sessionId, 'checkpoints') : undefined;
      if (record && record.seq > atOrBefore)
        record = (await records.find(sessionId, 'checkpoints', record, ({ seq }) => seq > atOrBefore)).before;
      return record && { seq: record.seq, state: JSON.parse(await records.text(record)) };
    });
  }

  attachment(sessionId: string, name: string): Promise<string | undefined> {
    return overNats(async () => {
      const records = this.#records;
      const kind = attachmentKind(name);
      let record = await records.last(sessionId, kind);
      while (record && !(await this.#wasCommitted(sessionId, record))) {
        const failed = record;
        record = (await records.find(sessionId, kind, failed, ({ streamSeq }) => streamSeq >= failed.streamSeq)).before;
      }
      return record && records.text(record);
    });
  }

  async remove(sessionId: string): Promise<void> {
    await overNats(() => this.#records.purge(sessionId));
    for (const key of this.#places.keys()) if (key.startsWith(`${sessionId} `)) this.#places.delete(key);
  }

  async #wasCommitted(sessionId: string, { commit, seq }: Label): Promise<boolean> {
    if (commit === undefined) return true;
    const last = await this.#records.last(sessionId, 'events');
    if (!last || last.seq < seq) return false;
    return (
      last.commit === commit ||
      (await this.#records.find(sessionId, 'events', last, (label) => label.seq >= seq)).found.commit === commit
    );
  }

  async #slice(records: StoredRecord[]): Promise<Slice> {
    const events: SessionEvent[] = [];
    const after = records[0]?.after ?? 0;
    for (const record of records) {
      if (record.after !== after + events.length) throw new Error('the stream skipped a message');
      for (const event of JSON.parse(await this.#records.text(record))) events.push(event);
    }
    return { after, events };
  }

  #remember(sessionId: string, place: Place): void {
    this.#places.set(`${sessionId} ${place.seq}`, placeOf(place));
    if (this.#places.size > REMEMBERED) this.#places.delete(this.#places.keys().next().value ?? '');
  }
}
