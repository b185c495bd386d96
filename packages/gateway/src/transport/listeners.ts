import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { AddressInfo } from 'node:net';

const REQUEST_MS = 10_000;
/** How long someone who has shown no token may take over a request. */
const TIMEOUTS = { headersTimeout: REQUEST_MS, requestTimeout: REQUEST_MS, connectionsCheckingInterval: 1000 };

export interface Listen {
  host: string;
  port: number;
  tls?: { cert: string; key: string };
  /** For a caller that has its own sockets: these make the main server listen, and the plain one that TLS adds. */
  bind?(server: Server): Promise<unknown>;
  bindLocal?(server: Server): Promise<unknown>;
}

export interface Listeners {
  servers: Server[];
  url: string;
  /** The port of `url`. */
  port: number;
  /** Plain HTTP on this machine. A certificate does not name the loopback address, so commands here use this. */
  localUrl: string;
}

const bindTo = (host: string, port: number) => (server: Server) => once(server.listen(port, host), 'listening');

async function listenOn(server: Server, bind: NonNullable<Listen['bind']>, scheme: string) {
  await bind(server);
  const { address, port: actual } = server.address() as AddressInfo;
  const reachable = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address;
  return { url: `${scheme}://${reachable.includes(':') ? `[${reachable}]` : reachable}:${actual}`, port: actual };
}

export async function openListeners(listen: Listen): Promise<Listeners> {
  const { host, port, tls, bind = bindTo(host, port), bindLocal = bindTo('127.0.0.1', 0) } = listen;
  const plain = createServer(TIMEOUTS);
  if (!tls) {
    const address = await listenOn(plain, bind, 'http');
    return { servers: [plain], ...address, localUrl: address.url };
  }
  const secure = createSecureServer({ ...tls, ...TIMEOUTS, handshakeTimeout: REQUEST_MS });
  const address = await listenOn(secure, bind, 'https');
  return { servers: [secure, plain], ...address, localUrl: (await listenOn(plain, bindLocal, 'http')).url };
}
