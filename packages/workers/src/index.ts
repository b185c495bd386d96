export { RemoteHost } from './remote-host.ts';
export { serveWorker, type WorkerHost, type WorkerOptions } from './served-host.ts';
export * from './transport.ts';
