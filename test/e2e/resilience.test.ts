import { once } from 'node:events';
import { chmodSync, copyFileSync, cpSync, existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { DatabaseSync } from '@photostructure/sqlite';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { EVERYTHING } from '../kit/acp-client.ts';
import { acphub } from '../kit/binaries.mjs';
import { puppetHub, puppetSession, TestHub } from '../kit/hub.ts';
import { ended } from '../kit/processes.ts';
import { begin, YES_NO } from '../kit/puppets.ts';
import { realSession, tool } from '../kit/real-agents.ts';
import { repository } from '../kit/scratch.ts';

describe('a home that cannot be used gives a clear message and is left as it was', () => {
  const withSql = (sql) => (file) => {
    const database = new DatabaseSync(file);
    database.exec(sql);
    database.close();
  };

  test.each([
    [
      'garbage',
      (file) => writeFileSync(file, 'not a database '.repeat(1000)),
      'It is not a database: restore a backup',
    ],
    [
      'cut short',
      (file) => writeFileSync(file, readFileSync(join(repository, 'test/fixtures/format-1.db')).subarray(0, 9000)),
      'It is damaged: restore a backup',
    ],
    ['from a newer acphub', withSql('CREATE TABLE future (a); PRAGMA user_version = 99'), 'written by a newer acphub'],
    ["another program's", withSql('CREATE TABLE recipes (a)'), "another program's database"],
  ])('a database that is %s', async (_, spoil, words) => {
    const hub = new TestHub();
    const file = join(hub.home, 'acphub.db');
    spoil(file);
    const before = readFileSync(file);
    for (const args of [['serve', '--port', '0'], ['ls']])
      expect(await hub.cli(args)).toMatchObject({ failed: true, stderr: expect.stringContaining(words) });
    expect(readFileSync(file).equals(before)).toBe(true);
  });

  test('a read-only home', async () => {
    const hub = new TestHub();
    // Root may write anywhere, so under root this runs as nobody, on a copy that nobody can read.
    for (const part of ['dist', 'package.json', 'node_modules/@photostructure/sqlite', 'node_modules/node-gyp-build']) {
      cpSync(join(repository, part), join(hub.root, part), { recursive: true });
    }
    chmodSync(hub.root, 0o755);
    chmodSync(hub.home, 0o555);
    const uid = process.getuid() === 0 ? 65_534 : undefined;
    const { stderr } = await execa(process.execPath, [join(hub.root, 'dist/acphub.cjs'), 'serve'], {
      uid,
      cwd: hub.root,
      env: hub.env,
      extendEnv: false,
      reject: false,
    });
    expect(stderr).toMatch(/The home folder .* cannot be used \(EACCES.*make the folder writable/);
  });

  test('a full disk pauses the agent and says so; what clients saw is there afterwards', async () => {
    const { hub, puppets } = await puppetHub();
    const limited = [
      '-c',
      'ulimit -f 2000; exec "$@"',
      'sh',
      process.execPath,
      acphub,
      'serve',
      '--port',
      '0',
      '--json',
    ];
    hub.process = execa('/bin/sh', limited, { env: hub.env, extendEnv: false, reject: false });
    hub.url = JSON.parse((await once(createInterface({ input: hub.process.stdout }), 'line'))[0]).url;
    const a = await hub.connect({ capabilities: EVERYTHING });
    const id = await a.create();
    const agent = await puppets.next();
    await begin(a, id, agent);
    for (let index = 0; index < 100; index++) agent.say('x'.repeat(50_000));

    expect((await a.until(() => a.updates('notice')[0])).description).toMatch(/acphub\.db failed.*free (some )?space/);
    await expect(a.prompt(id, 'more')).rejects.toThrow(/free (some )?space/);
    await hub.restart();
    const b = await hub.connect({ load: id });
    expect(b.text().length).toBe(a.text().length);
    expect(b.calls(id)).toMatchObject([{ title: 'The turn was interrupted' }]);
  });

  test('a taken port', async () => {
    const squatter = createServer().listen(0, '127.0.0.1');
    await once(squatter, 'listening');
    onTestFinished(() => squatter.close());
    const { port } = squatter.address();
    expect(await new TestHub().cli(['serve', '--port', String(port)])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining(`Port ${port} is taken`),
    });
  });
});

test.runIf(process.platform === 'linux')('an agent is ended although the keeper can open no file', async () => {
  const { hub, a, id, agent } = await puppetSession();
  const limitFiles = (limit) => execa('prlimit', ['--pid', String(hub.process.pid), `--nofile=${limit}:`]);
  await limitFiles(0);
  await a.request('_acphub/sleep', { sessionId: id });
  await ended(agent.pid);
  await limitFiles(1024);
  expect(await hub.json(['status', id])).toMatchObject({ status: 'asleep' });
});

test('ten commands that race to start the hub start one', async () => {
  const hub = new TestHub();
  const results = await Promise.all(Array.from({ length: 10 }, () => hub.json(['status'])));
  expect(new Set(results.map(({ url }) => url)).size).toBe(1);
  await hub.json(['stop']);
  // The hubs that lost the race must not take over now.
  expect(await hub.json(['stop'])).toEqual({ stopped: false });
  expect(hub.log.match(/the hub is running/g)).toHaveLength(1);
});

test('a hub whose home is removed ends its agents and stops, and leaves the next hub there alone', async () => {
  const { hub, agent } = await puppetSession();
  const old = hub.process;
  rmSync(hub.home, { recursive: true });
  await hub.start();
  expect((await old).exitCode).toBe(0);
  await agent.gone;
  expect(await hub.json(['status'])).toMatchObject({ url: hub.url });
});

test('`stop --wait` lets a turn finish, says what it waits for, and starts no other', async () => {
  const { hub, a, id, agent, puppets } = await puppetSession();
  const turn = await begin(a, id, agent);
  await hub.json(['send', id, 'Queued']);
  const stopping = hub.cli(['stop', '--wait']);
  let said = '';
  stopping.stderr.on('data', (text) => (said += text));
  await once(stopping.stderr, 'data');
  expect(await hub.cli(['send', id, 'Late'])).toMatchObject({
    exitCode: 6,
    stderr: expect.stringContaining('about to stop'),
  });
  const answer = agent.ask();
  await hub.cli(['wait', id, '--for', 'action']);
  await expect.poll(() => said).toMatch(/Waiting for the turn of .* waits for an answer/);
  await hub.json(['approve', id]);
  agent.say(await answer);
  turn.end();
  expect([(await turn.response).stopReason, (await stopping).exitCode, a.text()]).toEqual(['end_turn', 0, 'yes']);
  expect(agent.prompts.all).toHaveLength(1);
  await hub.start();
  expect((await (await puppets.next()).prompts.next()).params.prompt[0].text).toBe('Queued');
});

test("a busy Claude Code and its command end with the hub's death", async () => {
  const { hub, model, a, id } = await realSession('claude');
  const pids = join(hub.cwd, 'pids');
  await execa('mkfifo', [pids]);
  model.plays(tool('Bash', { command: `trap '' TERM; echo $$ $PPID > ${pids}; while true; do sleep 1; done` }));
  a.prompt(id, 'Run').catch(() => {});
  (await a.asks.next()).choose('allow');
  const { stdout } = await execa('cat', [pids]);
  await hub.kill('SIGKILL');
  for (const pid of stdout.split(' ')) await ended(pid);
});

describe('an agent that misbehaves harms only its own session, and the turn says why', () => {
  const flood = (count, send) => (agent) => {
    for (let index = 0; index < count; index++) send(agent, String(index));
  };

  test.each([
    [
      'writes an endless line',
      (agent) => agent.order('write', { stream: 'stdout', text: 'x'.repeat(1024), times: 70_000 }),
      'a line of over 64 MB',
    ],
    [
      'asks without end',
      flood(300, (agent, id) =>
        agent.request('session/request_permission', { toolCall: { toolCallId: id }, options: YES_NO }),
      ),
      'over 256 requests',
    ],
    [
      'opens calls without end',
      flood(5000, (agent, toolCallId) => agent.update('tool_call', { toolCallId, title: 'Call' })),
      'over 4096 tool calls',
    ],
    [
      'floods stderr and dies',
      (agent) => agent.order('exit', { code: 2, stderr: `${'noise\n'.repeat(5_000_000)}the last words` }),
      'the last words',
    ],
  ])('one that %s', async (_, misbehave, words) => {
    const { hub, puppets } = await puppetHub({ env: { NODE_OPTIONS: '--max-old-space-size=256' } });
    const a = await (await hub.start()).connect();
    const [bad, good] = [await a.create(), await a.create()];
    const [badAgent, goodAgent] = puppets.all;
    const [badTurn, goodTurn] = [await begin(a, bad, badAgent), await begin(a, good, goodAgent)];
    misbehave(badAgent);
    await expect(badTurn.response).rejects.toThrow(words);
    goodTurn.end();
    expect(await goodTurn.response).toMatchObject({ stopReason: 'end_turn' });
  });

  test('one that answers twice does not end the next turn, and one nested too deep is skipped', async () => {
    const { hub, a, id, agent } = await puppetSession();
    const first = await begin(a, id, agent);
    first.end();
    await first.response;
    const second = await begin(a, id, agent);
    first.end('refusal');
    const deep = `{"method":"session/update","params":{"update":{"sessionUpdate":"x","a":${'['.repeat(50_000)}${']'.repeat(50_000)}}}}\n`;
    agent.order('write', { stream: 'stdout', text: deep });
    second.end();
    expect(await second.response).toMatchObject({ stopReason: 'end_turn' });
    expect(hub.log).toContain('nested over 200 levels');
  });

  test('one that never confirms a setting is not waited for', async () => {
    const { a, id } = await puppetSession({ 'session/set_mode': () => {}, config: { timeouts: { start: 3 } } });
    await expect(a.set(id, 'mode', 'plan')).rejects.toThrow('did not confirm the change');
  });
});

describe('stored data', () => {
  test('a backup taken during a turn is private and whole, and restored it honours no old position or invitation', async () => {
    const { hub, a, id, agent } = await puppetSession();
    await begin(a, id, agent);
    const { token } = await hub.invite('approver');
    const stream = setInterval(() => agent.say('more '), 1);
    await a.sees('more');
    const { file } = await hub.json(['backup', 'copy.db']).finally(() => clearInterval(stream));
    expect(statSync(file).mode & 0o077).toBe(0);
    expect((await hub.cli(['backup', 'copy.db'])).exitCode).toBe(6);

    const restored = new TestHub();
    copyFileSync(file, join(restored.home, 'acphub.db'));
    const b = await (await restored.start()).connect({ load: id });
    expect(b.text()).toMatch(/^(more )+$/);
    expect(b.calls(id)).toMatchObject([{ title: 'The turn was interrupted' }]);
    expect((await b.resume(id, a.created._meta.acphub.position))._meta.acphub.reset).toBe(true);
    await expect(restored.client({ token })).rejects.toMatchObject({ code: -32040 });
  });

  test('the fixture of format 1 opens whole, and its session goes on', async () => {
    const hub = new TestHub();
    const fixture = (extension) => join(repository, `test/fixtures/format-1.${extension}`);
    copyFileSync(fixture('db'), join(hub.home, 'acphub.db'));
    const [expected, ...events] = readFileSync(fixture('jsonl'), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const exported = (await (await hub.start()).cli(['export', expected.id, '--json'])).stdout;
    expect(exported.split('\n').map((line) => JSON.parse(line))).toMatchObject([expected, ...events]);
    expect(await hub.json(['share', 'list'])).toMatchObject([{ name: 'phone', sessionId: expected.id }]);
    expect(await hub.json(['send', expected.id, 'hello', '--key', 'first'])).toMatchObject({ disposition: 'ended' });
    expect(await hub.json(['search', 'politely'])).not.toEqual([]);
    expect(existsSync(expected.cwd)).toBe(true);
    expect(await hub.json(['send', expected.id, 'again', '--wait'])).toMatchObject({ stopReason: 'end_turn' });
  });
});
