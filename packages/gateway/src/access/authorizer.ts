import { type IncomingMessage, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { CloseCode, MAX_MESSAGE_BYTES, type Person, SUBPROTOCOL } from '@acphub/protocol';
import { type WebSocket, WebSocketServer } from 'ws';
import type { Services } from '../services.ts';
import type { Listeners } from '../transport/listeners.ts';
import { AnonymousLimiter, type ConnectionLimits } from './anonymous-limiter.ts';
import { type Identity, identify, isOnThisMachine, tokenIn, whyForeign } from './identity.ts';

const BAD_TOKEN =
  'The token is missing, wrong, expired or revoked. A guest needs a new link; the owner runs `acphub token`.';
const TOO_OFTEN = 'Too many sign-ins from this address have failed. Use a valid token, or wait a minute.';
const CLOSE_GRACE_MS = 500;

export interface AcceptedClient extends Identity {
  webSocket: WebSocket;
  socket: Duplex;
  onThisMachine: boolean;
  /** The agent that the URL names. */
  defaultAgent?: string;
}

interface AuthorizerOptions {
  listeners: Listeners;
  listenHost: string;
  limits: ConnectionLimits;
  services: Services;
  connections: ReadonlySet<{ person: Person }>;
  onAccepted(accepted: AcceptedClient): void;
}

/** Decides who gets in: by where a request comes from, by its token, and by how full the hub is. */
export class Authorizer {
  readonly #options: AuthorizerOptions;
  readonly #limiter: AnonymousLimiter;
  readonly #webSockets = new WebSocketServer({
    noServer: true,
    maxPayload: MAX_MESSAGE_BYTES,
    handleProtocols: (offered) => offered.has(SUBPROTOCOL) && SUBPROTOCOL,
  });

  constructor(options: AuthorizerOptions) {
    this.#options = options;
    this.#limiter = new AnonymousLimiter(options.listeners.servers, options.limits);
    for (const server of options.listeners.servers) {
      server.on('upgrade', (request, socket, head) => {
        socket.on('error', () => {});
        this.#upgrade(request, socket, head).catch((error) => {
          this.#noteRefusal(request, 'could not accept a connection', { reason: error.code ?? error.name });
          socket.destroy();
        });
      });
    }
  }

  /** Says why a request is refused as foreign, if it is. */
  readonly refusalOf = (request: IncomingMessage): string | undefined => {
    const { services, listenHost } = this.#options;
    const { host, origin } = request.headers;
    const reason = whyForeign(request.headers, new URL(services.url), listenHost);
    if (reason)
      this.#noteRefusal(request, 'refused a foreign request', {
        host: host?.slice(0, 200),
        origin: origin?.slice(0, 200),
      });
    return reason;
  };

  readonly identify = ({ headers }: IncomingMessage): Promise<Identity | undefined> =>
    identify(tokenIn(headers), this.#options.services);

  terminateAll(): void {
    for (const webSocket of this.#webSockets.clients) webSocket.terminate();
  }

  /** Returns whether this address has been refused too often. Until then each refusal is logged. */
  #noteRefusal({ socket: { remoteAddress: from } }: IncomingMessage, message: string, fields?: object): boolean {
    const tooOften = this.#limiter.refusedTooOften(from);
    if (!tooOften) this.#options.services.log.warn({ from, ...fields }, message);
    return tooOften;
  }

  #whyFull({ id, role }: Person): string | undefined {
    const { connections, limits } = this.#options;
    if (connections.size >= limits.connections)
      return `The hub has ${limits.connections} connections already. Close some.`;
    const own = role === 'owner' ? 0 : [...connections].filter(({ person }) => person.id === id).length;
    return own >= limits.connectionsPerGuest
      ? `This invitation has ${own} connections already. Close some.`
      : undefined;
  }

  async #upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    const refuse = (status: number, reason: string, closeCode?: number) => {
      // A page cannot see why its handshake failed, but it can see why its socket closed.
      if (closeCode && request.headers['sec-websocket-protocol']?.split(/\s*,\s*/).includes(SUBPROTOCOL)) {
        return this.#webSockets.handleUpgrade(request, socket, head, (webSocket) => {
          webSocket.on('error', () => {}).close(closeCode, reason);
          webSocket.pause();
          setTimeout(() => webSocket.terminate(), CLOSE_GRACE_MS).unref();
        });
      }
      const response = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\ncontent-type: text/plain\r\n\r\n${reason}\n`;
      socket.end(response, () => socket.destroy());
    };

    const foreign = this.refusalOf(request);
    if (foreign) return refuse(403, foreign);
    const { pathname, searchParams } = new URL(request.url ?? '', this.#options.listeners.url);
    const { roster } = this.#options.services;
    if (pathname === '/worker' && roster?.admit(request, socket, head)) return this.#limiter.signedIn(socket);
    if (pathname !== '/acp' && !(pathname === '/worker' && roster)) return refuse(404, 'ACP is served at /acp.');
    const identity = pathname === '/acp' && (await this.identify(request));
    if (!identity) {
      const tooOften = this.#noteRefusal(request, 'refused a connection without a valid token');
      return tooOften ? refuse(429, TOO_OFTEN, CloseCode.unauthorized) : refuse(401, BAD_TOKEN, CloseCode.unauthorized);
    }
    const full = this.#whyFull(identity.person);
    if (full) return refuse(503, full, CloseCode.full);

    this.#limiter.signedIn(socket);
    this.#webSockets.handleUpgrade(request, socket, head, (webSocket) =>
      this.#options.onAccepted({
        ...identity,
        webSocket,
        socket,
        onThisMachine: isOnThisMachine(request),
        defaultAgent: searchParams.get('agent') || undefined,
      }),
    );
  }
}
