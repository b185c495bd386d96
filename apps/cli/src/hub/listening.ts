import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { type AddressInfo, createServer, isIPv4, type Server } from 'node:net';
import { networkInterfaces } from 'node:os';
import type { GatewayOptions } from '@acphub/gateway';
import type { KeptSockets } from '@acphub/keeper';
import type { HubAddress } from '../keeper/files.ts';

type Listen = GatewayOptions['listen'];

/** The keeper's names for the plain socket that a hub with TLS also has, and for the hub's main one. */
const LOCAL = 'local';
const nameOf = (host: string, port: number) => `${host} ${port}`;

const isTaken = (error: unknown) => (error as NodeJS.ErrnoException).code === 'EADDRINUSE';

function explain(error: unknown, { host, port }: Listen): unknown {
  const { code, syscall } = error as NodeJS.ErrnoException;
  if (isTaken(error))
    return new Error(
      `Port ${port} is taken by another program. Choose another with --port or "port" in config.json, or 0 for any.`,
    );
  return syscall
    ? new Error(`The hub cannot listen on ${host}:${port} (${code}). Choose another --host or --port.`)
    : error;
}

export async function tryListening(host: string, port: number): Promise<void> {
  const server = createServer().listen(port, host);
  await once(server, 'listening');
  await once(server.close(), 'close');
}

const covers = (bound: string, address: string) =>
  bound === address || bound === '::' || (bound === '0.0.0.0' && isIPv4(address));

/** The addresses of this machine that a socket on this host takes. */
async function addressesOf(host: string): Promise<string[]> {
  const { address: bound } = await lookup(host);
  const local = Object.values(networkInterfaces()).flatMap((each = []) => each.map(({ address }) => address));
  return bound === '0.0.0.0' || bound === '::' ? local.filter((address) => covers(bound, address)) : [bound];
}

/** Tries a new address while the hub before this one still runs at the old one. */
export async function assertCanListen(listen: Listen, anyPortWillDo: boolean, before: HubAddress): Promise<void> {
  const { host, port } = listen;
  try {
    if (anyPortWillDo || port !== before.port.actual) return await tryListening(host, anyPortWillDo ? 0 : port);
    // The running hub has this port, so it can be tried only on the addresses that the new host adds.
    await tryListening(host, 0);
    const { address: ours } = await lookup(before.port.host);
    for (const address of await addressesOf(host))
      if (!covers(ours, address))
        await tryListening(address, port).catch((error) => isTaken(error) && Promise.reject(error));
  } catch (error) {
    throw explain(error, listen);
  }
}

/**
 * Has the gateway listen on the sockets of the hub before this one, unless the address has changed, and gives the
 * keeper any new one. A port that was picked for that hub is kept.
 */
export function onKeptSockets(
  sockets: KeptSockets,
  listen: Listen,
  anyPortWillDo: boolean,
  before?: HubAddress,
): Listen {
  const { host, port: wanted } = listen;
  const mayPick = anyPortWillDo || wanted === 0;
  const port = mayPick && before?.port.wanted === wanted ? before.port.actual : wanted;

  async function bindAnew(server: Server) {
    const bindTo = (port: number) => once(server.listen(port, host), 'listening');
    const onOtherHosts = sockets.unused.filter((name) => name.endsWith(nameOf('', port)));
    await bindTo(port)
      .catch(async (error) => {
        if (!isTaken(error) || onOtherHosts.length === 0) throw error;
        // Our own socket is in the way, as one on 127.0.0.1 is of one on 0.0.0.0.
        await sockets.release(onOtherHosts);
        return bindTo(port);
      })
      .catch((error) => (mayPick && isTaken(error) ? bindTo(0) : Promise.reject(error)))
      .catch((error) => Promise.reject(explain(error, listen)));
    sockets.hold(nameOf(host, (server.address() as AddressInfo).port), server);
  }

  return {
    ...listen,
    async bind(server) {
      if (!(await sockets.resume(nameOf(host, port), server))) await bindAnew(server);
    },
    async bindLocal(server) {
      if (await sockets.resume(LOCAL, server)) return;
      await once(server.listen(0, '127.0.0.1'), 'listening');
      sockets.hold(LOCAL, server);
    },
  };
}
