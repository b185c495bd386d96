import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { puppetHub, TestHub } from '../kit/hub.ts';
import { becomes, joinWorker, runWorker, stateOf } from '../kit/machines.ts';
import { ended } from '../kit/processes.ts';
import { proxyTo } from '../kit/proxy.ts';
import { begin } from '../kit/puppets.ts';
import { filesIn } from '../kit/repository.ts';
import { assignments, endRelayedWorker, writeSsh } from '../kit/ssh.ts';

/** A hub, and a worker behind a proxy whose puppet is in the middle of a turn. */
async function midTurn() {
  const hub = await new TestHub().start();
  const { hub: box, puppets } = await puppetHub();
  const proxy = await proxyTo(hub);
  await joinWorker(hub, box, 'box', { through: proxy.url });
  const a = await hub.connect();
  const id = await a.create(undefined, { cwd: box.cwd, _meta: { acphub: { worker: 'box' } } });
  const agent = await puppets.next();
  return { hub, box, puppets, proxy, a, id, agent, turn: await begin(a, id, agent) };
}

describe('joining', () => {
  test('takes one command on each machine, and leaves the sessions that there are where they are', async () => {
    const [hub, box] = [await new TestHub().start(), new TestHub()];
    await hub.cli(['run', '--agent', 'demo', '--name', 'old', 'hello']);
    const { stdout } = await hub.cli(['workers', 'invite', 'box']);
    const [, link] = /^acphub worker --join '(.*)'$/.exec(stdout);
    expect(await stateOf(hub, 'box')).toBe('invited');
    await runWorker(box, 'box', ['--join', link, '--label', 'gpu=yes']);
    expect(await new TestHub().cli(['worker', '--join', link])).toMatchObject({
      exitCode: 5,
      stderr: expect.stringContaining('was used or has expired'),
    });

    await box.kill('SIGTERM');
    await box.start();
    expect(await hub.json(['workers'])).toMatchObject([
      { name: 'local' },
      { name: 'box', state: 'ready', labels: { gpu: 'yes' }, version: expect.any(String) },
    ]);
    await hub.json(['new', '--agent', 'demo', '--name', 'there', '--label', 'gpu=yes', '--cwd', box.cwd]);
    await hub.json(['new', '--agent', 'demo', '--name', 'here']);
    expect((await hub.json(['ls'])).map(({ name, worker }) => `${name} ${worker}`)).toEqual([
      'here undefined',
      'there box',
      'old undefined',
    ]);

    const { credential } = JSON.parse(filesIn(box.home)['workers/box/hub.json']).dials;
    for (const secret of [credential, link.split('.').at(-1)])
      expect(JSON.stringify(filesIn(hub.home))).not.toContain(secret);
    expect((await box.cli(['ls', '--url', hub.url], { env: { ACPHUB_TOKEN: credential } })).exitCode).toBe(5);
  });

  test('needs TLS beyond loopback, and a certificate that it can trust', async () => {
    const [hub, box] = [new TestHub(), new TestHub()];
    const [cert, key] = ['cert.pem', 'key.pem'].map((name) => join(hub.root, name));
    const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=IP:127.0.0.1'];
    await execa('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', ...subject, '-keyout', key, '-out', cert]);
    await hub.start(['--port', '0', '--tls-cert', cert, '--tls-key', key]);
    const { url } = await hub.json(['workers', 'invite', 'box']);
    expect(
      (await box.cli(['worker', '--join', url.replace('https://127.0.0.1', 'http://hub.invalid')])).stderr,
    ).toContain('unencrypted');
    expect((await box.cli(['worker', '--join', url.slice(0, -1)])).stderr).toContain("not a worker's link");
    expect((await box.cli(['worker', '--join', url])).stderr).toContain('NODE_EXTRA_CA_CERTS');
    box.env.NODE_EXTRA_CA_CERTS = cert;
    await runWorker(box, 'box', ['--join', url]);
    expect(await stateOf(hub, 'box')).toBe('ready');
  });

  test('a worker that is removed ends its agents, and its sessions can be read and deleted', async () => {
    const { hub, box, id, agent } = await midTurn();
    expect(await hub.json(['workers', 'remove', 'box'])).toEqual({ name: 'box', sessions: 1 });
    expect(await box.process).toMatchObject({ exitCode: 5, stderr: expect.stringContaining('it was removed') });
    await ended(agent.pid);
    expect((await box.cli(['worker'])).exitCode).toBe(5);
    expect((await hub.cli(['log', id])).stdout).toContain('go');
    expect(await hub.json(['rm', id])).toEqual([{ id, away: 'box' }]);
  });

  test('a worker that wakes to find its name taken yields', async () => {
    const { hub, box, agent, turn } = await midTurn();
    expect((await hub.cli(['workers', 'invite', 'box'])).stderr).toContain('box is linked already');
    const { pid } = box.running;
    process.kill(pid, 'SIGSTOP');
    const { hub: replacement } = await puppetHub();
    await becomes(hub, 'box', 'away');
    await joinWorker(hub, replacement).finally(() => process.kill(pid, 'SIGCONT'));
    await expect(turn.response).rejects.toThrow('The worker box stopped unexpectedly');
    expect((await box.process).exitCode).not.toBe(0);
    await ended(agent.pid);
    expect((await hub.json(['workers']))[1]).toMatchObject({ state: 'ready', folders: [replacement.cwd] });
  });
});

describe('away', () => {
  test('its agent goes on through a cut link and through restarts of both ends, and everything arrives once', async () => {
    const { hub, box, proxy, a, id, agent } = await midTurn();
    Object.assign(proxy, { refusing: true }).cut();
    agent.say('one ');
    await hub.shows(id, ({ status }) => status === 'unreachable');
    await a.isTold(/The worker box is lost/);
    expect(await hub.cli(['send', id, 'never'])).toMatchObject({
      exitCode: 4,
      stderr: expect.stringContaining('nothing was done'),
    });
    await box.crash();
    agent.say('two ');
    await hub.restart();
    proxy.refusing = false;
    await hub.shows(id, ({ status }) => status === 'working');
    await box.json(['restart']);
    agent.say('three');
    agent.turn.end();
    expect(await hub.json(['wait', id])).toMatchObject({ outcome: { stopReason: 'end_turn' } });
    expect([(await hub.connect({ load: id })).text(), agent.prompts.all.length]).toEqual(['one two three', 1]);
  });

  test('`wait` says that its session is unreachable, whether or not the turn has ended', async () => {
    const { hub, proxy, id, turn } = await midTurn();
    const goesAway = async () => {
      Object.assign(proxy, { refusing: true }).cut();
      await hub.shows(id, ({ status }) => status === 'unreachable');
    };
    await goesAway();
    expect((await hub.cli(['wait', id, '--timeout', '0.1'])).stderr).toContain('the status is unreachable');
    proxy.refusing = false;
    turn.end();
    await turn.response;
    await goesAway();
    expect(await hub.cli(['wait', id])).toMatchObject({
      exitCode: 0,
      stdout: 'unreachable',
      stderr: expect.stringContaining('The worker box is away'),
    });
  });

  test('an approval that fails while the worker is paused never takes effect', async () => {
    const { hub, box, id, agent } = await midTurn();
    const answer = agent.ask();
    await hub.shows(id, ({ asks }) => asks.length > 0);
    const { pid } = box.running;
    process.kill(pid, 'SIGSTOP');
    expect((await hub.cli(['approve', id]).finally(() => process.kill(pid, 'SIGCONT'))).exitCode).toBe(4);
    await becomes(hub, 'box', 'ready');
    await hub.json(['deny', id]);
    expect(await answer).toBe('no');
  });

  test('a session that was deleted meanwhile has its agent ended when the worker is back', async () => {
    const { hub, proxy, id, agent } = await midTurn();
    Object.assign(proxy, { refusing: true }).cut();
    expect(await hub.json(['rm', id])).toEqual([{ id, away: 'box' }]);
    proxy.refusing = false;
    await ended(agent.pid);
    expect(await hub.json(['ls'])).toEqual([]);
  });
});

describe('through ssh', () => {
  /** Its ssh runs the command at once, in the other machine's home. */
  async function withFakeSsh() {
    const hub = new TestHub();
    const { hub: box, puppets } = await puppetHub();
    const connect = (env) =>
      writeSsh(hub, `echo Welcome\nfor last; do :; done\nexec /usr/bin/env -i ${assignments(env)} /bin/sh -c "$last"`);
    endRelayedWorker(hub, box, 'box');
    connect(box.env);
    return { hub: await hub.start(), box, puppets, connect };
  }

  test('the worker outlives its ssh and the hub, and is started again after a reboot', async () => {
    const { hub, box, puppets } = await withFakeSsh();
    expect(await hub.json(['workers', 'add', 'ssh://me@box.example', '--folder', box.cwd])).toMatchObject({
      name: 'box',
      state: 'ready',
    });
    const { id } = await hub.json(['new', '--worker', 'box', '--cwd', box.cwd]);
    await hub.json(['send', id, 'go']);
    const agent = await puppets.next();
    const turn = await agent.prompts.next();
    await hub.restart('SIGKILL');
    turn.end();
    expect(await hub.json(['wait', id])).toMatchObject({ outcome: { stopReason: 'end_turn' } });

    const before = box.running;
    for (const pid of [before.keeperPid, before.pid]) process.kill(pid, 'SIGKILL');
    await hub.shows(id, ({ status }) => status === 'asleep');
    expect(box.running.keeperPid).not.toBe(before.keeperPid);
    const { keeperPid } = box.running;
    await hub.json(['workers', 'remove', 'box']);
    await ended(keeperPid);
  });

  test('says what to run if ssh, Node or acphub will not do, and finds them where only a login shell would', async () => {
    const { hub, box, connect } = await withFakeSsh();
    const adding = async () => (await hub.cli(['workers', 'add', 'box'])).stderr;
    writeSsh(hub, 'echo "Host key verification failed." >&2; exit 255');
    expect(await adding()).toMatch(/Host key verification failed.*`ssh ssh:\/\/box true`/);

    const bare = join(box.root, 'bare');
    mkdirSync(bare);
    for (const name of ['sh', 'sed']) symlinkSync(`/bin/${name}`, join(bare, name));
    connect({ ...box.env, PATH: bare, SHELL: '/bin/false' });
    expect(await adding()).toMatch(/box has no Node. Install Node 20.19/);
    symlinkSync(process.execPath, join(bare, 'node'));
    expect(await adding()).toContain('box has no acphub. Run `npm install -g acphub` on box');
    expect(await hub.json(['workers'])).toEqual([]);
    expect((await hub.cli(['workers', 'add', 'ssh://-oProxyCommand=x'])).exitCode).toBe(2);

    connect({ ...box.env, PATH: bare });
    expect(await adding()).toContain('box is ready');
  });
});
