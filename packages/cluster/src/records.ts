import { ErrorCode, HubError } from '@acphub/protocol';
import type { JetStreamClient, JetStreamManager, JetStreamPublishOptions } from '@nats-io/jetstream';
import { headers, type MsgHdrs, type NatsConnection } from '@nats-io/transport-node';

export const STREAM = 'acphub-journal';
export const JOURNAL = 'acphub.journal';
/** The stream repeats each message of events here once it is stored. */
export const COMMITTED = 'acphub.committed';

/** Room for headers, which count towards NATS's payload limit. */
const HEADROOM = 16 * 1024;
/** More messages than this are worth the cost of a consumer. */
const FEW = 8;
const PURGES_AT_ONCE = 16;

/** What a message says of itself. On a subject, `seq`, `ordinal` and `offset` only grow. */
export interface Label {
  /** The session's position before and after the commit that the message belongs to. */
  after: number;
  seq: number;
  commit?: string;
  /** How many messages and bytes of events the session has, this one included. */
  ordinal: number;
  offset: number;
  /** For a body that is too large: where its pieces are in the stream. */
  pieces?: number[];
}

export interface StoredRecord extends Label {
  streamSeq: number;
  data: Uint8Array;
}

export const toRecord = (streamSeq: number, header: MsgHdrs | undefined, data: Uint8Array): StoredRecord => ({
  ...JSON.parse(header?.get('Acphub') || '{}'),
  streamSeq,
  data,
});

/** Labelled texts of any size on the subjects of one stream. */
export class Records {
  readonly #client: JetStreamClient;
  readonly #manager: JetStreamManager;
  readonly #pieceBytes: number;
  /** The furthest place in the stream that this process knows to have been stored. */
  highest = 0;

  constructor(connection: NatsConnection, manager: JetStreamManager) {
    this.#client = manager.jetstream();
    this.#manager = manager;
    this.#pieceBytes = (connection.info?.max_payload ?? 2 ** 20) - HEADROOM;
  }

  /** Pieces go first, and count for nothing until the message that names them is stored. */
  async write(
    sessionId: string,
    kind: string,
    label: Label,
    text: string,
    options?: Partial<JetStreamPublishOptions>,
  ): Promise<number> {
    const bytes = Buffer.from(text);
    const pieces: number[] = [];
    for (let at = 0; bytes.length > this.#pieceBytes && at < bytes.length; at += this.#pieceBytes) {
      pieces.push(
        (await this.#client.publish(`${JOURNAL}.${sessionId}.pieces`, bytes.subarray(at, at + this.#pieceBytes))).seq,
      );
    }
    const header = headers();
    header.set('Acphub', JSON.stringify({ ...label, pieces: pieces.length > 0 ? pieces : undefined }));
    const body = pieces.length > 0 ? undefined : bytes;
    const { seq } = await this.#client.publish(`${JOURNAL}.${sessionId}.${kind}`, body, {
      ...options,
      headers: header,
    });
    this.note(seq);
    return seq;
  }

  note(streamSeq: number): void {
    this.highest = Math.max(this.highest, streamSeq);
  }

  async text({ data, pieces }: StoredRecord): Promise<string> {
    if (!pieces) return Buffer.from(data.buffer, data.byteOffset, data.length).toString();
    const parts: Uint8Array[] = [];
    for (const seq of pieces) {
      const piece = await this.#manager.streams.getMessage(STREAM, { seq });
      if (!piece) throw new HubError(ErrorCode.notFound, 'The session was deleted.');
      parts.push(piece.data);
    }
    return Buffer.concat(parts).toString();
  }

  last(sessionId: string, kind: string): Promise<StoredRecord | undefined> {
    return this.#get({ last_by_subj: `${JOURNAL}.${sessionId}.${kind}` });
  }

  /** The first at or after this place in the stream. */
  next(sessionId: string, kind: string, streamSeq: number): Promise<StoredRecord | undefined> {
    return this.#get({ seq: streamSeq, next_by_subj: `${JOURNAL}.${sessionId}.${kind}` });
  }

  /** By bisection: the first record that passes a test which `last` passes, and the one before it. */
  async find(sessionId: string, kind: string, last: StoredRecord, passes: (record: StoredRecord) => boolean) {
    let [low, high, found] = [1, last.streamSeq, last];
    let before: StoredRecord | undefined;
    for (let probe = low; low < high; probe = Math.floor((low + high) / 2)) {
      const record = await this.next(sessionId, kind, probe);
      if (!record) break;
      if (passes(record)) [high, found] = [probe, record];
      else [low, before] = [record.streamSeq + 1, record];
    }
    return { found, before };
  }

  /** The `count` messages of events that follow this place in the stream. */
  async following(sessionId: string, streamSeq: number, count: number): Promise<StoredRecord[]> {
    const records: StoredRecord[] = [];
    if (count <= FEW) {
      while (records.length < count) {
        const record = await this.next(sessionId, 'events', (records.at(-1)?.streamSeq ?? streamSeq) + 1);
        if (!record) break;
        records.push(record);
      }
      return records;
    }
    const consumer = await this.#client.consumers.get(STREAM, {
      filter_subjects: `${JOURNAL}.${sessionId}.events`,
      opt_start_seq: streamSeq + 1,
      inactive_threshold: 10_000,
    });
    for await (const { seq, headers, data } of await consumer.fetch({ max_messages: count, expires: 5000 })) {
      records.push(toRecord(seq, headers, data));
    }
    consumer.delete().catch(() => {});
    return records;
  }

  /**
   * Not with the stream's own purge: when NATS 2.9 replays one after a crash it forgets the filter, and every session
   * loses its history. A rollup replaces just its own subject with one empty message, which is then deleted.
   */
  async purge(sessionId: string): Promise<void> {
    const { streams } = this.#manager;
    const { state } = await streams.info(STREAM, { subjects_filter: `${JOURNAL}.${sessionId}.>` });
    const subjects = Object.keys(state.subjects ?? {});
    const purgeRest = async () => {
      for (let subject = subjects.pop(); subject; subject = subjects.pop()) {
        const header = headers();
        header.set('Nats-Rollup', 'sub');
        const { seq } = await this.#client.publish(subject, undefined, { headers: header });
        await streams.deleteMessage(STREAM, seq, false);
      }
    };
    await Promise.all(Array.from({ length: PURGES_AT_ONCE }, purgeRest));
  }

  // From the leader: a direct get may be answered by a replica that is behind.
  async #get(
    query: { last_by_subj: string } | { seq: number; next_by_subj: string },
  ): Promise<StoredRecord | undefined> {
    const message = await this.#manager.streams.getMessage(STREAM, query);
    this.note(message?.seq ?? 0);
    return message?.header.has('Acphub') ? toRecord(message.seq, message.header, message.data) : undefined;
  }
}
