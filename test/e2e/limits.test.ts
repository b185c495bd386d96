import { once } from 'node:events';
import { openSync } from 'node:fs';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { spawnEditor } from '../kit/acp-client.ts';
import { bareGateway } from '../kit/gateway.ts';
import { puppetHub, puppetSession, TestHub } from '../kit/hub.ts';
import { begin, text } from '../kit/puppets.ts';
import { silentLog } from '../kit/scratch.ts';

const MB = 1024 * 1024;

test('under a memory cap, oversize messages and a full queue are refused, and the turn goes on', async () => {
  const { hub, puppets } = await puppetHub({ env: { NODE_OPTIONS: '--max-old-space-size=384' } });
  const a = await (await hub.start()).connect();
  const id = await a.create();
  const turn = await begin(a, id, await puppets.next());

  const raw = new WebSocket(hub.acp, { headers: { authorization: `Bearer ${hub.token}` } }).on('error', () => {});
  await once(raw, 'open');
  raw.send(Buffer.alloc(500 * MB), { binary: false });
  expect((await once(raw, 'close'))[0]).toBe(1009);
  const session = await (await hub.client()).open(id);
  await expect(session.send('x'.repeat(33 * MB))).rejects.toThrow('32 MB at most');
  await expect((await spawnEditor(hub)).prompt(id, 'x'.repeat(33 * MB))).rejects.toThrow('32 MB at most');

  const large = [];
  // Each is 18 MB as it is stored, though the last two have far fewer characters.
  const texts = ['x'.repeat(18 * MB), '語'.repeat(6 * MB), '\u0001'.repeat(3 * MB)];
  for (const words of texts) large.push(await session.send(words));
  for (const words of texts) await expect(session.send(words)).rejects.toThrow('The queue is full');
  for (const { promptId } of large) await session.withdrawPrompt(promptId);
  for (let index = 0; index < 100; index++) await a.request('_acphub/send', { sessionId: id, prompt: [text('small')] });
  await expect(session.send('one too many')).rejects.toThrow('The queue is full');
  turn.end();
  expect(await turn.response).toMatchObject({ stopReason: 'end_turn' });
});

async function sessionOfPages(invite) {
  const session = await puppetSession();
  const { hub, a, id, agent } = session;
  const turn = await begin(a, id, agent);
  for (let index = 0; index < 80; index++) agent.say('x'.repeat(50_000));
  turn.end();
  await turn.response;
  const { token, invitation } = await hub.invite(invite, id);
  const raw = new WebSocket(hub.acp, { headers: { authorization: `Bearer ${token}` } }).on('error', () => {});
  onTestFinished(() => raw.terminate());
  await once(raw, 'open');
  const send = (method, params) => raw.send(JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }));
  send('initialize', { protocolVersion: 1 });
  await once(raw, 'message');
  const { seq } = await a.request('_acphub/state', { sessionId: id });
  /** Sends these after many large requests, in one write, and reads nothing. */
  async function pileUp(pages, ...requests) {
    raw.pause();
    raw._socket.cork();
    send('_acphub/attach', { sessionId: id, bytes: 1 });
    for (let index = 0; index < pages; index++) send('_acphub/page', { sessionId: id, through: seq, bytes: 4 * MB });
    for (const request of requests) send(...request);
    raw._socket.uncork();
    await hub.shows(id, ({ attached }) => attached.includes(invite));
  }
  return { ...session, invitation, pileUp };
}

test('responses do not pile up for a client that asks and never reads', async () => {
  const { hub, pileUp } = await sessionOfPages('viewer');
  await pileUp(300);
  const metrics = await (
    await fetch(`${hub.url}/metrics`, { headers: { authorization: `Bearer ${hub.token}` } })
  ).text();
  expect(Number(/^process_resident_memory_bytes (\d+)/m.exec(metrics)[1])).toBeLessThan(400 * MB);
});

test('requests that were waiting do not run once their invitation is revoked', async () => {
  const { a, id, agent, invitation, pileUp } = await sessionOfPages('contributor');
  await pileUp(20, ['_acphub/send', { sessionId: id, prompt: [text('too late')] }]);
  await a.request('_acphub/invitations/revoke', { id: invitation.id });
  for (let index = 0; index < 50; index++) await a.request('_acphub/ping', {});
  expect((await begin(a, id, agent, 'from the owner')).text).toBe('from the owner');
});

test('at the limit of live agents an idle one sleeps to make room, and a busy one does not', async () => {
  const { hub, puppets, a, id, agent } = await puppetSession({ config: { maxAgents: 1 } });
  const turn = await begin(a, id, agent);
  await expect(a.create()).rejects.toThrow(/1 agents are already at work.*"maxAgents"/);
  turn.end();
  await turn.response;
  await a.create();
  await agent.gone;
  await hub.shows(id, ({ status }) => status === 'asleep');
  expect(puppets.all).toHaveLength(2);
});

async function smallGateway() {
  const logged = [];
  const log = { ...silentLog, warn: (_, message) => logged.push(message) };
  const limits = { connections: 4, connectionsPerGuest: 2, anonymous: 5, refusals: 3 };
  return { ...(await bareGateway({ log, limits })), logged };
}

test('connections are limited, in all and for each guest', async () => {
  const { enter } = await smallGateway();
  const { token } = await (await enter()).request('_acphub/invitations/create', { name: 'wall', role: 'viewer' });
  await Promise.all([enter(token), enter(token)]);
  await expect(enter(token)).rejects.toThrow('This invitation has 2 connections');
  await enter();
  await expect(enter()).rejects.toThrow('The hub has 4 connections');
});

test('sockets that never sign in make way for newer ones, and never for someone who has', async () => {
  const { url, enter } = await smallGateway();
  const client = await enter();
  const idle = [];
  for (let index = 0; index < 8; index++) {
    const socket = connect(new URL(url).port, '127.0.0.1')
      .on('error', () => {})
      .resume();
    idle.push(new Promise((resolve) => socket.on('close', resolve)));
    await once(socket, 'connect');
  }
  await Promise.all(idle.slice(0, 3));
  expect([await client.request('_acphub/ping', {}), (await enter()).status.get().state]).toEqual([{}, 'open']);
});

test('failed sign-ins are cut short and stop filling the log, without locking a good token out', async () => {
  const { url, enter, logged } = await smallGateway();
  const statuses = [];
  for (let index = 0; index < 5; index++)
    statuses.push((await once(new WebSocket(`${url}/acp`), 'error'))[0].message.slice(-3));
  expect([statuses, logged.length]).toEqual([['401', '401', '401', '429', '429'], 3]);
  expect((await enter()).status.get().state).toBe('open');
});

test('a request that is never finished is cut off', async () => {
  const { url } = await bareGateway();
  const socket = connect(new URL(url).port, '127.0.0.1');
  socket.write('GET /acp HTTP/1.1\r\n');
  expect(String((await once(socket, 'data'))[0])).toContain('408');
  await once(socket, 'close');
});

test('a prompt from a pipe or a file that never ends is refused', async () => {
  const hub = new TestHub();
  for (const [args, options] of [
    [['run'], { stdin: openSync('/dev/zero') }],
    [['run', 'Read', '--attach', '/dev/zero']],
  ]) {
    expect(await hub.cli(args, options)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('20 MB at most'),
    });
  }
});
