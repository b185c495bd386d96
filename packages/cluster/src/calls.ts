// Calls from a gateway to a worker, and their replies, of any size, over core NATS.
import { randomUUID } from 'node:crypto';
import { ErrorCode, messageOf } from '@acphub/protocol';
import { type Call, type Reply, Undelivered, type WorkerEntry } from '@acphub/workers';
import { headers, type Msg, type NatsConnection, RequestError } from '@nats-io/transport-node';

/** Room for headers, which count towards NATS's payload limit. */
const HEADROOM = 1024;
const ABANDONED_MS = 60_000;
/** A call that takes longer is asked for again, so this is only how soon a lost reply is noticed. */
const REPLY_MS = 10_000;

/** The subject names the process, so that one which has lost the worker's name to another gets no more calls. */
const subjectOf = ({ name, process }: WorkerEntry) => `acphub.workers.${name}.${process}`;

const pieceBytesOf = ({ info }: NatsConnection) => (info?.max_payload ?? 2 ** 20) - HEADROOM;

export async function callWorker(connection: NatsConnection, worker: WorkerEntry, call: Call): Promise<Reply> {
  const bytes = Buffer.from(JSON.stringify(call));
  const pieceBytes = pieceBytesOf(connection);
  const header = headers();
  header.set('Acphub-Call', randomUUID());
  header.set('Acphub-Bytes', String(bytes.length));
  const pieces: Uint8Array[] = [];
  try {
    let at = 0;
    for (; bytes.length - at > pieceBytes; at += pieceBytes) {
      connection.publish(subjectOf(worker), bytes.subarray(at, at + pieceBytes), { headers: header });
    }
    // A worker may answer each request only once, so the rest of a long reply is asked for.
    for (let last = bytes.subarray(at); ; last = Buffer.alloc(0)) {
      const piece = await connection.request(subjectOf(worker), last, { headers: header, timeout: REPLY_MS });
      pieces.push(piece.data);
      if (!piece.headers?.has('Acphub-More')) return JSON.parse(Buffer.concat(pieces).toString());
      header.set('Acphub-More', 'yes');
    }
  } catch (error) {
    const isUnheard = error instanceof RequestError && error.isNoResponders() && pieces.length === 0;
    throw isUnheard ? new Undelivered(ErrorCode.unavailable, messageOf(error)) : error;
  }
}

export function answerCalls(connection: NatsConnection, worker: WorkerEntry, answer: (call: Call) => Promise<Reply>) {
  const unfinished = new Map<string, Uint8Array[]>();
  const unsent = new Map<string, Buffer>();

  function respond(request: Msg, id: string, reply: Buffer = Buffer.alloc(0)) {
    const size = pieceBytesOf(connection);
    const header = headers();
    if (reply.length > size) {
      header.set('Acphub-More', 'yes');
      if (!unsent.has(id)) setTimeout(() => unsent.delete(id), ABANDONED_MS).unref();
      unsent.set(id, reply.subarray(size));
    } else unsent.delete(id);
    request.respond(reply.subarray(0, size), { headers: header });
  }

  /** If a piece was lost on the way, the gateway sends all of them again. */
  async function answerWhole(pieces: Uint8Array[], length: number): Promise<Reply> {
    const bytes = Buffer.concat(pieces);
    return bytes.length === length ? answer(JSON.parse(bytes.toString())) : { notBegun: true };
  }

  connection.subscribe(subjectOf(worker), {
    callback(error, message) {
      const id = message?.headers?.get('Acphub-Call');
      if (error || !id) return;
      if (message.headers?.has('Acphub-More')) return respond(message, id, unsent.get(id));
      const pieces = [...(unfinished.get(id) ?? []), message.data];
      if (!message.reply) {
        unfinished.set(id, pieces);
        if (pieces.length === 1) setTimeout(() => unfinished.delete(id), ABANDONED_MS).unref();
        return;
      }
      unfinished.delete(id);
      answerWhole(pieces, Number(message.headers?.get('Acphub-Bytes')))
        .then((reply) => respond(message, id, Buffer.from(JSON.stringify(reply))))
        .catch(() => {});
    },
  });
}
