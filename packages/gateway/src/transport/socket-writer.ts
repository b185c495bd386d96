import type { Duplex } from 'node:stream';
import { Sender, type WebSocket } from 'ws';

/** How much may wait in a socket before its client counts as slow. */
const HIGH_WATER_BYTES = 512 * 1024;

const TEXT_FRAME = { fin: true, opcode: 1, mask: false, readOnly: false, rsv1: false };

/** Messages as WebSocket frames in one buffer, which any number of sockets can be given. */
export function frame(messages: string[]): Buffer {
  const parts: Buffer[] = [];
  for (const message of messages) parts.push(...Sender.frame(Buffer.from(message), TEXT_FRAME));
  return Buffer.concat(parts);
}

/** The sending side of a connection. It writes frames straight to the socket and not through ws, which is safe because nothing is compressed or fragmented. */
export class SocketWriter {
  readonly #webSocket: WebSocket;
  readonly #socket: Duplex;
  #drained?: Promise<void>;

  constructor(webSocket: WebSocket, socket: Duplex) {
    this.#webSocket = webSocket;
    this.#socket = socket;
  }

  get open(): boolean {
    return this.#webSocket.readyState === this.#webSocket.OPEN;
  }

  get congested(): boolean {
    return this.#socket.writableLength > HIGH_WATER_BYTES;
  }

  write(frames: Buffer): void {
    if (frames.length > 0 && this.open) this.#socket.write(frames);
  }

  /** Resolves when more may be written, or the connection has closed. Either way other work has had its turn. */
  ready(): Promise<void> {
    if (!this.congested || !this.open) return new Promise((resolve) => setImmediate(resolve));
    this.#drained ??= new Promise((resolve) => {
      const done = () => {
        this.#socket.off('drain', done).off('close', done);
        this.#drained = undefined;
        resolve();
      };
      this.#socket.on('drain', done).on('close', done);
    });
    return this.#drained;
  }
}
