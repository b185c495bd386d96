export { type Cluster, joinCluster } from './cluster.ts';
export type { NatsOptions } from './connection.ts';
export { RemoteHost } from './remote-host.ts';
export { serveWorker, type WorkerHost, type WorkerOptions } from './worker.ts';
