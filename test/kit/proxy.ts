import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** A TCP proxy to a loopback port, whose links the test can break. */
export async function startProxy(targetPort) {
  const sockets = new Set();
  /** The sockets of WebSocket links, by what is read from them. */
  const carriers = new Map();
  let lost;
  const losing = () => [...sockets].filter((socket) => lost && carriers.get(socket) === lost);
  function drop() {
    for (const socket of losing()) socket.unpipe().resume();
  }
  const proxy = {
    refusing: false,
    /** Stops forwarding on the present links without closing them. */
    freeze() {
      for (const socket of sockets) socket.unpipe().pause();
    },
    /** Drops the "requests" or the "replies" on every WebSocket, new ones too, until `mend`. Pages still load. */
    lose(what) {
      lost = what;
      drop();
    },
    mend() {
      for (const socket of losing()) socket.destroy(new Error('The link was broken.'));
      lost = undefined;
    },
    cut() {
      for (const socket of sockets) socket.destroy();
    },
  };
  const server = createServer((near) => {
    if (proxy.refusing) return near.destroy();
    const far = connect(Number(targetPort()), '127.0.0.1');
    for (const [one, other] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(one);
      one.on('error', () => other.destroy()).on('close', () => sockets.delete(one));
      one.pipe(other);
    }
    near.once('data', (head) => {
      if (!/^upgrade: websocket/im.test(head)) return;
      carriers.set(near, 'requests').set(far, 'replies');
      drop();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    proxy.cut();
  });
  return Object.assign(proxy, { port: server.address().port, url: `http://127.0.0.1:${server.address().port}` });
}

export const proxyTo = (hub) => startProxy(() => new URL(hub.url).port);
