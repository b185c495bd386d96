import { endOf, type Journal, readHistory, type Slice, type Unsubscribe } from '@acphub/protocol';
import type { NatsConnection } from '@nats-io/transport-node';
import { COMMITTED, type Records, toRecord } from './records.ts';

/** A lost message is noticed by the next one. This is for when there is no next one. */
const CHECK_MS = 2000;

interface Following {
  connection: NatsConnection;
  records: Records;
  journal: Journal;
  sessionId: string;
  after: number;
  listener(slice: Slice): void;
}

/**
 * Follows a session through the messages that the stream republishes once it has stored them. That needs no consumer on
 * the server, but such a message can be lost, so any gap is read from the stream.
 */
export function followSession({ connection, records, journal, sessionId, after, listener }: Following): Unsubscribe {
  let seq = after;
  /** The place in the stream of the last message that is known to have been delivered. */
  let streamSeq: number | undefined;
  let behind = false;
  let reading = false;
  let heard = false;
  let stopped = false;

  function deliver(slice: Slice) {
    if (stopped || slice.after !== seq) return;
    seq = endOf(slice);
    listener(slice);
  }

  async function catchUp() {
    behind = true;
    if (reading) return;
    reading = true;
    try {
      while (behind && !stopped) {
        behind = false;
        const last = await records.last(sessionId, 'events');
        for await (const slice of readHistory(journal, sessionId, seq, last?.seq ?? 0)) deliver(slice);
        streamSeq = last?.streamSeq ?? 0;
      }
    } catch {
      // NATS is away. The next check tries again.
      streamSeq = undefined;
    } finally {
      reading = false;
    }
  }

  const subscription = connection.subscribe(`${COMMITTED}.${sessionId}`, {
    callback(error, message) {
      if (error || !message.headers?.has('Acphub')) return;
      const record = toRecord(Number(message.headers.get('Nats-Sequence')), message.headers, message.data);
      heard = true;
      records.note(record.streamSeq);
      if (record.seq <= seq) return;
      if (reading || record.after !== seq || record.pieces) return void catchUp();
      streamSeq = record.streamSeq;
      deliver({ after: seq, events: message.json() });
    },
  });
  const checks = setInterval(async () => {
    const quiet = !heard && !reading;
    heard = false;
    if (quiet && (streamSeq === undefined || (await records.next(sessionId, 'events', streamSeq + 1).catch(() => {}))))
      await catchUp();
  }, CHECK_MS);
  void catchUp();

  return () => {
    stopped = true;
    clearInterval(checks);
    subscription.unsubscribe();
  };
}
