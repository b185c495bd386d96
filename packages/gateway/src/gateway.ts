import { once } from 'node:events';
import { type IncomingMessage, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { setImmediate as nextTick } from 'node:timers/promises';
import { CLOSE_UNAUTHORIZED, SUBPROTOCOL } from '@acphub/protocol';
import { WebSocketServer } from 'ws';
import { foreignness, identify, type Owner, tokenIn } from './access.ts';
import { Connection } from './connection.ts';
import { Feeds } from './feed.ts';
import { httpListener } from './http.ts';
import { type Listen, openListeners } from './listeners.ts';
import { createDispatcher } from './methods/dispatch.ts';
import { createMetrics } from './metrics.ts';
import { startNotifier, type Webhook } from './notifier.ts';
import { Presence } from './presence.ts';
import type { Services } from './services.ts';

const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
const HEARTBEAT_MS = 15_000;
const CLOSE_GOING_AWAY = 1001;
const CLOSE_GRACE_MS = 500;

const BAD_TOKEN = 'The token is missing, wrong, expired or revoked. The owner gets theirs from `acphub token`.';

export interface GatewayOptions extends Omit<Services, 'feeds' | 'url'> {
  listen: Listen;
  dashboard?: string;
  healthy?(): boolean;
  /** The address that people use, when it is not the one that the hub listens on. */
  publicUrl?: string;
  owner: Owner;
  webhook(): Webhook | undefined;
  heartbeatMs?: number;
}

export interface Gateway {
  url: string;
  localUrl: string;
  /** `last` runs once nothing more is accepted, just before the clients are told. */
  close(last?: () => Promise<void> | void): Promise<void>;
}

export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const {
    listen,
    dashboard,
    healthy = () => true,
    publicUrl,
    owner,
    webhook,
    heartbeatMs = HEARTBEAT_MS,
    ...edges
  } = options;
  const { journal, directory, log } = edges;
  const { servers, url, localUrl } = await openListeners(listen);
  const services: Services = { ...edges, feeds: new Feeds(journal), url: publicUrl ?? url };
  const presence = new Presence(directory, log);
  const connections = new Set<Connection>();
  const webSockets = new WebSocketServer({
    noServer: true,
    maxPayload: MAX_MESSAGE_BYTES,
    handleProtocols: (offered) => offered.has(SUBPROTOCOL) && SUBPROTOCOL,
  });

  function screen({ headers, socket }: IncomingMessage): string | undefined {
    const reason = foreignness(headers, new URL(services.url), listen.host);
    if (reason)
      log.warn({ from: socket.remoteAddress, host: headers.host, origin: headers.origin }, 'refused a foreign request');
    return reason;
  }

  async function upgrade(request: IncomingMessage, socket: Duplex, head: Buffer) {
    const refuse = (status: number, reason: string) =>
      socket.end(
        `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\ncontent-type: text/plain\r\n\r\n${reason}\n`,
        () => socket.destroy(),
      );
    const foreign = screen(request);
    if (foreign) return refuse(403, foreign);
    const { pathname, searchParams } = new URL(request.url ?? '', url);
    if (pathname !== '/acp') return refuse(404, 'ACP is served at /acp.');

    const person = await identify(tokenIn(request.headers), owner, directory);
    if (!person) log.warn({ from: request.socket.remoteAddress }, 'refused a connection without a valid token');
    // A page cannot see why its handshake failed, but it can see a close code.
    if (!person && !request.headers['sec-websocket-protocol']?.split(/\s*,\s*/).includes(SUBPROTOCOL))
      return refuse(401, BAD_TOKEN);

    webSockets.handleUpgrade(request, socket, head, (webSocket) => {
      if (!person) return webSocket.on('error', () => {}).close(CLOSE_UNAUTHORIZED, BAD_TOKEN);
      const defaultAgent = searchParams.get('agent') || undefined;
      const connection = new Connection({
        webSocket,
        socket,
        person,
        services,
        presence,
        defaultAgent,
        dispatch: createDispatcher(),
      });
      connections.add(connection);
      connection.onGone(() => connections.delete(connection));
    });
  }

  const onRequest = httpListener({
    screen,
    dashboard,
    healthy,
    metrics: createMetrics(services, () => connections.size),
    identify: ({ headers }) => identify(tokenIn(headers), owner, directory),
  });
  for (const server of servers) {
    server.on('request', onRequest).on('upgrade', (request, socket, head) => {
      socket.on('error', () => {});
      upgrade(request, socket, head).catch((err) => {
        log.warn({ err }, 'could not accept a connection');
        socket.destroy();
      });
    });
  }

  const unwatch = directory.watch((change) => {
    if (change.type === 'session_removed') for (const connection of connections) connection.sessionRemoved(change.id);
    if (change.type !== 'invitation_revoked') return;
    for (const connection of connections) {
      if (connection.person.id === change.id) connection.close(CLOSE_UNAUTHORIZED, 'The invitation was revoked.');
    }
  });
  const stopNotifier = startNotifier(services, webhook);
  const heartbeat = setInterval(() => {
    for (const connection of connections) connection.heartbeat();
  }, heartbeatMs);

  return {
    url,
    localUrl,
    async close(last) {
      // The responses to interrupted prompts are still on their way out.
      await nextTick();
      clearInterval(heartbeat);
      unwatch();
      stopNotifier();
      const closed = Promise.all(servers.map((server) => once(server.close(), 'close')));
      for (const server of servers) server.closeAllConnections();
      await last?.();
      for (const connection of connections) connection.close(CLOSE_GOING_AWAY, 'The hub is stopping.');
      const impatience = setTimeout(() => {
        for (const webSocket of webSockets.clients) webSocket.terminate();
      }, CLOSE_GRACE_MS);
      await closed;
      clearTimeout(impatience);
    },
  };
}
