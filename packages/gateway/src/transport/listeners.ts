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
}

export interface Listeners {
  servers: Server[];
  url: string;
  /** The port of `url`. */
  port: number;
  /** Plain HTTP on this machine. A certificate does not name the loopback address, so commands here use this. */
  localUrl: string;
}

async function listenOn(server: Server, host: string, port: number, scheme: string) {
  await once(server.listen(port, host), 'listening');
  const { address, port: actual } = server.address() as AddressInfo;
  const reachable = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address;
  return { url: `${scheme}://${reachable.includes(':') ? `[${reachable}]` : reachable}:${actual}`, port: actual };
}

export async function openListeners({ host, port, tls }: Listen): Promise<Listeners> {
  const plain = createServer(TIMEOUTS);
  if (!tls) {
    const address = await listenOn(plain, host, port, 'http');
    return { servers: [plain], ...address, localUrl: address.url };
  }
  const secure = createSecureServer({ ...tls, ...TIMEOUTS, handshakeTimeout: REQUEST_MS });
  const address = await listenOn(secure, host, port, 'https');
  return { servers: [secure, plain], ...address, localUrl: (await listenOn(plain, '127.0.0.1', 0, 'http')).url };
}
