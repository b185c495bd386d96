import { randomUUID } from 'node:crypto';
import {
  type Answer,
  type Author,
  atLeast,
  type Caller,
  CloseCode,
  ErrorCode,
  HubError,
  type IncomingCall,
  mayCreateSessions,
  messageOf,
  noticeEvent,
  type Person,
  type Progress,
  RpcPeer,
  type Watcher,
} from '@acphub/protocol';
import type { Notifications } from '@acphub/protocol/methods';
import type { WebSocket } from 'ws';
import type { AcceptedClient } from '../access/authorizer.ts';
import { AskRelay } from '../delivery/ask-relay.ts';
import type { Presence } from '../delivery/presence.ts';
import { Subscription } from '../delivery/subscription.ts';
import { type Audience, audienceOf } from '../projection/audience.ts';
import { project } from '../projection/project.ts';
import type { Services } from '../services.ts';
import { SocketWriter } from './socket-writer.ts';

const MISSED_HEARTBEATS = 3;
const EXPIRY_CHECK_MS = 5000;
const PROGRESS_MS = 200;

export interface ConnectionOptions extends AcceptedClient {
  services: Services;
  presence: Presence;
  dispatch(connection: Connection, call: IncomingCall): void;
}

/** One client: who it is, what it understands, and the sessions that it is attached to. */
export class Connection {
  readonly person: Person;
  readonly credential: string;
  /** Whether its environment and MCP servers count: it may create sessions, and is on the machine that runs them. */
  readonly local: boolean;
  readonly services: Services;
  readonly writer: SocketWriter;
  readonly peer: RpcPeer;
  readonly #webSocket: WebSocket;
  readonly #presence: Presence;
  readonly #subscriptions = new Map<string, Subscription>();
  /** Run when the connection closes, or the session that they name goes away. */
  readonly #cleanups = new Set<{ sessionId?: string; run(): void }>();
  /** The sessions in which it has a `session/prompt` open, once for each. */
  readonly #prompting: string[] = [];
  author: Author;
  caller: Caller = {};
  defaultAgent?: string;
  audience: Audience = audienceOf({});
  initialized = false;
  /** Its invitation has ended, so requests that were waiting must not run. */
  dismissed = false;
  #away = false;
  #answersUnseen = false;
  #silentBeats = 0;
  #expiry?: NodeJS.Timeout;

  constructor(options: ConnectionOptions) {
    const { webSocket, socket, person, services, presence, defaultAgent, dispatch } = options;
    this.person = person;
    this.credential = options.credential;
    this.local = options.onThisMachine && services.fleet.hasLocal && mayCreateSessions(person);
    this.services = services;
    this.defaultAgent = defaultAgent;
    this.#webSocket = webSocket;
    this.#presence = presence;
    this.writer = new SocketWriter(webSocket, socket);
    this.author = { id: person.id, name: person.name, client: randomUUID() };
    this.peer = new RpcPeer(
      (json) => webSocket.send(json),
      (call) => dispatch(this, call),
    );

    const alive = () => {
      this.#silentBeats = 0;
    };
    socket.on('data', alive).on('drain', alive);
    webSocket.on('message', (data) => this.#receive(data.toString()));
    webSocket.on('ping', () => this.#pauseWhileCongested());
    webSocket.on('error', (error) =>
      services.log.warn({ person: person.name, reason: error.message }, 'dropped a connection'),
    );
    webSocket.on('close', () => this.#release());
    this.#watchExpiry();
  }

  notify<Name extends keyof Notifications>(method: Name, params: Notifications[Name]): void {
    this.peer.notify(method, params);
  }

  /** The caller, with reports of a long request's progress. Only acphub's own clients get those: editors would not know them. */
  callerWithProgress(): Caller {
    let last = { text: '', at: 0 };
    const onProgress = (progress: Progress) => {
      const { text, bytes } = progress;
      const hasGrown = bytes && (bytes.sent === bytes.total || Date.now() - last.at > PROGRESS_MS);
      if (text === last.text && !hasGrown) return;
      last = { text, at: Date.now() };
      this.notify('_acphub/progress', progress);
    };
    return this.caller.unattended ? this.caller : { ...this.caller, onProgress };
  }

  subscription(sessionId: string): Subscription | undefined {
    return this.#subscriptions.get(sessionId);
  }

  /** Attaches, in place of any earlier attachment. Nothing is delivered until the subscription is started. */
  async attach(sessionId: string, audience = this.audience): Promise<Subscription> {
    const { journal, feeds, log } = this.services;
    const lease = await feeds.lease(sessionId);
    const viewpoint = { sessionId, audience };
    const relaysAsks = !audience.events && atLeast(this.person, 'approver');
    const subscription = new Subscription({
      journal,
      lease,
      viewpoint,
      writer: this.writer,
      client: this.author.client,
      asks: relaysAsks
        ? new AskRelay(this.peer, viewpoint, (askId, answer) => this.#answer(sessionId, askId, answer))
        : undefined,
      isPrompting: () => this.#prompting.includes(sessionId),
      onError: (err) => {
        log.error({ session: sessionId, err }, 'could not deliver to a client');
        this.close(CloseCode.broken, 'The hub could not read the session. Connect again.');
      },
    });
    this.#subscriptions.get(sessionId)?.close();
    this.#subscriptions.set(sessionId, subscription);
    if (this.writer.open) this.#presence.set(sessionId, this, this.#watcher);
    else this.detach(sessionId);
    return subscription;
  }

  detach(sessionId: string): void {
    this.#subscriptions.get(sessionId)?.close();
    if (this.#subscriptions.delete(sessionId)) this.#presence.set(sessionId, this, undefined);
  }

  /** Resolves once this client has been sent the session through `seq`, so that a response can follow in order. */
  async caughtUp(sessionId: string, seq: number): Promise<void> {
    for (let subscription = this.subscription(sessionId); subscription; subscription = this.subscription(sessionId)) {
      await subscription.reached(seq);
      if (!subscription.closed) return;
    }
  }

  /** Notes that a prompt of this client is open, until the result is called. */
  openPrompt(sessionId: string): () => void {
    this.#prompting.push(sessionId);
    this.subscription(sessionId)?.promptingChanged();
    return () => {
      this.#prompting.splice(this.#prompting.indexOf(sessionId), 1);
      this.subscription(sessionId)?.promptingChanged();
    };
  }

  /** `answers` says that it answers requests by itself, although nobody looks. */
  setAway(away: boolean, answers = false): void {
    [this.#away, this.#answersUnseen] = [away, answers];
    for (const sessionId of this.#subscriptions.keys()) this.#presence.set(sessionId, this, this.#watcher);
  }

  /** Returns a function that cancels the clean-up. */
  onGone(run: () => void, sessionId?: string): () => void {
    const cleanup = { sessionId, run };
    if (this.writer.open) this.#cleanups.add(cleanup);
    else queueMicrotask(run);
    return () => this.#cleanups.delete(cleanup);
  }

  sessionRemoved(sessionId: string): void {
    if (this.subscription(sessionId)?.viewpoint.audience.events) {
      this.notify('_acphub/detached', { sessionId, reason: 'The session was deleted.' });
    }
    this.detach(sessionId);
    for (const cleanup of this.#cleanups)
      if (cleanup.sessionId === sessionId && this.#cleanups.delete(cleanup)) cleanup.run();
    if (this.person.sessionId === sessionId)
      this.close(CloseCode.unauthorized, 'The session that this link was for has been deleted.');
  }

  warn(sessionId: string, title: string, description: string): void {
    const subscription = this.subscription(sessionId);
    if (!subscription) return;
    const { viewpoint, feed } = subscription;
    if (viewpoint.audience.events) this.notify('_acphub/warning', { sessionId, title, description });
    else subscription.send(project(viewpoint, noticeEvent('error', title, description), feed.state, feed.state));
  }

  heartbeat(): void {
    if (++this.#silentBeats > MISSED_HEARTBEATS) this.#webSocket.terminate();
    else this.#webSocket.ping();
  }

  close(code: number, reason: string): void {
    this.dismissed ||= code === CloseCode.unauthorized;
    this.#webSocket.close(code, reason);
    this.#release();
  }

  get #watcher(): Watcher | undefined {
    const looks = !this.#away;
    const answers = atLeast(this.person, 'approver') && (looks || this.#answersUnseen);
    return looks || answers ? { name: this.person.name, looks, answers } : undefined;
  }

  /** Looks again every so often, because timers stand still while a laptop sleeps. */
  #watchExpiry(): void {
    if (this.person.expiresAt === undefined) return;
    const left = this.person.expiresAt - Date.now();
    if (left > 0) this.#expiry = setTimeout(() => this.#watchExpiry(), Math.min(left, EXPIRY_CHECK_MS));
    else this.close(CloseCode.unauthorized, 'The invitation has expired. Ask the owner for a new one.');
  }

  #receive(json: string): void {
    if (!this.writer.open) return;
    try {
      this.peer.receive(json);
    } catch (err) {
      this.services.log.error({ person: this.person.name, err }, 'could not handle a message');
      this.close(CloseCode.broken, 'The hub could not handle a message. Connect again.');
    }
    this.#pauseWhileCongested();
  }

  /** Stops reading from a client that does not read its responses, which would otherwise pile up in memory. */
  #pauseWhileCongested(): void {
    if (!this.writer.congested || this.#webSocket.isPaused) return;
    this.#webSocket.pause();
    this.writer.ready().then(() => this.#webSocket.resume());
  }

  #answer(sessionId: string, askId: string, answer: Answer): void {
    const { host, log } = this.services;
    host.command(sessionId, { type: 'answer', askId, answer, by: this.author }).catch((error) => {
      log.info({ session: sessionId, person: this.person.name, reason: messageOf(error) }, 'an answer was not taken');
    });
  }

  #release(): void {
    clearTimeout(this.#expiry);
    this.peer.close(new HubError(ErrorCode.unavailable, 'The client has gone.'));
    for (const sessionId of [...this.#subscriptions.keys()]) this.detach(sessionId);
    for (const cleanup of this.#cleanups) if (this.#cleanups.delete(cleanup)) cleanup.run();
  }
}
