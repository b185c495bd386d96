import { ErrorCode } from '@acphub/protocol';
import { type GatewayTransport, Undelivered, type WorkerTransport } from '@acphub/workers';
import { answerCalls, callWorker } from './calls.ts';
import type { Cluster } from './cluster.ts';
import { withStartRetries } from './nats-connection.ts';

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
      return members.others.flatMap(({ worker }) => (worker ? { ...worker, state: 'ready' } : []));
    },
    async send(worker, call) {
      assertConnected();
      return callWorker(connection, worker, call);
    },
    refresh: (sessionId) => directory.refresh(sessionId),
    onArrival(listener) {
      members.arrivalListeners.add(listener);
    },
  };
}

export const workerTransport = ({ connection, members }: Cluster): WorkerTransport => ({
  async join(describe, answer) {
    answerCalls(connection, await describe(), answer);
    await withStartRetries(() =>
      members.join(async () => ({ worker: { ...(await describe()), heardAt: Date.now() } })),
    );
  },
  announce: () => members.announce(),
});
