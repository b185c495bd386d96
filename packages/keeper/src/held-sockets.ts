// The keeper has a copy of each socket that its hub listens on. So no other program can take the port between two
// hubs, and a client that connects then waits in the kernel's queue until the next hub accepts it.
// Only Node's IPC channel can carry a socket, so these messages travel there and not as frames.

/**
 * What a `net.Server` listens on, and what its `listen` takes. A process that is sent the server itself starts to
 * accept its connections, and one that is sent only the handle does not. Node opens it close-on-exec, so agents do not
 * inherit it.
 */
export interface SocketHandle {
  close(): void;
}

/** The keeper answers each with `done`. */
export type SocketRequest =
  /** Asks for a `socket` message for each one that is held. */
  | { type: 'list' }
  /** Comes with a handle. */
  | { type: 'hold'; name: string }
  | { type: 'release'; names: string[] };

export type SocketReply = /** Comes with a handle. */ { type: 'socket'; name: string } | { type: 'done' };

/** One end of Node's IPC channel: a `ChildProcess`, or the child's `process`. */
export interface SocketChannel<Sent, Received> {
  send(message: Sent, handle: SocketHandle | undefined, onSent: (error: Error | null) => void): void;
  on(event: 'message', listener: (message: Received, handle?: SocketHandle) => void): void;
  on(event: 'disconnect', listener: () => void): void;
}

export class HeldSockets {
  readonly #handles = new Map<string, SocketHandle>();

  serve(hub: SocketChannel<SocketReply, SocketRequest>): void {
    // A send fails only if the hub has died, which its exit shows.
    const send = (reply: SocketReply, handle?: SocketHandle) => hub.send(reply, handle, () => {});
    hub.on('message', (request, handle) => {
      if (request.type === 'list') for (const [name, held] of this.#handles) send({ type: 'socket', name }, held);
      else if (request.type === 'release') this.release(request.names);
      else if (handle) {
        this.release([request.name]);
        this.#handles.set(request.name, handle);
      }
      send({ type: 'done' });
    });
  }

  release(names = [...this.#handles.keys()]): void {
    for (const name of names) {
      this.#handles.get(name)?.close();
      this.#handles.delete(name);
    }
  }
}
