// Requests from a gateway to a worker, and their replies, of any size, over core NATS.
import { randomUUID } from 'node:crypto';
import { ErrorCode, type Failure, failureOf, HubError, type InFlight, messageOf } from '@acphub/protocol';
import { Undelivered, type WorkerCalls } from '@acphub/workers';
import { headers, type Msg, type NatsConnection, RequestError } from '@nats-io/transport-node';

const HEADROOM = 1024;
const ABANDONED_MS = 60_000;

const subjectOf = (worker: string) => `acphub.workers.${worker}`;

const pieceBytesOf = ({ info }: NatsConnection) => (info?.max_payload ?? 2 ** 20) - HEADROOM;

export async function callWorker(
  connection: NatsConnection,
  worker: string,
  name: string,
  args: unknown[],
  timeout: number,
): Promise<unknown> {
  const bytes = Buffer.from(JSON.stringify({ name, args }));
  const pieceBytes = pieceBytesOf(connection);
  const header = headers();
  header.set('Acphub-Call', randomUUID());
  header.set('Acphub-Bytes', String(bytes.length));
  let reply: { result: unknown; error?: Failure };
  try {
    let at = 0;
    for (; bytes.length - at > pieceBytes; at += pieceBytes) {
      connection.publish(subjectOf(worker), bytes.subarray(at, at + pieceBytes), { headers: header });
    }
    const pieces: Uint8Array[] = [];
    // A worker may answer each request only once, so the rest of a long reply is asked for.
    for (let last = bytes.subarray(at); ; last = Buffer.alloc(0)) {
      const piece = await connection.request(subjectOf(worker), last, { headers: header, timeout });
      pieces.push(piece.data);
      if (!piece.headers?.has('Acphub-More')) break;
      header.set('Acphub-More', 'yes');
    }
    reply = JSON.parse(Buffer.concat(pieces).toString());
  } catch (error) {
    // NATS says at once if nobody is listening, which is surer than the last heartbeat.
    const Silence = error instanceof RequestError && error.isNoResponders() ? Undelivered : HubError;
    throw new Silence(
      ErrorCode.unavailable,
      `The worker ${worker} did not answer (${messageOf(error)}). Try again once \`acphub workers\` lists it.`,
    );
  }
  if (reply.error) throw HubError.from(reply.error);
  return reply.result;
}

export function answerCalls(connection: NatsConnection, worker: string, calls: WorkerCalls, underWay: InFlight) {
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

  async function answer(pieces: Uint8Array[], length: number) {
    const bytes = Buffer.concat(pieces);
    if (bytes.length !== length)
      throw new HubError(ErrorCode.unavailable, 'A part of the request was lost on the way. Send it again.');
    const { name, args } = JSON.parse(bytes.toString()) as { name: keyof WorkerCalls; args: unknown[] };
    if (!Object.hasOwn(calls, name))
      throw new HubError(ErrorCode.methodNotFound, `The worker ${worker} cannot "${name}". Upgrade it.`);
    return (calls[name] as (...args: unknown[]) => unknown)(...args);
  }

  const subscription = connection.subscribe(subjectOf(worker), {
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
      const answered = answer(pieces, Number(message.headers?.get('Acphub-Bytes')))
        .then(
          (result) => ({ result }),
          (failed) => ({ error: failureOf(failed) }),
        )
        .then((reply) => respond(message, id, Buffer.from(JSON.stringify(reply))))
        .catch(() => {});
      underWay.track(answered);
    },
  });
  return () => subscription.drain().catch(() => {});
}
