import {
  type Env,
  ErrorCode,
  HubError,
  type IncomingCall,
  isUnavailable,
  oversize,
  type Person,
  type Progress,
  RpcPeer,
  withRetry,
} from '@acphub/protocol';
import type { Method, Notifications, ParamsOf, ResultOf } from '@acphub/protocol/methods';
import { Observable } from './observable.ts';
import { type Address, ReconnectingSocket, type SocketLoss } from './reconnecting-socket.ts';

const FOLLOW_AGAIN_MS = 1000;

export type ClientOptions = (Address | { address(): Address | Promise<Address> }) & {
  heartbeatMs?: number;
  /** For a person who is waiting: after a request, one silent heartbeat gives the link up, in place of three. */
  alert?: boolean;
  /** The environment for the agents of sessions that this client makes. A hub on another machine ignores it. */
  env?: Env;
};

export interface ClientStatus {
  /** `closed` is final: the client was closed, or the hub has refused its token or its options. */
  state: 'connecting' | 'open' | 'closed';
  /** Whom the token belongs to; known from the first connection on. */
  person?: Person;
  /** How this client appears as the author of prompts and answers. */
  client?: string;
  /** The hub's public address, and its version. */
  url?: string;
  version?: string;
  /** Names the hub's store. Another home that is served at the same address has another. */
  journal?: string;
  /** What the hub has to tell its owner. */
  notice?: string;
  /** Why the link is not open. */
  error?: HubError;
  /** What the hub said that it was doing, if it closed the link on purpose. */
  intent?: SocketLoss['intent'];
}

/** Something that the hub keeps up to date, and that has to be asked for again on every new connection. */
export interface Follower {
  /** Asks the hub once. */
  follow(): Promise<void>;
  /** Whether to ask again, after the hub has said this many times that its storage is unavailable. */
  keepsTrying(failures: number): boolean;
  receive(notification: Notification): void;
  end(error: HubError): void;
}

export type Notification = {
  [Name in keyof Notifications]: { method: Name; params: Notifications[Name] };
}[keyof Notifications];

export type Reply<M extends Method> = { result: ResultOf<M>; error?: undefined } | { error: HubError };

/** Not `randomUUID`, which browsers keep from pages that are served over plain HTTP. */
export const randomId = (): string => crypto.getRandomValues(new BigUint64Array(2)).join('');

/** Requests to a hub, over a link that reconnects by itself. Its followers catch up each time that it has. */
export class HubConnection {
  readonly status = new Observable<ClientStatus>({ state: 'connecting' });
  /** How far this client's latest request that sends files to another machine has come. */
  readonly progress = new Observable<Progress | undefined>(undefined);
  readonly #clientId = randomId();
  protected readonly followers = new Set<Follower>();
  readonly #env?: Env;
  readonly #socket: ReconnectingSocket;
  #peer?: RpcPeer;
  #away?: ParamsOf<'_acphub/away'>;
  /** The error that open requests got at the latest restart. The hub never began those, so they can be sent again. */
  #restartError?: HubError;

  constructor(options: ClientOptions) {
    this.#env = options.env;
    this.#socket = new ReconnectingSocket({
      address: 'address' in options ? options.address : () => options,
      heartbeatMs: options.heartbeatMs,
      alert: options.alert,
      onOpen: () => this.#initialize(),
      onMessage: (json) => this.#peer?.receive(json),
      onLoss: (loss) => this.#lose(loss, loss.error.code === ErrorCode.forbidden),
    });
  }

  /** Waits for the link if it is down, and outlasts a restart of the hub. Fails with `unavailable` if the link breaks meanwhile. */
  request<M extends Method>(method: M, params: ParamsOf<M>): Promise<ResultOf<M>> {
    return this.#requestAgainIf(method, params, (error) => error === this.#restartError && method !== 'session/prompt');
  }

  /** For a request that is safe to repeat: sends it again whenever the link breaks before the reply. */
  requestWithRetry<M extends Method>(method: M, params: ParamsOf<M>): Promise<ResultOf<M>> {
    return this.#requestAgainIf(
      method,
      params,
      (error) => isUnavailable(error) && this.status.get().state === 'connecting',
    );
  }

  /** Sends a request now. `onReply` runs before any notification that follows the response. */
  call<M extends Method>(method: M, params: ParamsOf<M>, onReply: (reply: Reply<M>) => void): void {
    const error = 'prompt' in params ? oversize(JSON.stringify(params)) : undefined;
    if (error) onReply({ error });
    else if (this.#peer) this.#peer.call(method, params, (reply) => onReply(reply as Reply<M>));
    else
      onReply({
        error: this.status.get().error ?? new HubError(ErrorCode.unavailable, 'The hub is not connected yet.'),
      });
  }

  /** A client that is away does not count as looking, so people are notified. With `answers`, they are not for requests. */
  setAway(away: boolean, answers?: boolean): void {
    this.#away = { away, answers };
    this.call('_acphub/away', this.#away, () => {});
  }

  /** Tries to connect now rather than after the usual wait. */
  reconnect(): void {
    this.#socket.retryNow();
  }

  close(): void {
    this.#closeWith(new HubError(ErrorCode.cancelled, 'The client was closed.'));
  }

  /** Returns a function that stops the following. */
  addFollower(follower: Follower): () => void {
    const { state, error } = this.status.get();
    this.followers.add(follower);
    if (state === 'open') this.#follow(follower);
    else if (state === 'closed' && error) queueMicrotask(() => follower.end(error));
    return () => this.followers.delete(follower);
  }

  /** The tries end with the link, since the next link makes its own, and with the follower. */
  #follow(follower: Follower): void {
    const peer = this.#peer;
    const isWanted = () => this.#peer === peer && this.followers.has(follower);
    withRetry(async () => isWanted() && follower.follow(), {
      waitMs: FOLLOW_AGAIN_MS,
      retries: (error, failures) => isWanted() && isUnavailable(error) && follower.keepsTrying(failures),
    }).catch((error) => isWanted() && follower.end(error));
  }

  #requestAgainIf<M extends Method>(method: M, params: ParamsOf<M>, retries: (error: unknown) => boolean) {
    const attempt = async () => {
      await this.status.until(({ state }) => state !== 'connecting');
      return new Promise<ResultOf<M>>((resolve, reject) => {
        this.call(method, params, (reply) => (reply.error ? reject(reply.error) : resolve(reply.result)));
      });
    };
    return withRetry(attempt, { waitMs: 0, retries });
  }

  #initialize(): void {
    this.#peer = new RpcPeer(
      (json) => this.#socket.send(json),
      (call) => this.#receive(call),
    );
    const acphub = { clientId: this.#clientId, env: this.#env, attended: true };
    this.call('initialize', { protocolVersion: 1, _meta: { acphub } }, (reply) => {
      // If the link is still there, the hub has refused this client's options, and would do so again.
      if (reply.error) return this.#peer ? this.#closeWith(reply.error) : undefined;
      if (this.#away?.away) this.setAway(true, this.#away.answers);
      for (const follower of this.followers) this.#follow(follower);
      this.status.set({ state: 'open', ...reply.result._meta.acphub });
    });
  }

  #receive({ method, params, fail }: IncomingCall): void {
    if (method === '_acphub/progress') this.progress.set(params as Progress);
    else if (method.startsWith('_acphub/'))
      for (const follower of this.followers) follower.receive({ method, params } as Notification);
    // This client finds asks in each session's state. So it refuses the ACP request for one, which can come between
    // creating a session and opening it.
    fail(new HubError(ErrorCode.methodNotFound, `This client does not serve ${method}.`));
  }

  #closeWith(error: HubError): void {
    this.#socket.close();
    this.#lose({ error }, true);
  }

  #lose({ error, intent }: SocketLoss, final: boolean): void {
    if (intent === 'restarting') this.#restartError = error;
    const peer = this.#peer;
    this.#peer = undefined;
    this.status.set({ ...this.status.get(), state: final ? 'closed' : 'connecting', error, intent });
    peer?.close(error);
    if (final) for (const follower of [...this.followers]) follower.end(error);
  }
}
