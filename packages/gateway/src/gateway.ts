import { once } from 'node:events';
import { setImmediate as nextTick } from 'node:timers/promises';
import { CloseCode, InFlight } from '@acphub/protocol';
import { CONNECTION_LIMITS, type ConnectionLimits } from './access/anonymous-limiter.ts';
import { Authorizer } from './access/authorizer.ts';
import { Feeds } from './delivery/feed.ts';
import { Presence } from './delivery/presence.ts';
import { createDispatcher } from './methods/dispatch.ts';
import { type Channel, startNotifier } from './notifications/notifier.ts';
import { postPublicly } from './notifications/public-https.ts';
import { pushChannel } from './notifications/push.ts';
import { callWebhook, type Webhook } from './notifications/webhook.ts';
import type { Services } from './services.ts';
import { Connection } from './transport/client-connection.ts';
import { httpListener } from './transport/http.ts';
import { type Listen, openListeners } from './transport/listeners.ts';
import { createMetrics } from './transport/metrics.ts';

const HEARTBEAT_MS = 15_000;
/** How long clients have to confirm a close. It is short at a restart, because every client waits for the slowest. */
const CLOSE_GRACE_MS = { stop: 500, restart: 100 };
const HAND_OVER_MS = 10_000;

export interface GatewayOptions extends Omit<Services, 'feeds' | 'url' | 'disconnect'> {
  listen: Listen;
  /** The address that people use, when it is not the one that the hub listens on. */
  publicUrl?: string;
  dashboard?: string;
  healthy?(): boolean;
  webhook(): Webhook | undefined;
  heartbeatMs?: number;
  postPush?: typeof postPublicly;
  limits?: ConnectionLimits;
}

export interface Gateway {
  url: string;
  localUrl: string;
  port: number;
  /** Tells a session's clients something that cannot go through the journal. */
  warn(sessionId: string, title: string, description: string): void;
  /** `beforeClosing` runs once nothing more is accepted, just before the clients are told. */
  close(beforeClosing?: () => Promise<void> | void, how?: 'stopping' | 'broken'): Promise<void>;
  /** Closes at a moment when no request is half done, so that clients can send the next hub what this one never began. */
  handOver(beforeClosing?: () => void): Promise<void>;
}

export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const {
    listen,
    publicUrl,
    dashboard,
    healthy = () => true,
    webhook,
    heartbeatMs,
    postPush = postPublicly,
    limits = CONNECTION_LIMITS,
    ...given
  } = options;
  const { journal, directory, log } = given;
  const listeners = await openListeners(listen);
  const { servers, url, localUrl } = listeners;
  const presence = new Presence(directory, log);
  const connections = new Set<Connection>();
  const requests = new InFlight();
  const disconnect = (credential: string) => {
    for (const connection of connections) {
      if (connection.credential === credential)
        connection.close(
          CloseCode.unauthorized,
          'This link or token was revoked. Ask whoever shared it for a new one.',
        );
    }
  };
  const services: Services = { ...given, feeds: new Feeds(journal), url: publicUrl ?? url, disconnect };

  const authorizer = new Authorizer({
    listeners,
    listenHost: listen.host,
    limits,
    services,
    connections,
    onAccepted(accepted) {
      const connection = new Connection({ ...accepted, services, presence, dispatch: createDispatcher(requests) });
      connections.add(connection);
      connection.onGone(() => connections.delete(connection));
    },
  });
  const metrics = createMetrics(services, () => connections.size);
  const onRequest = httpListener({
    refusalOf: authorizer.refusalOf,
    identify: authorizer.identify,
    dashboard,
    healthy,
    metrics,
  });
  for (const server of servers) server.on('request', onRequest);

  const warn: Gateway['warn'] = (sessionId, title, description) => {
    for (const connection of connections) connection.warn(sessionId, title, description);
  };
  const unwatch = directory.watch((change) => {
    if (change.type === 'session' && change.summary.status === 'unreachable') {
      const { id, worker } = change.summary;
      warn(id, `The worker ${worker} is lost`, 'The session goes on when it is back.');
    }
    if (change.type === 'session_removed') for (const connection of connections) connection.sessionRemoved(change.id);
    if (change.type === 'invitation_revoked') disconnect(change.id);
  });
  const stopNotifier = startNotifier(services, async () => {
    const target = webhook();
    const webhookChannel: Channel | undefined = target && ((notification) => callWebhook(target, notification, log));
    return [await pushChannel(services, postPush), webhookChannel].filter((channel) => channel !== undefined);
  });
  const heartbeat = setInterval(() => {
    for (const connection of connections) connection.heartbeat();
  }, heartbeatMs ?? HEARTBEAT_MS);

  function stopAccepting() {
    clearInterval(heartbeat);
    unwatch();
    stopNotifier();
    const closed = Promise.all(servers.map((server) => once(server.close(), 'close')));
    for (const server of servers) server.closeAllConnections();
    return closed;
  }

  async function closeClients(code: number, reason: string, closed: Promise<unknown>, graceMs: number) {
    for (const connection of connections) connection.close(code, reason);
    const deadline = setTimeout(() => authorizer.terminateAll(), graceMs);
    await closed;
    clearTimeout(deadline);
  }

  return {
    url,
    localUrl,
    port: listeners.port,
    warn,
    async close(beforeClosing, how = 'stopping') {
      // The responses to interrupted prompts are still on their way out.
      await nextTick();
      const closed = stopAccepting();
      try {
        await beforeClosing?.();
      } finally {
        await closeClients(CloseCode[how], 'The hub is stopping.', closed, CLOSE_GRACE_MS.stop);
      }
    },
    async handOver(beforeClosing) {
      const code = (await requests.quiet(HAND_OVER_MS)) ? CloseCode.restarting : CloseCode.broken;
      const dismissed = closeClients(code, 'The hub is restarting.', stopAccepting(), CLOSE_GRACE_MS.restart);
      beforeClosing?.();
      await dismissed;
    },
  };
}
