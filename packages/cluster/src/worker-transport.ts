import { ErrorCode, HubError } from '@acphub/protocol';
import { type GatewayTransport, Undelivered, type WorkerTransport } from '@acphub/workers';
import { answerCalls, callWorker } from './calls.ts';
import type { Cluster } from './cluster.ts';
import { isToken, withStartRetries } from './nats-connection.ts';

export function gatewayTransport({ connection, connected, members, directory }: Cluster): GatewayTransport {
  function assertConnected() {
    if (connected()) return;
    throw new Undelivered(
      ErrorCode.unavailable,
      'NATS is away, so no worker can be reached. Try again once it is back.',
    );
  }
  return {
    workers() {
      assertConnected();
      return members.others.flatMap(({ worker }) => worker ?? []);
    },
    async call(worker, name, args, timeoutMs) {
      if (!isToken(worker))
        throw new HubError(ErrorCode.notFound, `There is no worker "${worker}". See \`acphub workers\`.`);
      assertConnected();
      return callWorker(connection, worker, name, args, timeoutMs);
    },
    refresh: (sessionId) => directory.refresh(sessionId),
  };
}

export const workerTransport = ({ connection, members }: Cluster): WorkerTransport => ({
  join: (describe) => withStartRetries(() => members.join(async () => ({ worker: await describe() }))),
  announce: () => members.announce(),
  answer: (...args) => answerCalls(connection, ...args),
});
