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

export type ClientOptions = (Address | { address(): Address | Promise<Address> }) & {
  heartbeatMs?: number;
  /** Gives a link up after one silent heartbeat that follows a request, in place of three. */
  alert?: boolean;
  /** The environment for the agents of sessions that this client makes. A hub on another machine ignores it. */
  env?: Env;
};

export interface ClientStatus {
  /** `closed` is final: the client was closed, or its token is no good. */
  state: 'connecting' | 'open' | 'closed';
  /** Whom the token belongs to; known from the first connection on. */
  person?: Person;
  /** How this client appears as the author of prompts and answers. */
  client?: string;
  /** The hub's public address, and its version. */
  url?: string;
  version?: string;
  /** What the hub has to tell its owner. */
  notice?: string;
  /** Why the link is not open. */
  error?: HubError;
  /** What the hub said that it was doing, if it closed the link on purpose. */
  intent?: SocketLoss['intent'];
}

/** Something that the hub keeps up to date, and that has to be asked for again on every new connection. */
export interface Follower {
  follow(): void;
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
  readonly #link: ReconnectingSocket;
  #peer?: RpcPeer;
  #away?: ParamsOf<'_acphub/away'>;
  /** What requests failed with at the latest restart, before which the hub had not begun them. */
  #restart?: HubError;

  constructor(options: ClientOptions) {
    this.#env = options.env;
    this.#link = new ReconnectingSocket({
      address: 'address' in options ? options.address : () => options,
      heartbeatMs: options.heartbeatMs,
      alert: options.alert,
      onOpen: () => this.#greet(),
      onMessage: (json) => this.#peer?.receive(json),
      onLoss: (loss) => this.#lose(loss),
    });
  }

  /** Waits for the link if it is down, and rides through a restart. Fails with `unavailable` if the link breaks under it. */
  request<M extends Method>(method: M, params: ParamsOf<M>): Promise<ResultOf<M>> {
    return this.#requestAgainIf(method, params, (error) => error === this.#restart && method !== 'session/prompt');
  }

  /** For a request that is safe to repeat: sends it again whenever the link breaks under it. */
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

  /** While a client is away it does not count as looking, so notifications go out, but not for requests if it `answers` them. */
  setAway(away: boolean, answers?: boolean): void {
    this.#away = { away, answers };
    this.call('_acphub/away', this.#away, () => {});
  }

  /** Tries to connect now rather than after the usual wait. */
  reconnect(): void {
    this.#link.retryNow();
  }

  close(): void {
    this.#link.close();
    this.#lose({ error: new HubError(ErrorCode.cancelled, 'The client was closed.') });
  }

  /** Returns a function that stops the following. */
  addFollower(follower: Follower): () => void {
    const { state, error } = this.status.get();
    this.followers.add(follower);
    if (state === 'open') follower.follow();
    else if (state === 'closed' && error) queueMicrotask(() => follower.end(error));
    return () => this.followers.delete(follower);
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

  #greet(): void {
    this.#peer = new RpcPeer(
      (json) => this.#link.send(json),
      (call) => this.#receive(call),
    );
    const acphub = { clientId: this.#clientId, env: this.#env, attended: true };
    this.call('initialize', { protocolVersion: 1, _meta: { acphub } }, (reply) => {
      if (reply.error) return;
      if (this.#away?.away) this.setAway(true, this.#away.answers);
      for (const follower of this.followers) follower.follow();
      this.status.set({ state: 'open', ...reply.result._meta.acphub });
    });
  }

  #receive({ method, params, fail }: IncomingCall): void {
    if (method === '_acphub/progress') this.progress.set(params as Progress);
    else if (method.startsWith('_acphub/'))
      for (const follower of this.followers) follower.receive({ method, params } as Notification);
    // Asks are in each session's state. One also comes as a request in the moment between creating and opening.
    fail(new HubError(ErrorCode.methodNotFound, `This client does not serve ${method}.`));
  }

  #lose({ error, intent }: SocketLoss): void {
    if (intent === 'restarting') this.#restart = error;
    const peer = this.#peer;
    const final = error.code === ErrorCode.forbidden || error.code === ErrorCode.cancelled;
    this.#peer = undefined;
    this.status.set({ ...this.status.get(), state: final ? 'closed' : 'connecting', error, intent });
    peer?.close(error);
    if (final) for (const follower of [...this.followers]) follower.end(error);
  }
}
