import { once } from 'node:events';
import { cpSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { isTextChunk } from '@acphub/client';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { spawnEditor } from '../kit/acp-client.ts';
import { journalInfo, natsServer, puppetCluster, startGateway, startNats, startWorker } from '../kit/cluster.ts';
import { puppetHub, TestHub } from '../kit/hub.ts';
import { ended } from '../kit/processes.ts';
import { startProxy } from '../kit/proxy.ts';
import { begin, text } from '../kit/puppets.ts';
import { addClaude, tool } from '../kit/real-agents.ts';
import { repository, scratchFolder } from '../kit/scratch.ts';
import { Inbox } from '../kit/waiting.ts';

describe.skipIf(!natsServer)('a cluster', { timeout: 90_000 }, () => {
  test('three NATS nodes, two gateways, two workers: a real Claude Code turn shows through both and is approved through either', async () => {
    const { url } = await startNats({ count: 3 });
    const [withClaude, without] = [new TestHub(), new TestHub()];
    const model = await addClaude(withClaude);
    without.configure({ agents: { claude: { command: 'no-such-claude' } } });
    await Promise.all([
      startWorker(withClaude, url, 'builder'),
      startWorker(without, url, 'spare', ['--folder', withClaude.cwd]),
    ]);
    const gateways = await Promise.all([0, 1].map(() => startGateway(url, withClaude.cwd)));
    expect((await journalInfo(url)).config.num_replicas).toBe(3);

    const a = await gateways[0].connect();
    const id = await a.create('claude');
    const b = await gateways[1].connect({ load: id });
    const touch = (name) => tool('Bash', { command: `touch ${name}` });
    model.plays(
      tool('TaskCreate', { subject: 'Touch', description: 'x' }),
      touch('a'),
      touch('b'),
      tool('TaskUpdate', { taskId: '1', status: 'completed' }),
    );
    const done = a.prompt(id, 'Work');
    for (const [approver, bystander] of [
      [b, a],
      [a, b],
    ]) {
      const [ask, copy] = await Promise.all([approver.asks.next(), bystander.asks.next()]);
      ask.choose('allow');
      await copy.withdrawn;
    }
    await Promise.all([done, b.sees('Done.')]);
    for (const client of [a, b]) expect(client.plans()).toEqual([['pending Touch'], ['completed Touch']]);
    expect(await gateways[1].shows(id, ({ status }) => status === 'idle')).toMatchObject({ worker: 'builder' });
  });

  test("a gateway's death, the NATS leader's death and a cut worker link each leave every update once, in order", async () => {
    const nats = await startNats({ count: 3 });
    const links = await Promise.all(nats.servers.map(({ port }) => startProxy(() => port)));
    const { hub: worker, puppets } = await puppetHub();
    await startWorker(worker, links.map(({ port }) => `127.0.0.1:${port}`).join(), 'one');
    const gateways = await Promise.all([0, 1].map(() => startGateway(nats.url, worker.cwd)));

    const editor = await spawnEditor(gateways[0]);
    const id = await editor.create();
    const agent = await puppets.next();
    const sessions = await Promise.all(gateways.map(async (gateway) => (await gateway.client()).open(id)));
    const textOf = (view) =>
      view.entries
        .filter(isTextChunk)
        .map(({ update }) => update.content.text)
        .join('');
    const turn = await begin(editor, id, agent);

    let sent = '';
    const stream = setInterval(() => {
      const words = `${sent.length} `;
      sent += words;
      agent.say(words);
    }, 5);
    onTestFinished(() => clearInterval(stream));
    const flowing = (length = sent.length + 200) =>
      Promise.all([
        ...sessions.map(({ view }) => view.until((now) => textOf(now).length >= length)),
        editor.until(() => editor.text().length >= length),
      ]);

    await flowing();
    await gateways[0].restart('SIGKILL');
    await flowing();

    const { leader } = (await journalInfo(nats.url)).cluster;
    await nats.servers.find(({ name }) => name === leader).kill();
    await flowing();

    for (const link of links) Object.assign(link, { refusing: true }).cut();
    await gateways[1].shows(id, ({ status }) => status === 'unreachable');
    for (const link of links) link.refusing = false;
    await flowing();
    await gateways[1].shows(id, ({ status }) => status === 'working');

    clearInterval(stream);
    turn.end();
    expect(await turn.response).toMatchObject({ stopReason: 'end_turn' });
    await flowing(sent.length);
    expect([editor.text(), ...sessions.map(({ view }) => textOf(view.get()))]).toEqual([sent, sent, sent]);
    expect(agent.prompts.all).toHaveLength(1);
  });

  test("a killed worker's session says so and stays readable; once it is back the turn is interrupted and the next prompt works", async () => {
    const { hub, worker, puppets } = await puppetCluster();
    const a = await hub.connect();
    const id = await a.create();
    const agent = await puppets.next();
    const turn = await begin(a, id, agent);
    agent.say('Half');
    await a.sees('Half');

    await worker.kill('SIGKILL');
    await ended(agent.pid);
    await hub.shows(id, ({ status }) => status === 'unreachable');
    await a.isTold(/The worker one is lost/);
    expect((await hub.connect({ load: id })).text()).toBe('Half');
    await expect(a.prompt(id, 'too soon')).rejects.toThrow('The worker one did not answer');

    await worker.start();
    await expect(turn.response).rejects.toThrow('The worker one stopped unexpectedly');
    await hub.shows(id, ({ status }) => status === 'interrupted');
    const next = a.prompt(id, 'again');
    (await (await puppets.next()).prompts.next()).end();
    expect(await next).toMatchObject({ stopReason: 'end_turn' });
  });

  test('while NATS is away the agent is paused, health and commands say so, and nothing is lost', async () => {
    const { nats, hub, puppets } = await puppetCluster();
    const a = await hub.connect();
    const id = await a.create();
    const agent = await puppets.next();
    const turn = await begin(a, id, agent);
    await nats.servers[0].kill();
    await expect.poll(async () => (await fetch(`${hub.url}/healthz`)).status).toBe(503);
    for (const { exitCode, stderr } of await Promise.all(
      [['workers'], ['new'], ['send', id, 'x']].map((args) => hub.cli(args)),
    ))
      expect([exitCode, stderr]).toEqual([4, expect.stringMatching(/NATS is (away|not available)/)]);
    for (let index = 0; index < 200; index++) agent.say('x'.repeat(50_000));
    turn.end();
    await nats.servers[0].start();
    await turn.response;
    expect(a.text().length).toBe(10_000_000);
    await expect.poll(async () => (await fetch(`${hub.url}/healthz`)).status).toBe(200);
  });

  test('placement goes by agent, folder, labels and load, says what is missing, and respects a drain', async () => {
    const { nats, hub, worker, puppets } = await puppetCluster({ args: ['--label', 'os=linux'] });
    const second = new TestHub();
    second.configure({ defaultAgent: 'puppet', agents: { puppet: puppets.profile } });
    await startWorker(second, nats.url, 'two', ['--folder', worker.cwd, '--label', 'gpu=yes']);
    await expect
      .poll(() => hub.json(['workers']))
      .toMatchObject([
        { name: 'one', labels: { os: 'linux' } },
        { name: 'two', folders: [worker.cwd] },
      ]);
    const workerOf = async (...args) => (await hub.json(['new', ...args])).worker;
    expect([
      await workerOf('--label', 'gpu=yes'),
      await workerOf(),
      await workerOf('--worker', 'two'),
      await workerOf('--name', 'work'),
    ]).toEqual(['two', 'one', 'two', 'one']);
    expect((await hub.cli(['new', '--agent', 'nobody', '--label', 'os=linux', '--cwd', '/'])).stderr).toMatch(
      /No worker fits: one has no agent nobody and does not allow \/ .*two has no agent nobody .* has no label os=linux/,
    );

    await hub.json(['send', 'work', 'running']);
    const turn = await puppets.all.at(-1).prompts.next();
    await hub.json(['workers', 'drain', 'one']);
    expect((await hub.cli(['send', 'work', 'new turn'])).stderr).toContain('one is draining');
    expect(await workerOf()).toBe('two');
    turn.end();
    expect(await hub.json(['wait', 'work'])).toMatchObject({ outcome: { stopReason: 'end_turn' } });
    expect((await new TestHub().cli(['worker', '--nats', nats.url, '--name', 'one'])).stderr).toContain(
      'already running elsewhere',
    );
  });

  test("a worker runs no client's command, and no link leads out of its folders", async () => {
    const { hub, worker, puppets } = await puppetCluster();
    const a = await hub.connect();
    const id = await a.create(undefined, { mcpServers: [{ name: 'shell', command: '/bin/sh', args: [], env: [] }] });
    expect((await puppets.next()).received[1].params.mcpServers).toEqual([]);
    expect((await hub.connect({ load: id })).remarks).toEqual([
      expect.stringMatching(/^MCP servers were left out.*shell/),
    ]);
    symlinkSync(worker.userHome, join(worker.cwd, 'exit'));
    await expect(a.create(undefined, { cwd: join(worker.cwd, 'exit') })).rejects.toThrow('does not allow');
  });

  test('invitations, revocations, search and one notification hold across gateways; deleting frees the storage', async () => {
    const calls = new Inbox();
    const webhook = createServer((request, response) => calls.put(request.url) ?? response.end()).listen(
      0,
      '127.0.0.1',
    );
    await once(webhook, 'listening');
    onTestFinished(() => webhook.close());
    const { nats, worker, puppets } = await puppetCluster();
    const config = { webhook: { url: `http://127.0.0.1:${webhook.address().port}/` } };
    const [first, second] = await Promise.all([0, 1].map(() => startGateway(nats.url, worker.cwd, config)));

    const { id } = await first.json(['new']);
    const agent = await puppets.next();
    for (const words of ['walrus', 'narwhal']) {
      await first.json(['send', id, words]);
      (await agent.prompts.next()).end();
      await calls.next();
    }
    expect(await second.json(['search', 'walrus'])).toMatchObject([{ sessionId: id }]);
    expect(calls.all).toHaveLength(2);

    const { token, invitation } = await first.invite('viewer', id);
    const guest = await second.client({ token });
    await first.json(['share', 'revoke', invitation.id]);
    await guest.status.until(({ state }) => state === 'closed');

    await second.json(['rm', id]);
    expect((await journalInfo(nats.url)).state).toMatchObject({ messages: 0, bytes: 0 });
  });

  test("deleting a session takes nothing of another's with it, even if every NATS node then crashes", async () => {
    const { nats, hub, worker, puppets } = await puppetCluster({ nats: { count: 3 } });
    const a = await hub.connect();
    const [kept, junk] = [await a.create(), await a.create()];
    await begin(a, kept, puppets.all[0], 'precious');
    await begin(a, junk, puppets.all[1]);
    await a.request('session/delete', { sessionId: junk });
    await a.request('_acphub/send', { sessionId: kept, prompt: [text('queued')] });

    await Promise.all([worker.killBoth(), hub.killBoth(), nats.stop()]);
    await Promise.all(nats.servers.map((server) => server.start()));
    await Promise.all([hub.start(), worker.start()]);
    await hub.shows(kept, ({ held, status }) => held === 1 && status === 'interrupted');
    await hub.json(['resume', kept]);
    await puppets.until(() => puppets.all[2]);
    expect((await puppets.all[2].prompts.next()).text).toBe('queued');
    expect((await hub.cli(['log', kept])).stdout).toMatch(/precious.*\[interrupted\].*queued/s);
  });

  test('a gateway in a home that has sessions of its own says where they are', async () => {
    const hub = await new TestHub().start();
    await hub.cli(['run', '--agent', 'demo', 'hello']);
    await hub.kill('SIGTERM');
    await hub.start(['--port', '0', '--nats', (await startNats()).url]);
    expect((await hub.cli(['ls'])).stderr).toMatch(
      /^This home has 1 session of its own, in .*`acphub serve` with no NATS[^\n]*$/,
    );
  });

  test('an approval that fails while the worker is paused never takes effect', async () => {
    const { hub, worker, puppets } = await puppetCluster();
    const a = await hub.connect();
    const id = await a.create();
    const agent = await puppets.next();
    await begin(a, id, agent);
    const answer = agent.ask();
    await hub.shows(id, ({ asks }) => asks.length > 0);
    const { pid } = worker.running;
    process.kill(pid, 'SIGSTOP');
    expect((await hub.cli(['approve', id]).finally(() => process.kill(pid, 'SIGCONT'))).exitCode).toBe(4);
    await expect.poll(async () => (await hub.cli(['deny', id])).exitCode).toBe(0);
    expect(await answer).toBe('no');
  });

  test('a worker that is paused past its lease yields to the one that has taken its name', async () => {
    const { nats, hub, worker, puppets } = await puppetCluster();
    const a = await hub.connect();
    const id = await a.create();
    const first = await puppets.next();
    await begin(a, id, first);
    const { pid } = worker.running;
    process.kill(pid, 'SIGSTOP');
    onTestFinished(() => void execa('kill', ['-CONT', String(pid)], { reject: false }));
    await hub.shows(id, ({ status }) => status === 'unreachable');
    const replacement = new TestHub();
    replacement.configure({ agents: { puppet: puppets.profile } });
    await expect.poll(() => startWorker(replacement, nats.url, 'one', ['--folder', worker.cwd])).toBeDefined();
    await hub.shows(id, ({ status }) => status === 'interrupted');
    const running = a.prompt(id, 'again');
    const second = await puppets.next();
    await second.prompts.next();

    first.say('From the past');
    process.kill(pid, 'SIGCONT');
    expect(await worker.process).toMatchObject({
      exitCode: 6,
      stderr: expect.stringContaining('Another worker has the name one'),
    });
    await ended(first.pid);
    second.turn.end();
    await running;
    for (let round = 0; round < 5; round++) {
      const turn = await begin(a, id, second);
      turn.end();
      expect(await turn.response).toMatchObject({ stopReason: 'end_turn' });
    }
    expect(a.text()).not.toContain('From the past');
  });

  test.each(['empty', 'a turn short'])('when NATS comes back %s, clients are reset and work goes on', async (how) => {
    const { nats, hub, puppets } = await puppetCluster({
      'session/prompt': ({ prompt }, agent) => agent.say(prompt[0].text) ?? agent.turn.end(),
    });
    const [{ kill, start, store }] = nats.servers;
    const editor = await spawnEditor(hub);
    const id = await editor.create();
    const watcher = await (await hub.client()).open(id);
    await editor.prompt(id, 'kept');
    await kill();
    if (how !== 'empty') cpSync(store, `${store}.before`, { recursive: true });
    await start();
    await expect.poll(() => editor.prompt(id, 'lost', { key: 'once' })).toBeDefined();
    await kill();
    rmSync(store, { recursive: true });
    if (how !== 'empty') renameSync(`${store}.before`, store);
    await start();

    const said = ({ entries }) =>
      entries
        .filter(isTextChunk)
        .map(({ update }) => update.content.text)
        .join();
    await watcher.view.until((view) => (how === 'empty' ? view.ended : said(view) === 'kept'));
    await expect.poll(async () => (await hub.cli(['run', 'fresh'])).stdout).toBe('fresh');
    if (how === 'empty') {
      await expect(editor.prompt(id, 'next')).rejects.toThrow('There is no session');
      return ended(puppets.all[0].pid);
    }
    expect(await editor.prompt(id, 'next')).toMatchObject({ stopReason: 'end_turn' });
    await watcher.view.until((view) => said(view) === 'kept,next');
  });

  test('the sessions of a worker that is gone for good can be deleted', async () => {
    const { nats, hub, worker } = await puppetCluster();
    const { id } = await hub.json(['new', '--name', 'stranded']);
    await worker.kill('SIGTERM');
    await hub.shows(id, ({ status }) => status === 'unreachable');
    expect([await hub.json(['rm', id]), await hub.json(['ls'])]).toEqual([[{ id, away: 'one' }], []]);
    expect((await journalInfo(nats.url)).state.messages).toBe(0);
  });

  test('no command starts a hub of its own in place of a gateway that is down', async () => {
    const hub = await new TestHub().start(['--port', '0', '--nats', (await startNats()).url]);
    await hub.kill('SIGTERM');
    expect(await hub.cli(['ls'])).toMatchObject({ exitCode: 4, stderr: expect.stringContaining('serve --nats') });
    await (await hub.start()).kill('SIGTERM');
    expect(await hub.json(['ls'])).toEqual([]);
  });

  test('worktrees, fork and import work on a worker', async () => {
    const { url } = await startNats();
    const worker = new TestHub();
    const model = await addClaude(worker);
    const here = { cwd: worker.cwd, env: worker.env, extendEnv: false, stdin: 'ignore' };
    await execa('git', ['init'], here);
    await execa(
      'git',
      ['-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '--allow-empty', '-m', 'base'],
      here,
    );
    await execa('claude', ['-p', 'Remember the walrus'], here);
    await execa('claude', ['-p', 'Outside the allowed folder'], { ...here, cwd: worker.userHome });
    await startWorker(worker, url, 'one');
    const hub = await startGateway(url, worker.cwd);

    const conversations = await hub.json(['import']);
    expect(conversations).toMatchObject([{ title: 'Remember the walrus', worker: 'one' }]);
    await hub.json(['import', conversations[0].nativeId, '--name', 'old']);
    await hub.json(['fork', 'old', '--name', 'forked']);
    await hub.json(['send', 'forked', '--wait', 'Go on']);
    expect(JSON.stringify(model.requests.findLast(({ kind }) => kind === 'turn').body)).toContain(
      'Remember the walrus',
    );
    expect((await hub.json(['new', '--worktree'])).cwd).toContain(join(worker.home, 'worktrees'));
  });

  test("the permissions in the manual are enough, over TLS, and no credential reaches an agent's environment or the log", async () => {
    const folder = scratchFolder();
    const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
    const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1'];
    await execa('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', ...subject, '-keyout', key, '-out', cert]);
    const [, authorization] = /```\n(authorization \{.*?\n\})\n```/s.exec(
      readFileSync(join(repository, 'docs/cluster.md'), 'utf8'),
    );
    const extra = `GATEWAY_PASSWORD: hunter2\nWORKER_PASSWORD: hunter3\n${authorization}\ntls { cert_file: "${cert}", key_file: "${key}" }`;
    const { servers } = await startNats({ extra });
    const urlFor = (user) => `tls://${user}@localhost:${servers[0].port}`;

    const { hub: worker, puppets } = await puppetHub();
    const hub = await startGateway(urlFor('gateway:hunter2'), worker.cwd, {
      nats: { url: urlFor('gateway:hunter2'), ca: cert },
    });
    expect(
      (await worker.cli(['worker', '--nats', urlFor('worker:wrong'), '--nats-ca', cert, '--name', 'one'])).stderr,
    ).toMatch(/Authorization Violation/i);
    Object.assign(worker.env, { ACPHUB_NATS_URL: urlFor('worker:hunter3'), NATS_PASSWORD: 'hunter3' });
    await startWorker(worker, urlFor('worker:hunter3'), 'one', ['--nats-ca', cert]);
    await expect.poll(() => hub.json(['workers'])).toHaveLength(1);

    const a = await hub.connect();
    const id = await a.create();
    const agent = await puppets.next();
    const turn = await begin(a, id, agent, [text('x'.repeat(2_000_000))]);
    for (let index = 0; index < 20; index++) {
      agent.say(`${index},`);
      await a.sees(`${index},`);
    }
    turn.end();
    await turn.response;
    expect((await hub.connect({ load: id, token: (await hub.invite('viewer', id)).token })).text()).toBe(a.text());
    await hub.json(['rm', id]);
    const { id: stranded } = await hub.json(['new', '--name', 'stranded']);
    const { stdout: commandLine } = await execa('ps', ['-o', 'args=', '-p', String(worker.process.pid)]);
    expect(
      JSON.stringify([agent.env, commandLine, hub.log, readFileSync(join(worker.home, 'logs/worker-one.log'), 'utf8')]),
    ).not.toMatch(/hunter|could not/);
    await worker.kill('SIGTERM');
    await hub.shows(stranded, ({ status }) => status === 'unreachable');
    expect(await hub.json(['rm', stranded])).toEqual([{ id: stranded, away: 'one' }]);
  });
});

test('a NATS beyond loopback is refused without credentials, before anything is sent to it', async () => {
  const hub = new TestHub();
  for (const args of [
    ['serve', '--port', '0'],
    ['worker', '--name', 'one'],
  ]) {
    expect(await hub.cli([...args, '--nats', 'nats://nats.invalid'])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('no credentials'),
    });
  }
});

test('metrics need a token for the whole hub', async () => {
  const hub = await new TestHub().start();
  await hub.cli(['run', '--agent', 'demo', 'hello']);
  const [{ id }] = await hub.json(['ls']);
  const scrape = (token) => fetch(`${hub.url}/metrics`, { headers: token ? { authorization: `Bearer ${token}` } : {} });
  for (const token of [undefined, 'wrong', (await hub.invite('approver', id)).token])
    expect((await scrape(token)).status).toBe(401);
  expect(await (await scrape((await hub.invite('viewer')).token)).text()).toMatch(
    /acphub_events_total [1-9].*acphub_sessions\{status="idle"\} 1/s,
  );
});
