import { once } from 'node:events';
import { createServer } from 'node:net';
import { type Gateway, type GatewayOptions, startGateway } from '@acphub/gateway';
import type { HubAddress } from '../keeper/files.ts';

type Listen = GatewayOptions['listen'];

function explain(error: unknown, { host, port }: Listen): unknown {
  const { code, syscall } = error as NodeJS.ErrnoException;
  if (code === 'EADDRINUSE')
    return new Error(
      `Port ${port} is taken by another program. Choose another with --port or "port" in config.json, or 0 for any.`,
    );
  return syscall
    ? new Error(`The hub cannot listen on ${host}:${port} (${code}). Choose another --host or --port.`)
    : error;
}

/** Tries a new address while the hub before this one still runs at the old one. */
export async function assertCanListen(listen: Listen, anyPortWillDo: boolean, before: HubAddress): Promise<void> {
  const port = anyPortWillDo || listen.port === before.port.actual ? 0 : listen.port;
  const server = createServer().listen(port, listen.host);
  await once(server, 'listening').catch((error) => Promise.reject(explain(error, listen)));
  await once(server.close(), 'close');
}

/** A port that was picked for the hub before this one is kept. */
export async function listen(options: GatewayOptions, anyPortWillDo: boolean, before?: HubAddress): Promise<Gateway> {
  const wanted = options.listen.port;
  const mayPick = anyPortWillDo || wanted === 0;
  const port = mayPick && before?.port.wanted === wanted ? before.port.actual : wanted;
  const listenOn = (port: number) => startGateway({ ...options, listen: { ...options.listen, port } });
  return listenOn(port)
    .catch((error) => {
      if (!mayPick || error.code !== 'EADDRINUSE') throw error;
      if (before) options.log.warn({ port }, 'another program has taken the port, so open tabs and links lead to that');
      return listenOn(0);
    })
    .catch((error) => Promise.reject(explain(error, options.listen)));
}
