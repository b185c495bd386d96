import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, readlinkSync, renameSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { connect, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setImmediate as nextTick, setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { spawnEditor } from '../kit/acp-client.ts';
import { certificateIn } from '../kit/certificate.ts';
import { natsServer, puppetCluster } from '../kit/cluster.ts';
import { puppetHub, puppetSession, TestHub } from '../kit/hub.ts';
import { install } from '../kit/installation.ts';
import { ended, isRunning } from '../kit/processes.ts';
import { begin } from '../kit/puppets.ts';
import { gate } from '../kit/waiting.ts';

/** `acphub run`, with its agent in the middle of the answer. */
async function running(hub, puppets, options) {
  const run = hub.cli(['run', 'Go', '--on-ask', 'allow'], options);
  const agent = await puppets.next();
  const turn = await agent.prompts.next();
  agent.say('Before, ');
  async function finish() {
    agent.say(`${await agent.ask()}, after.`);
    turn.end();
    expect(await run).toMatchObject({ exitCode: 0, stdout: 'Before, \n\nyes, after.' });
  }
  return { agent, finish };
}

const changeConfig = (hub, change) =>
  hub.configure({ ...JSON.parse(readFileSync(join(hub.home, 'config.json'), 'utf8')), ...change });

async function takenPort(port = 0, host = '127.0.0.1') {
  const server = createServer().listen(port, host);
  await once(server, 'listening');
  onTestFinished(() => server.close());
  return { port: server.address().port, free: () => once(server.close(), 'close') };
}

const expectOurs = (port, host) => expect(takenPort(port, host)).rejects.toMatchObject({ code: 'EADDRINUSE' });

/** Runs `meanwhile` after a crash, while the keeper is frozen and so cannot start the next hub. */
async function betweenHubs(hub, meanwhile) {
  // By the time that a hub answers, it has told its keeper that it came up.
  await fetch(`${hub.running.url}/healthz`);
  const { pid, keeperPid } = hub.running;
  process.kill(keeperPid, 'SIGSTOP');
  try {
    process.kill(pid, 'SIGKILL');
    await ended(pid);
    await meanwhile();
  } finally {
    process.kill(keeperPid, 'SIGCONT');
  }
  await expect.poll(() => hub.running.pid).not.toBe(pid);
}

describe("the hub's port", () => {
  test('stays ours after a crash, and a client that connects meanwhile is served by the next hub', async () => {
    const hub = await new TestHub().start();
    const port = hub.running.port.actual;
    for (const _ of ['bound', 'inherited']) {
      let response;
      await betweenHubs(hub, async () => {
        await expectOurs(port);
        const socket = connect(port, '127.0.0.1');
        await once(socket, 'connect');
        socket.write(`GET /healthz HTTP/1.1\r\nHost: 127.0.0.1:${port}\r\nConnection: close\r\n\r\n`);
        response = text(socket);
      });
      expect(await response).toMatch(/^HTTP\/1.1 200/);
    }
    await hub.json(['stop']);
    await takenPort(port);
  });

  test('refuses no connection during a restart', async () => {
    const hub = await new TestHub().start();
    const port = hub.running.port.actual;
    let restarted = false;
    const restarting = hub.json(['restart']).finally(() => (restarted = true));
    const errors = new Set();
    while (!restarted) {
      const socket = connect(port, '127.0.0.1').on('error', ({ code }) => errors.add(code));
      // The sleep only bounds the number of connections.
      await Promise.all([new Promise((resolve) => socket.end().resume().on('close', resolve)), sleep(5)]);
    }
    await restarting;
    expect([...errors]).not.toContain('ECONNREFUSED');
  });

  test('is in the keeper and the hub, and in no agent', { skip: process.platform !== 'linux' }, async () => {
    const { hub, agent } = await puppetSession();
    const { pid, keeperPid, port } = hub.running;
    const address = `0100007F:${port.actual.toString(16).toUpperCase().padStart(4, '0')}`;
    const rows = readFileSync('/proc/net/tcp', 'utf8')
      .split('\n')
      .map((line) => line.trim().split(/ +/));
    const inode = rows.find(([, local, , state]) => local === address && state === '0A')[9];
    const holds = (pid) =>
      readdirSync(`/proc/${pid}/fd`).some((fd) => {
        try {
          return readlinkSync(`/proc/${pid}/fd/${fd}`) === `socket:[${inode}]`;
        } catch {
          return false;
        }
      });
    expect([keeperPid, pid, agent.pid].map(holds)).toEqual([true, true, false]);
  });

  test('follows a new host, TLS and a new port in config.json, and only what is no longer used is let go', async () => {
    const hub = new TestHub();
    hub.configure({ port: 0 });
    await hub.start([]);
    const port = hub.running.port.actual;
    const restartWith = async (change) => {
      changeConfig(hub, change);
      await hub.json(['restart']);
    };

    await restartWith({ host: '0.0.0.0', behindProxy: true });
    await betweenHubs(hub, () => expectOurs(port, '0.0.0.0'));
    expect([hub.running.port.actual, (await fetch(`${hub.url}/healthz`)).status]).toEqual([port, 200]);

    const tls = await certificateIn(hub.root);
    await restartWith({ host: '127.0.0.1', tls });
    const { url: plainUrl } = hub.running;
    const plainPort = Number(new URL(plainUrl).port);
    await betweenHubs(hub, () => Promise.all([expectOurs(port), expectOurs(plainPort)]));
    const [response] = await once(get(`https://127.0.0.1:${port}/healthz`, { ca: readFileSync(tls.cert) }), 'response');
    expect([response.resume().statusCode, hub.running.url]).toEqual([200, plainUrl]);

    const other = await takenPort();
    await other.free();
    await restartWith({ port: other.port, tls: undefined });
    await Promise.all([takenPort(port), takenPort(plainPort)]);
    await betweenHubs(hub, () => expectOurs(other.port));
  });

  test('is not given up for a host on which another program has it', {
    skip: process.platform !== 'linux',
  }, async () => {
    const { port } = await takenPort();
    const hub = new TestHub();
    hub.configure({ host: '127.0.0.2', port, behindProxy: true });
    const { pid } = (await hub.start([])).running;
    for (const host of ['127.0.0.1', '0.0.0.0']) {
      changeConfig(hub, { host });
      expect((await hub.cli(['restart'])).stderr).toMatch(/was not replaced.*is taken by another program/);
    }
    expect(hub.running.pid).toBe(pid);
  });
});

describe('`acphub restart`', () => {
  test('a foreground hub keeps its process, its flags and its picked port, and every kind of client rides through', async () => {
    const { hub, puppets } = await puppetHub();
    await hub.start(['--port', '0', '--public-url', 'https://hub.example.com']);
    const { finish } = await running(hub, puppets);
    const editor = await spawnEditor(hub);
    const id = await editor.create();
    const agent = await puppets.next();
    const turn = await begin(editor, id, agent);
    const answer = agent.ask();
    const ask = await editor.asks.next();
    const queued = hub.cli(['send', id, 'Next', '--wait']);
    await hub.shows(id, ({ queued }) => queued === 1);
    const before = await hub.json(['status']);

    const { restarted } = await hub.json(['restart']);
    const after = await hub.json(['status']);
    expect(after).toMatchObject({ url: 'https://hub.example.com', keeperPid: hub.process.pid, pid: restarted[0].pid });
    expect([hub.running.url, await isRunning(before.pid)]).toEqual([hub.url, false]);

    await finish();
    ask.choose('yes');
    agent.say(await answer);
    turn.end();
    expect([(await turn.response).stopReason, editor.asks.all.length]).toEqual(['end_turn', 1]);
    (await agent.prompts.next()).end();
    expect([(await queued).exitCode, editor.text()]).toEqual([0, 'yes']);
  });

  test("a background hub moves to a new port, and a caller's secret is still there for the next agent", async () => {
    const { hub, puppets } = await puppetHub({ config: { port: 0 } });
    const { finish } = await running(hub, puppets, { env: { SECRET: 'only in memory' } });
    const { port, free } = await takenPort();
    await free();
    changeConfig(hub, { port });
    expect((await hub.cli(['restart'])).stderr).toContain(`now at http://127.0.0.1:${port}`);
    expect((await hub.json(['status'])).url).toBe(`http://127.0.0.1:${port}`);
    await finish();

    await hub.crash();
    const [{ id }] = await hub.json(['ls']);
    await hub.json(['sleep', id]);
    await hub.json(['send', id, 'Again']);
    expect((await puppets.next()).env.SECRET).toBe('only in memory');
    expect((await execa('grep', ['-rl', 'only in memory', hub.home], { reject: false })).stdout).toBe('');
  });

  test('it leaves the hub running if the next one could not start, and says why', async () => {
    const { hub, puppets } = await puppetHub({ config: { port: 0 } });
    const { finish } = await running(hub, puppets);
    const { pid } = hub.running;
    const config = readFileSync(join(hub.home, 'config.json'), 'utf8');
    for (const [change, words] of [
      [{ maxAgents: 'many' }, 'maxAgents'],
      [{ port: (await takenPort()).port }, 'is taken by another program'],
      [{ nats: { url: '127.0.0.1:1' } }, 'cannot join or leave a cluster'],
    ]) {
      changeConfig(hub, change);
      const { exitCode, stderr } = await hub.cli(['restart']);
      expect([exitCode, stderr]).toEqual([1, expect.stringMatching(new RegExp(`was not replaced.*${words}`, 's'))]);
      writeFileSync(join(hub.home, 'config.json'), config);
    }
    expect(hub.running.pid).toBe(pid);
    await finish();
  });

  test('it waits for a session that is being made, which is made once', async () => {
    const [asked, made] = [gate(), gate()];
    const { hub, puppets } = await puppetHub({
      'session/new': () => asked.open() ?? made.opened.then(() => ({ sessionId: 'native' })),
    });
    const creating = (await hub.start()).json(['new', '--name', 'late']);
    await asked.opened;
    const restarting = hub.json(['restart']);
    await expect.poll(() => hub.log).toContain('the next hub is waiting');
    made.open();
    await Promise.all([creating, restarting]);
    expect([await hub.json(['ls']), puppets.all]).toMatchObject([[{ name: 'late' }], [{}]]);
  });

  test('`stop --wait` still waits after it, and with no hub it starts one', async () => {
    const { hub, a, id, agent } = await puppetSession({ config: { port: 0 } });
    const turn = await begin(a, id, agent);
    const stopping = hub.cli(['stop', '--wait']);
    await once(stopping.stderr, 'data');
    await hub.json(['restart']);
    expect([(await hub.cli(['send', id, 'Late'])).exitCode, (await hub.json(['status'])).stopping]).toEqual([6, true]);
    turn.end();
    expect([(await stopping).exitCode, (await hub.process).exitCode]).toEqual([0, 0]);
    expect(await hub.json(['restart'])).toEqual({ restarted: [] });
    expect(await hub.json(['status', id])).toMatchObject({ status: 'asleep' });
  });
});

test("an editor's answer that a crash swallows is given to the next hub, and not asked for again", async () => {
  const { hub, puppets } = await puppetHub();
  const editor = await spawnEditor(await hub.start());
  const id = await editor.create();
  const agent = await puppets.next();
  await begin(editor, id, agent);
  const answer = agent.ask();
  const ask = await editor.asks.next();
  process.kill(hub.running.pid, 'SIGSTOP');
  ask.choose('yes');
  // The bridge takes its input in order, and refuses this by itself.
  await nextTick();
  await expect(editor.prompt(id, 'x'.repeat(33 * 2 ** 20))).rejects.toThrow('32 MB');
  await hub.crash();
  expect([await answer, editor.asks.all.length]).toEqual(['yes', 1]);
});

test('a keeper that can open no file keeps its hub, and says why it cannot restart', {
  skip: process.platform !== 'linux',
}, async () => {
  const { hub, a, id, agent } = await puppetSession();
  const turn = await begin(a, id, agent);
  const limitFiles = (limit) => execa('prlimit', ['--pid', String(hub.process.pid), `--nofile=${limit}:`]);
  await limitFiles(readdirSync(`/proc/${hub.process.pid}/fd`).length + 2);
  expect(await hub.cli(['restart'])).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('EMFILE') });
  await limitFiles(1024);
  turn.end();
  expect(await turn.response).toMatchObject({ stopReason: 'end_turn' });
});

describe('an upgrade', () => {
  async function installedHub() {
    const { hub, puppets } = await puppetHub({ config: { port: 0 } });
    const folder = join(hub.root, 'installed');
    hub.command = install(folder, '7.0.0');
    return { hub, folder, ...(await running(hub, puppets)) };
  }

  test('in place is taken up by the next command, once it loads, and the turn finishes', async () => {
    const { hub, folder, finish } = await installedHub();
    const before = await hub.json(['status']);
    writeFileSync(join(dirname(install(folder, '7.0.1')), 'commands/serve.js'), 'half of a file');
    const { stdout, stderr } = await hub.cli(['status', '--json']);
    expect([JSON.parse(stdout), stderr]).toEqual([
      { ...before, disk: expect.anything() },
      expect.stringContaining('The hub was not replaced'),
    ]);

    install(folder, '7.0.2');
    const statuses = await Promise.all([hub.json(['status']), hub.json(['status'])]);
    for (const status of statuses)
      expect(status).toMatchObject({ version: '7.0.2', url: before.url, keeperPid: before.keeperPid });
    await finish();
  });

  test('that loads and then fails leaves the turn to the version before it', async () => {
    const { hub, finish } = await installedHub();
    const working = hub.command;
    hub.command = install(join(hub.root, 'other'), '8.0.0');
    const loadedThenFails = `import { writeSync } from 'node:fs'; import { Socket } from 'node:net';
      writeSync(4, '\\0\\0\\0\\x11\\0\\0\\0\\0{"type":"loaded"}');
      export const serve = () => new Promise((_, fail) => new Socket({ fd: 3 }).once('data', () => fail(new Error('No good'))));`;
    writeFileSync(join(hub.root, 'other/dist/commands/serve.js'), loadedThenFails);
    expect(await hub.cli(['restart'])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/not replaced.*No good/),
    });
    hub.command = working;
    expect(await hub.json(['status'])).toMatchObject({ version: '7.0.0' });
    await finish();
  });

  test('elsewhere is only advised, until `restart` changes to it', async () => {
    const { hub, finish } = await installedHub();
    hub.command = install(join(hub.root, 'other'), '8.0.0');
    const { stdout, stderr } = await hub.cli(['status', '--json']);
    expect([JSON.parse(stdout).version, stderr]).toEqual(['7.0.0', expect.stringContaining('`acphub restart`')]);
    await hub.json(['restart']);
    await hub.crash();
    expect(await hub.cli(['status'])).toMatchObject({ stdout: expect.stringContaining('acphub 8.0.0'), stderr: '' });
    await finish();
  });
});

test('after a crash, a mistake in config.json ends no turn, and the log says that the hub died', async () => {
  const { hub, puppets } = await puppetHub({ config: { port: 0 } });
  const { finish } = await running(hub, puppets);
  writeFileSync(join(hub.home, 'config.json'), '{');
  await hub.crash();
  await finish();
  expect(hub.log).toContain('"cause":"SIGKILL"');
  expect(await hub.json(['ls'])).toMatchObject([{ status: 'idle' }]);
});

test('a crash does not apply a new port, be it free or taken, and a restart then does', async () => {
  const { hub, puppets } = await puppetHub({ config: { port: 0 } });
  const a = await (await hub.start([])).connect();
  const [id, agent] = [await a.create(), await puppets.next()];
  await begin(a, id, agent);
  const other = await takenPort();
  changeConfig(hub, { port: other.port });
  await hub.crash();
  await other.free();
  await hub.crash();
  expect([hub.running.url, await hub.json(['ls'])]).toMatchObject([hub.url, [{ status: 'working' }]]);
  await hub.json(['restart']);
  expect(hub.running.port.actual).toBe(other.port);
});

describe('while no hub runs', () => {
  /** A turn whose hub is killed, and the next kept from coming up until `mend`. */
  async function withoutHub() {
    const { hub, puppets } = await puppetHub();
    hub.command = install(join(hub.root, 'installed'), '7.0.0');
    const a = await (await hub.start()).connect();
    const [id, agent] = [await a.create(), await puppets.next()];
    await begin(a, id, agent);
    const serve = join(dirname(hub.command), 'commands/serve.js');
    renameSync(serve, `${serve}.away`);
    process.kill(hub.running.pid, 'SIGKILL');
    return { hub, id, agent, mend: () => renameSync(`${serve}.away`, serve) };
  }

  test('what an agent wrote and its exit are told by the next', async () => {
    const { hub, id, agent, mend } = await withoutHub();
    agent.say('Last words');
    agent.order('exit', { code: 3, stderr: 'out of luck' });
    await ended(agent.pid);
    mend();
    expect((await hub.cli(['wait', id])).stderr).toMatch(/exit code 3.*out of luck/s);
    expect((await hub.connect({ load: id })).text()).toBe('Last words');
  });

  test('the keeper tries again for a while, then ends the agents and itself, and the turn says why', async () => {
    const { hub, id, agent, mend } = await withoutHub();
    const { exitCode, stderr } = await hub.process;
    expect([exitCode > 0, stderr]).toEqual([true, expect.stringMatching(/serve\.js.*keeps failing to start/s)]);
    expect([await isRunning(agent.pid), existsSync(join(hub.home, 'hub.json'))]).toEqual([false, false]);
    mend();
    await hub.start();
    expect((await hub.cli(['wait', id])).stderr).toMatch(/kept failing to start \(Cannot find module.*serve\.js/);
    expect(existsSync(join(hub.home, 'keepers/hub/gave-up.json'))).toBe(false);
  });

  test('`stop` still stops the agents', async () => {
    const { hub, agent } = await withoutHub();
    await once(hub.process.stderr, 'data');
    expect([await hub.json(['stop']), await isRunning(agent.pid)]).toEqual([{ stopped: true }, false]);
  });
});

test('with keeper and hub both killed, the next start ends the agent and its command, but not from a copy of the home', async () => {
  const { hub, a, id, agent } = await puppetSession();
  await begin(a, id, agent);
  agent.order('spawn', { script: '', detached: true });
  const pids = [agent.pid, await agent.spawned.next()];
  const copy = new TestHub();
  await execa('cp', ['-R', join(hub.home, 'keepers'), copy.home]);
  await copy.start();
  await hub.killBoth();
  expect(await Promise.all(pids.map(isRunning))).toEqual([true, true]);
  await hub.start();
  expect(await Promise.all(pids.map(isRunning))).toEqual([false, false]);
  expect(await hub.json(['status', id])).toMatchObject({ status: 'interrupted' });
});

test.skipIf(!natsServer)(
  "a worker's turn goes on through a restart, a crash, and a crash while NATS is away",
  async () => {
    const { nats, hub, worker, puppets } = await puppetCluster();
    const a = await hub.connect();
    const id = await a.create();
    const agent = await puppets.next();
    const turn = await begin(a, id, agent);
    await hub.json(['workers', 'drain', 'one']);

    let renaming = true;
    const renames = (async () => {
      for (let count = 0; renaming; count++)
        await a.request('session/set_title', { sessionId: id, title: `Name ${count}` });
    })();
    agent.say('One, ');
    expect((await worker.json(['restart'])).restarted).toMatchObject([
      { name: 'worker-one', keeperPid: worker.process.pid },
    ]);
    renaming = false;
    await renames;

    agent.say('two, ');
    await worker.crash();
    await nats.servers[0].kill();
    for (const each of [hub, worker])
      expect((await each.cli(['restart'])).stderr).toMatch(/not replaced.*NATS at .* cannot be reached/);
    const crashed = worker.crash();
    agent.say('three.');
    turn.end();
    await nats.servers[0].start();
    await crashed;
    expect([(await turn.response).stopReason, a.text(), a.remarks]).toEqual(['end_turn', 'One, two, three.', []]);
    await expect.poll(() => hub.json(['workers'])).toMatchObject([{ draining: true }]);
  },
);

test('`doctor` and `status` show the keeper', async () => {
  const hub = await new TestHub().start();
  const { pid, keeperPid } = hub.running;
  const [doctor, status] = await Promise.all(
    ['doctor', 'status'].map((name) => hub.cli([name], { env: { PATH: hub.cwd } })),
  );
  expect(doctor.stdout).toContain(`process ${keeperPid} runs the hub (process ${pid}`);
  expect(status.stdout).toContain(`${pid}, under the keeper ${keeperPid}`);
});
