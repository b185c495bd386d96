export { FleetHost } from './fleet-host.ts';
export { type HubAddress, HubLink } from './link/hub-link.ts';
export { LinkServer } from './link/link-server.ts';
export { hashSecret, newSecret } from './link/wire.ts';
export { serveWorker, type WorkerHost, type WorkerOptions } from './served-host.ts';
export * from './transport.ts';
