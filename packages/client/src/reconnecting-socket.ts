import { CloseCode, ErrorCode, encodeRpc, HubError, messageOf, SUBPROTOCOL, TOKEN_SUBPROTOCOL } from '@acphub/protocol';
import { dropWebSocket, openWebSocket } from '#websocket';

const HEARTBEAT_MS = 8000;
/** An attempt to connect that has taken this long counts as hanging, for `retryNow`. */
const HANGING_MS = 500;
const RETRY_MS = { first: 100, last: 3000 };
const PING = encodeRpc({ id: 'ping', method: '_acphub/ping' });
/** The start of any response to it. */
const PONG = encodeRpc({ id: 'ping' }).slice(0, -1);

export interface Address {
  /** The hub's `http(s)://` address, or its `ws(s)://…/acp` one. */
  url: string;
  token: string;
}

export interface SocketLoss {
  /** `forbidden` means that trying again will not help, and the link has stopped. */
  error: HubError;
  /** What the hub said that it was doing, if it closed the link on purpose. */
  intent?: 'stopping' | 'restarting';
}

export interface SocketOptions {
  /** Asked before every attempt, because a restarted hub may be somewhere else. */
  address(): Address | Promise<Address>;
  onOpen(): void;
  onMessage(json: string): void;
  /** The link broke, or an attempt to make it failed. */
  onLoss(loss: SocketLoss): void;
  /** The hub is pinged after two silent beats, and the link counts as dead after three. */
  heartbeatMs?: number;
  /** A person is waiting, so the link counts as dead after one silent beat that follows a message. */
  alert?: boolean;
}

function socketUrl(url: string): string {
  const target = new URL(url.replace(/^http/, 'ws'));
  target.pathname = '/acp';
  target.hash = '';
  return target.href;
}

/** A WebSocket to a hub that notices when it is dead, and comes back until it is closed. */
export class ReconnectingSocket {
  readonly #options: SocketOptions;
  #socket?: WebSocket;
  #retry?: ReturnType<typeof setTimeout>;
  #heartbeat?: ReturnType<typeof setInterval>;
  #answerTimer?: ReturnType<typeof setTimeout>;
  #onSilence = () => {};
  #attemptedAt = 0;
  #failures = 0;
  #closed = false;

  constructor(options: SocketOptions) {
    this.#options = options;
    void this.#attempt();
  }

  /** What is sent while the link is down is lost. */
  send(json: string): void {
    if (this.#socket?.readyState !== 1) return;
    this.#socket.send(json);
    if (this.#options.alert) this.#expectAnswer();
  }

  /** Skips the wait before the next attempt, gives up one that hangs, or checks that an open link is alive. */
  retryNow(): void {
    const socket = this.#socket;
    const hangs = socket?.readyState === 0 && performance.now() - this.#attemptedAt > HANGING_MS;
    if (this.#retry === undefined && !hangs) return this.send(PING);
    void this.#attempt();
    if (socket) dropWebSocket(socket);
  }

  close(): void {
    this.#closed = true;
    this.#release()?.close();
  }

  /** Pings after half a silent beat and gives the link up after a whole one, unless a large message is still being sent. */
  #expectAnswer(): void {
    const half = (this.#options.heartbeatMs ?? HEARTBEAT_MS) / 2;
    const giveUp = () => {
      this.#answerTimer = undefined;
      if (!this.#socket?.bufferedAmount) this.#onSilence();
    };
    this.#answerTimer ??= setTimeout(() => {
      this.#answerTimer = setTimeout(giveUp, half);
      this.send(PING);
    }, half);
  }

  async #attempt(): Promise<void> {
    this.#release();
    this.#attemptedAt = performance.now();
    try {
      const { url, token } = await this.#options.address();
      if (!/^[\w-]+$/.test(token))
        throw new HubError(ErrorCode.forbidden, 'That is not an acphub token. Check that it was copied whole.');
      if (!this.#closed) this.#watch(openWebSocket(socketUrl(url), [SUBPROTOCOL, TOKEN_SUBPROTOCOL + token]), url);
    } catch (error) {
      this.#lose(error instanceof HubError ? error : new HubError(ErrorCode.unavailable, messageOf(error)));
    }
  }

  #watch(socket: WebSocket, url: string): void {
    const unreachable = (why: string) =>
      new HubError(
        ErrorCode.unavailable,
        `The hub at ${new URL(url).host} cannot be reached (${why}). Check that it is running.`,
      );
    let silentBeats = 0;
    let problem = 'the connection closed';
    this.#socket = socket;
    socket.onopen = () => this.#options.onOpen();
    socket.onmessage = ({ data }) => {
      silentBeats = this.#failures = 0;
      clearTimeout(this.#answerTimer);
      this.#answerTimer = undefined;
      if (!data.startsWith(PONG)) this.#options.onMessage(data);
    };
    socket.onerror = (event) => {
      problem = (event as ErrorEvent).message || problem;
    };
    socket.onclose = ({ code, reason }) => {
      const error =
        code === CloseCode.unauthorized ? new HubError(ErrorCode.forbidden, reason) : unreachable(reason || problem);
      this.#lose(
        error,
        (['stopping', 'restarting'] as const).find((intent) => CloseCode[intent] === code),
      );
    };
    this.#onSilence = () => this.#lose(unreachable('it has gone silent'));
    this.#heartbeat = setInterval(() => {
      if (++silentBeats < 3) return silentBeats > 1 && this.send(PING);
      this.#onSilence();
    }, this.#options.heartbeatMs ?? HEARTBEAT_MS);
  }

  #lose(error: HubError, intent?: SocketLoss['intent']): void {
    const socket = this.#release();
    if (socket) dropWebSocket(socket);
    if (this.#closed) return;
    if (error.code === ErrorCode.forbidden) this.#closed = true;
    else {
      const wait = Math.min(RETRY_MS.last, RETRY_MS.first * 1.5 ** this.#failures++);
      // Spread out, so that a restarted hub does not meet all of its clients at once.
      this.#retry = setTimeout(() => this.#attempt(), wait * (0.5 + Math.random() / 2));
    }
    this.#options.onLoss({ error, intent });
  }

  #release(): WebSocket | undefined {
    const socket = this.#socket;
    clearTimeout(this.#retry);
    clearInterval(this.#heartbeat);
    clearTimeout(this.#answerTimer);
    this.#socket = this.#retry = this.#answerTimer = undefined;
    if (socket) socket.onopen = socket.onmessage = socket.onclose = null;
    return socket;
  }
}
