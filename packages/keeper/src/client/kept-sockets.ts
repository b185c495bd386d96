import { once } from 'node:events';
import type { Server } from 'node:net';
import type { SocketChannel, SocketHandle, SocketReply, SocketRequest } from '../held-sockets.ts';

/** A hub's side of the listening sockets that its keeper holds. */
export class KeptSockets {
  readonly #keeper: SocketChannel<SocketRequest, SocketReply>;
  /** Those of earlier hubs that this one does not listen on. */
  readonly #unused = new Map<string, SocketHandle>();
  readonly #used = new Set<string>();
  /** One for each request that the keeper has yet to answer, in order. */
  readonly #waiting: (() => void)[] = [];

  private constructor(keeper: SocketChannel<SocketRequest, SocketReply>) {
    this.#keeper = keeper;
    keeper.on('message', (reply, handle) => {
      if (reply.type === 'done') this.#waiting.shift()?.();
      else if (handle) this.#unused.set(reply.name, handle);
    });
    keeper.on('disconnect', () => {
      for (const resolve of this.#waiting.splice(0)) resolve();
    });
  }

  /** For a process that a keeper has started, once the hub before it has left. */
  static async inherit(): Promise<KeptSockets> {
    const sockets = new KeptSockets(process as SocketChannel<SocketRequest, SocketReply>);
    await sockets.#ask({ type: 'list' });
    return sockets;
  }

  /** The names of the earlier hubs' sockets that this one does not listen on. */
  get unused(): string[] {
    return [...this.#unused.keys()];
  }

  /** Has the server listen on an earlier hub's socket. Resolves to whether there is one of that name. */
  async resume(name: string, server: Server): Promise<boolean> {
    const handle = this.#unused.get(name);
    if (!handle) return false;
    this.#unused.delete(name);
    this.#used.add(name);
    await once(server.listen(handle), 'listening');
    return true;
  }

  /** Gives the keeper the socket of a server that listens. It has it by the time that any later `release` resolves. */
  hold(name: string, server: Server): void {
    this.#used.add(name);
    void this.#ask({ type: 'hold', name }, (server as Server & { _handle: SocketHandle })._handle);
  }

  /** The port of an unused socket is free once this resolves, and that of a used one once its server has closed too. */
  async release(names = [...this.#used, ...this.unused]): Promise<void> {
    await this.#ask({ type: 'release', names });
    for (const name of names) {
      this.#unused.get(name)?.close();
      this.#unused.delete(name);
      this.#used.delete(name);
    }
  }

  /** Also resolves if the keeper is dead, since it then holds nothing. */
  #ask(request: SocketRequest, handle?: SocketHandle): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      this.#keeper.send(request, handle, (error) => error && resolve());
    });
  }
}
