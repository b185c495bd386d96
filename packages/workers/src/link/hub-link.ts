// A worker's end of its link. While the link is down, whatever the worker asks of the hub waits, and is then sent again.
import { createConnection } from 'node:net';
import {
  ErrorCode,
  type HostDirectory,
  type HostJournal,
  HubError,
  type Log,
  messageOf,
  RpcPeer,
  SUBPROTOCOL,
} from '@acphub/protocol';
import { WebSocket } from 'ws';
import type { Call, Reply, WorkerEntry, WorkerTransport } from '../transport.ts';
import {
  FINAL_CLOSE,
  type Hello,
  INVITATION_HEADER,
  LINK_OPTIONS,
  LINK_PATH,
  type WireCommit,
  watchLink,
} from './wire.ts';

const HANDSHAKE_MS = 10_000;
const REDIAL_MS = { first: 50, last: 2000 };
const DESCRIBE_MS = 2000;

/** A hub's own address, or the socket that its ssh ends in. */
export type HubAddress = { url: string; credential: string; invitation?: string } | { socket: string };

export interface HubLinkOptions extends Pick<Hello, 'keeper' | 'returning'> {
  name: string;
  address: HubAddress;
  log: Log;
  onWelcome(): void;
  /** The link is down, or could not be made. */
  onTrouble(reason: string): void;
}

interface Request {
  method: string;
  args: unknown[];
  sentBefore?: boolean;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

const LINK_DOWN = new HubError(ErrorCode.unavailable, 'The link to the hub is down.');

export class HubLink implements WorkerTransport {
  /** Resolves if the hub will never take this worker again, to why. */
  readonly refused: Promise<HubError>;
  readonly #options: HubLinkOptions;
  readonly #requests = new Set<Request>();
  #refuse = (_: HubError) => {};
  #describe?: () => Promise<WorkerEntry>;
  #webSocket?: WebSocket;
  /** From the hub's welcome on. */
  #peer?: RpcPeer;
  #welcomed: boolean;
  #patient = true;
  #closed = false;
  #failures = 0;
  #described = '';
  #timers: { redial?: NodeJS.Timeout; describe?: NodeJS.Timeout } = {};

  readonly journal: HostJournal = {
    append: (id, commit, after) => {
      const sent: WireCommit = { ...commit, attachments: [...(commit.attachments ?? [])] };
      return this.#request('journal/append', id, sent, after);
    },
    read: (...args) => this.#request('journal/read', ...args),
    readBack: (...args) => this.#request('journal/readBack', ...args),
    checkpoint: (...args) => this.#request('journal/checkpoint', ...args),
    attachment: (...args) => this.#request('journal/attachment', ...args),
    remove: (id) => this.#request('journal/remove', id),
  };

  readonly directory: HostDirectory = {
    put: (summary) => this.#request('directory/put', summary),
    get: (id) => this.#request('directory/get', id),
    list: (query) => this.#request('directory/list', query),
    remove: (id) => this.#request('directory/remove', id),
    markUnsettled: (...args) => this.#request('directory/markUnsettled', ...args),
    unsettled: () => this.#request('directory/unsettled'),
  };

  constructor(options: HubLinkOptions) {
    this.#options = options;
    this.#welcomed = options.returning;
    this.refused = new Promise((resolve) => {
      this.#refuse = resolve;
    });
  }

  join(describe: () => Promise<WorkerEntry>, answer: (call: Call) => Promise<Reply>): Promise<void> {
    this.#describe = describe;
    this.#timers.describe = setInterval(() => this.announce(), DESCRIBE_MS);
    return new Promise((resolve) => this.#dial(describe, answer, resolve));
  }

  async announce(): Promise<void> {
    const entry = this.#peer && (await this.#describe?.());
    const json = JSON.stringify(entry);
    if (entry && json !== this.#described) this.#peer?.notify('describe', entry);
    this.#described = json;
  }

  /** For a worker that is stopping: from now on, nothing waits for a link that is down. */
  hurry(): void {
    this.#patient = false;
    if (!this.#peer) this.#failRequests();
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timers.redial);
    clearInterval(this.#timers.describe);
    this.#peer = undefined;
    this.hurry();
    this.#webSocket?.close();
  }

  #request<Value>(method: string, ...args: unknown[]): Promise<Value> {
    if (!this.#peer && !this.#patient) return Promise.reject(LINK_DOWN);
    return new Promise((resolve, reject) => {
      const request: Request = { method, args, resolve, reject };
      this.#requests.add(request);
      this.#send(request);
    });
  }

  #send(request: Request): void {
    if (!this.#peer) return;
    const { method, args, sentBefore = false } = request;
    request.sentBefore = true;
    this.#peer.call(method, method === 'journal/append' ? [...args, sentBefore] : args, (reply) => {
      if (reply.error === LINK_DOWN) return;
      this.#requests.delete(request);
      if (reply.error) request.reject(reply.error);
      else request.resolve((reply.result as { value: unknown }).value);
    });
  }

  #failRequests(): void {
    for (const { reject } of this.#requests) reject(LINK_DOWN);
    this.#requests.clear();
  }

  #open(): WebSocket {
    const { address } = this.#options;
    const options = { ...LINK_OPTIONS, handshakeTimeout: HANDSHAKE_MS };
    if ('socket' in address)
      return new WebSocket(`ws://localhost${LINK_PATH}`, {
        ...options,
        createConnection: () => createConnection(address.socket),
      });
    const { url, credential, invitation } = address;
    const headers = { authorization: `Bearer ${credential}`, ...(invitation && { [INVITATION_HEADER]: invitation }) };
    return new WebSocket(url.replace(/^http/, 'ws') + LINK_PATH, SUBPROTOCOL, { ...options, headers });
  }

  #dial(describe: () => Promise<WorkerEntry>, answer: (call: Call) => Promise<Reply>, onWelcome: () => void): void {
    const { keeper, log } = this.#options;
    const webSocket = this.#open();
    const peer = new RpcPeer(
      (json) => webSocket.send(json),
      (call) => answer(call.params as Call).then(call.respond, call.fail),
    );
    let trouble: string | undefined;
    this.#webSocket = webSocket;

    const welcome = () => {
      [this.#peer, this.#welcomed, this.#failures, this.#described] = [peer, true, 0, ''];
      log.info({}, 'the link to the hub is up');
      this.#options.onWelcome();
      for (const request of this.#requests) this.#send(request);
      onWelcome();
    };
    webSocket.on('upgrade', ({ socket }) => webSocket.once('open', () => watchLink(webSocket, socket)));
    webSocket.on('open', async () => {
      const hello: Hello = { entry: await describe(), keeper, returning: this.#welcomed };
      peer.call('hello', hello, ({ error }) => {
        if (!error) return this.#closed || welcome();
        if (error !== LINK_DOWN) trouble = error.message;
        webSocket.close();
      });
    });
    webSocket.on('message', (data) => peer.receive(data.toString()));
    webSocket.on('error', (error) => {
      trouble ??= messageOf(error);
    });
    webSocket.on('close', (code) => {
      const wasUp = this.#peer === peer;
      this.#peer = undefined;
      peer.close(LINK_DOWN);
      // Only the hub sends these codes. An HTTP refusal may be a proxy's, so the worker dials again after that.
      if (Object.values(FINAL_CLOSE).includes(code)) return this.#giveUp(code);
      if (!this.#patient) this.#failRequests();
      if (this.#closed) return;
      if (wasUp || this.#failures === 0) log.warn({ reason: trouble }, 'the link to the hub is down');
      this.#options.onTrouble(trouble ?? 'the connection closed');
      const wait = Math.min(REDIAL_MS.last, REDIAL_MS.first * 1.4 ** this.#failures++);
      this.#timers.redial = setTimeout(() => this.#dial(describe, answer, onWelcome), wait);
    });
  }

  #giveUp(code: number): void {
    const { name } = this.#options;
    this.close();
    this.#refuse(
      code === FINAL_CLOSE.replaced
        ? new HubError(ErrorCode.conflict, `Another worker has the name ${name} now, so this one has stopped.`)
        : new HubError(
            ErrorCode.forbidden,
            `The hub does not know this worker: it was removed, or its link was used or has expired. On the hub's machine, run \`acphub workers invite ${name}\`.`,
          ),
    );
  }
}
