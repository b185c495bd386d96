import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { initialState, RpcPeer, summarize } from '@acphub/protocol';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { entryOf, linkedHub } from '../../../../test/kit/link.ts';
import { startProxy } from '../../../../test/kit/proxy.ts';
import { Inbox } from '../../../../test/kit/waiting.ts';
import { Undelivered } from '../transport.ts';
import { newSecret } from './wire.ts';

const titled = (title) => ({ type: 'titled', title });
const summaryOf = (id, worker) =>
  summarize({ id, agent: 'a', cwd: '/a', createdAt: 1, worker }, { ...initialState, prompted: true });
const ORIGIN = { worker: 'local', project: '/shop', root: '/shop', prefix: '' };

async function addSession({ journal, directory }, worker, more) {
  const id = randomUUID();
  const attachments = new Map([['spec', JSON.stringify({ id, worker, ...more })]]);
  await journal.append(id, { events: [titled('secret')], attachments, checkpoint: initialState }, 0);
  await directory.put(summaryOf(id, worker));
  await directory.markUnsettled(id, true);
  return id;
}

/** A worker that says what it likes. */
async function rawWorker(hub, name, hello = { entry: entryOf(name), keeper: name }) {
  const headers = { authorization: `Bearer ${newSecret()}`, 'acphub-invitation': hub.links.invite(name, 60_000).token };
  const socket = new WebSocket(hub.url.replace('http', 'ws'), { headers });
  onTestFinished(() => socket.terminate());
  const peer = new RpcPeer(
    (json) => socket.send(json),
    () => {},
  );
  socket.on('message', (data) => peer.receive(String(data)));
  await once(socket, 'open');
  return { socket, greeted: peer.request('hello', hello), call: (method, ...args) => peer.request(method, args) };
}

const commitOf = (spec, events = []) => ({ events, attachments: spec ? [['spec', JSON.stringify(spec)]] : [] });

/** Each is given the id of a session that is not the worker's, and that of one which is. */
const FORBIDDEN = {
  'read its events': (id) => ['journal/read', id, 0, 1000],
  'read them from the end': (id) => ['journal/readBack', id, 1, 1000],
  'read its state': (id) => ['journal/checkpoint', id, 1],
  'read its settings': (id) => ['journal/attachment', id, 'spec'],
  'read them under a longer id': (id) => ['journal/attachment', `${id}\0`, 'spec'],
  'add to it': (id) => ['journal/append', id, commitOf(undefined, [titled('x')]), 1, false],
  'learn its events by repeating them': (id) => [
    'journal/append',
    id,
    commitOf(undefined, [titled('secret')]),
    0,
    true,
  ],
  'take it': (id) => ['journal/append', id, commitOf({ id, worker: 'mine' }), 1, false],
  'delete its history': (id) => ['journal/remove', id],
  'read its summary': (id) => ['directory/get', id],
  'replace its summary': (id) => ['directory/put', summaryOf(id, 'mine')],
  'unlist it': (id) => ['directory/remove', id],
  'keep it from being recovered': (id) => ['directory/markUnsettled', id, false],
  'follow it': (id) => ['journal/follow', id, 0],
  'invite someone to it': (id) => ['directory/invite', { id: 'x', role: 'approver', sessionId: id }, 'hash'],
  'list the invitations': () => ['directory/invitations'],
  'look one up': () => ['directory/invitation', 'hash'],
  'revoke one': () => ['directory/revoke', 'guest'],
  "read the hub's push key": () => ['directory/push'],
  'prompt it as a client': (id) => ['_acphub/send', { sessionId: id, prompt: [] }],
  'remove a worker': () => ['_acphub/workers/remove', { name: 'other' }],
  'call a worker': () => ['call', { name: 'drain', args: [true] }],
  'call what every object has': () => ['constructor'],
  'give its own session to the hub': (_, own) => ['journal/append', own, commitOf({ id: own }), 1, false],
  'give it to a worker': (_, own) => ['journal/append', own, commitOf({ id: own, worker: 'other' }), 1, false],
  'make a session for the hub': (_, __, id = randomUUID()) => ['journal/append', id, commitOf({ id }), 0, false],
  "point its own at the hub's repository": (_, own) => [
    'journal/append',
    own,
    commitOf({ id: own, worker: 'mine', origin: ORIGIN }),
    1,
    false,
  ],
  "write the hub's notes": (_, own) => [
    'journal/append',
    own,
    { events: [], attachments: [['hub/spec', '{}']] },
    1,
    false,
  ],
  'list a session that has no history': () => ['directory/put', summaryOf(randomUUID(), 'mine')],
  'list one that would break the lists': (_, own) => ['directory/put', { ...summaryOf(own, 'mine'), asks: 1 }],
};

test.each(Object.entries(FORBIDDEN))('a worker cannot %s', async (_, request) => {
  const hub = await linkedHub();
  const { journal, directory, links } = hub;
  await hub.joined('other');
  const [own, ...foreign] = [
    await addSession(hub, 'mine'),
    await addSession(hub, undefined),
    await addSession(hub, 'other', { origin: ORIGIN }),
  ];
  await directory.invite({ id: 'guest', role: 'viewer' }, 'hash');
  const everything = async () => [
    await Promise.all([own, ...foreign].flatMap((id) => [journal.read(id, 0, 1e6), journal.attachment(id, 'spec')])),
    await Promise.all([directory.list({ limit: 10 }), directory.unsettled(), directory.invitations()]),
    links.workers().map(({ name, state, draining }) => [name, state, draining]),
  ];
  const worker = await rawWorker(hub, 'mine');
  await worker.greeted;
  const before = await everything();
  for (const id of foreign) await expect(worker.call(...request(id, own))).rejects.toThrow();
  expect(await everything()).toEqual(before);
});

test('a worker lists only its own sessions, describes only itself, and cannot take another name', async () => {
  const hub = await linkedHub();
  await hub.joined('other');
  const [own] = [await addSession(hub, 'mine'), await addSession(hub, undefined), await addSession(hub, 'other')];
  const worker = await hub.joined('mine');
  await worker.directory.put(summaryOf(own, 'other'));
  expect([await worker.directory.list({ limit: 10 }), await worker.directory.unsettled()]).toMatchObject([
    [{ id: own, worker: 'mine' }],
    [own],
  ]);

  const impostor = await rawWorker(hub, 'third', { entry: entryOf('other', { capacity: 99 }), keeper: 'k' });
  expect((await once(impostor.socket, 'close'))[0]).toBe(4409);
  expect(hub.links.workers().find(({ name }) => name === 'other')).toMatchObject({ state: 'ready', capacity: 8 });
});

test('a session changes hands only as the hub has vouched, and then its last owner is shut out', async () => {
  const hub = await linkedHub();
  const id = await addSession(hub, 'mine');
  const worker = await hub.joined('mine');
  const spec = JSON.stringify({ id, worker: 'other' });
  await hub.links.vouchers.write(id, 'spec', spec);
  await worker.journal.append(
    id,
    { events: [{ type: 'owner_changed', worker: 'other' }], attachments: new Map([['spec', spec]]) },
    1,
  );
  await expect(worker.journal.append(id, { events: [titled('late')] }, 2)).rejects.toMatchObject({ code: -32044 });
});

test('a commit whose reply is lost with the link is stored once', async () => {
  const hub = await linkedHub();
  const id = await addSession(hub, 'mine');
  const proxy = await startProxy(() => new URL(hub.url).port);
  const worker = await hub.joined('mine', { address: { url: proxy.url } });
  const stop = hub.journal.follow(id, 1, () => proxy.cut());
  for (const seq of [1, 2, 3]) await worker.journal.append(id, { events: [titled('same')] }, seq);
  stop();
  expect((await hub.journal.read(id, 1, 1e6)).events).toHaveLength(3);
});

test('what a worker asks while its link is down waits, and is carried out in order once it is back', async () => {
  const hub = await linkedHub();
  const id = await addSession(hub, 'mine');
  const proxy = await startProxy(() => new URL(hub.url).port);
  const troubles = new Inbox();
  const worker = await hub.joined('mine', { address: { url: proxy.url }, onTrouble: (reason) => troubles.put(reason) });
  Object.assign(proxy, { refusing: true }).cut();
  await troubles.next();
  const appends = ['first', 'second'].map((title, index) =>
    worker.journal.append(id, { events: [titled(title)] }, index + 1),
  );
  await troubles.next();
  expect((await hub.journal.read(id, 1, 1e6)).events).toEqual([]);
  proxy.refusing = false;
  await Promise.all(appends);
  expect((await hub.journal.read(id, 1, 1e6)).events).toEqual([titled('first'), titled('second')]);
});

test('a call reaches only the process that it is meant for', async () => {
  const hub = await linkedHub();
  await hub.joined('box', { answer: async ({ args }) => ({ result: args }) });
  const call = { ticket: 't', name: 'drain', args: [true] };
  expect(await hub.links.send(entryOf('box'), call)).toEqual({ result: [true] });
  await expect(hub.links.send(entryOf('box', { process: 'earlier' }), call)).rejects.toBeInstanceOf(Undelivered);
});

test('a worker that is removed is told why, and its requests fail at once from then on', async () => {
  const hub = await linkedHub();
  const worker = await hub.joined('box');
  hub.links.remove('box');
  expect((await worker.refused).message).toContain('it was removed');
  await expect(worker.directory.unsettled()).rejects.toThrow('The link to the hub is down');
  expect(hub.links.workers()).toEqual([]);
});

test('an invitation expires, and only hashes are stored', async () => {
  const hub = await linkedHub();
  const troubles = new Inbox();
  const [late, prompt] = [
    hub.linkFor('late', { onTrouble: (reason) => troubles.put(reason) }),
    await hub.joined('prompt'),
  ];
  const stored = hub.workers.read();
  for (const secret of [late.address.invitation, prompt.address.credential]) expect(stored).not.toContain(secret);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 61_000 });
  onTestFinished(() => vi.useRealTimers());
  void late.join(async () => entryOf('late'));
  await troubles.next();
  expect(hub.links.workers().map(({ name }) => name)).toEqual(['prompt']);
});

test.each([
  [-1, 'on box'],
  [1, "on the hub's machine"],
])('a worker whose protocol differs by %i is told to upgrade acphub %s', async (by, side) => {
  const hub = await linkedHub();
  const entry = { name: 'box', protocol: entryOf('box').protocol + by, version: '9' };
  await expect((await rawWorker(hub, 'box', { entry })).greeted).rejects.toThrow(`Upgrade acphub ${side},`);
  expect(hub.links.workers()[0].problem).toContain(`Upgrade acphub ${side},`);
});
