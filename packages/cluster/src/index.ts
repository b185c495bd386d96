export { type Cluster, joinCluster } from './cluster.ts';
export type { NatsOptions } from './nats-connection.ts';
export { assertNatsListens } from './nats-connection.ts';
export { gatewayTransport, workerTransport } from './worker-transport.ts';
