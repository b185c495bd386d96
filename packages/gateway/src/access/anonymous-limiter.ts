import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';

export interface ConnectionLimits {
  /** Signed-in connections, in all and for one invitation. */
  connections: number;
  connectionsPerGuest: number;
  /** Sockets that have not signed in. Pages and health checks are among them. */
  anonymous: number;
  /** Refused requests from one address in a minute. Further ones are not logged, and get a 429. */
  refusals: number;
}

export const CONNECTION_LIMITS: ConnectionLimits = {
  connections: 4096,
  connectionsPerGuest: 256,
  anonymous: 512,
  refusals: 30,
};

const MINUTE_MS = 60_000;
const MAX_ADDRESSES = 1000;

const keyOf = ({ remoteAddress, remotePort, localPort }: Socket) => `${remoteAddress} ${remotePort} ${localPort}`;

/** Bounds what people who have shown no token can make the hub hold and log. */
export class AnonymousLimiter {
  readonly #limits: ConnectionLimits;
  /** By address and ports, because with TLS the socket that is accepted is not the one that is upgraded. */
  readonly #anonymous = new Map<string, Socket>();
  readonly #refusals = new Map<string | undefined, number>();
  #countingSince = 0;

  constructor(servers: Server[], limits: ConnectionLimits) {
    this.#limits = limits;
    for (const server of servers) server.on('connection', (socket) => this.#accept(socket));
  }

  signedIn(socket: Duplex): void {
    this.#anonymous.delete(keyOf(socket as Socket));
  }

  /**
   * Counts a refusal, and says whether this address has had too many. A good token is never refused for that: behind
   * a proxy everyone has one address, and tokens are too long to guess.
   */
  refusedTooOften(address: string | undefined): boolean {
    if (Date.now() - this.#countingSince > MINUTE_MS) {
      this.#countingSince = Date.now();
      this.#refusals.clear();
    }
    const key = this.#refusals.size < MAX_ADDRESSES ? address : undefined;
    const count = (this.#refusals.get(key) ?? 0) + 1;
    this.#refusals.set(key, count);
    return count > this.#limits.refusals;
  }

  /** At the limit the oldest anonymous socket is closed, so that idle ones cannot keep out someone who has a token. */
  #accept(socket: Socket): void {
    const key = keyOf(socket);
    this.#anonymous.set(key, socket);
    socket.once('close', () => this.#anonymous.get(key) === socket && this.#anonymous.delete(key));
    if (this.#anonymous.size <= this.#limits.anonymous) return;
    const [[oldestKey, oldest] = []] = this.#anonymous;
    this.#anonymous.delete(oldestKey ?? '');
    oldest?.destroy();
  }
}
