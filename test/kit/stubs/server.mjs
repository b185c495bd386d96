import { once } from 'node:events';
import { createServer } from 'node:http';

/** Serves on loopback. A mistake in a script goes to `refuse`, which should send a 400: agents retry a 5xx. */
export async function startStubServer(handle, refuse) {
  const server = createServer((req, res) => {
    handle(req, res).catch((error) =>
      res.headersSent || res.destroyed ? res.destroy() : refuse(res, `stub: ${error.stack}`),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

export function sendJson(res, status, body, headers) {
  res.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}
