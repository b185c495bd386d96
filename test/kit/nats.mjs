// NATS servers on loopback, for the tests and the benchmark.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** One server, or a cluster of `count`. Each has a `name`, a `port`, a `store`, `kill()` and `start()`. */
export async function startNatsServers(program, folder, { count = 1, extra = '' } = {}) {
  const ports = [];
  for (let index = 0; index < 2 * count; index++) ports.push(await freePort());
  const routes = ports.slice(count).map((port) => `"nats://127.0.0.1:${port}"`);

  const servers = ports.slice(0, count).map((port, index) => {
    const name = `nats-${index}`;
    const file = join(folder, `${name}.conf`);
    const cluster =
      count > 1 ? `cluster { name: test, listen: "127.0.0.1:${ports[count + index]}", routes: [${routes}] }` : '';
    writeFileSync(
      file,
      `server_name: ${name}\nlisten: "127.0.0.1:${port}"\njetstream { store_dir: "${join(folder, name)}" }\n${cluster}\n${extra}`,
    );
    let child;
    return {
      name,
      port,
      store: join(folder, name),
      async start() {
        child = spawn(program, ['-c', file], { env: {}, stdio: ['ignore', 'ignore', 'pipe'] });
        const said = [];
        await new Promise((resolve, reject) => {
          createInterface({ input: child.stderr })
            .on('line', (line) => (line.includes('Server is ready') ? resolve() : said.push(line)))
            .on('close', () => reject(new Error(`nats-server did not start:\n${said.join('\n')}`)));
        });
      },
      async kill() {
        if (child.kill('SIGKILL')) await once(child, 'exit');
      },
    };
  });
  await Promise.all(servers.map((server) => server.start()));
  return {
    servers,
    url: servers.map(({ port }) => `nats://127.0.0.1:${port}`).join(),
    stop: () => Promise.all(servers.map((server) => server.kill())),
  };
}
