import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { methodParams } from '@acphub/protocol/methods';
import { expect, test } from 'vitest';
import { puppetSession } from '../kit/hub.ts';
import { begin, text } from '../kit/puppets.ts';

/** From the least to the most trusted. A row names the first who may call its method. */
const PEOPLE = ['viewer', 'contributor', 'approver', 'hub approver', 'owner'];

const prompt = [text('hello')];
const snapshot = `${'0'.repeat(16)}.${'0'.repeat(40)}`;
const range = { from: snapshot, to: snapshot };
const ROWS = {
  initialize: ['viewer', { protocolVersion: 1 }],
  'session/list': ['viewer'],
  'session/load': ['viewer'],
  'session/resume': ['viewer'],
  '_acphub/push/key': ['viewer'],
  '_acphub/push/subscribe': [
    'viewer',
    { endpoint: 'https://localhost/', keys: { p256dh: 'a'.repeat(87), auth: 'a'.repeat(22) } },
  ],
  '_acphub/push/unsubscribe': ['viewer', { endpoint: 'none' }],
  '_acphub/ping': ['viewer'],
  '_acphub/away': ['viewer', { away: false }],
  '_acphub/sessions': ['viewer'],
  '_acphub/attach': ['viewer'],
  '_acphub/detach': ['viewer'],
  '_acphub/state': ['viewer'],
  '_acphub/page': ['viewer', { through: 1 }],
  '_acphub/tool_call': ['viewer', { toolCallId: 'none' }],
  '_acphub/search': ['viewer', { query: 'hello' }],
  '_acphub/export': ['viewer', { after: 0 }],
  '_acphub/turns': ['viewer'],
  '_acphub/changes': ['viewer'],
  '_acphub/changes/file': ['viewer', { range, path: 'a' }],
  '_acphub/changes/patch': ['viewer', { range }],
  '_acphub/files': ['contributor', { query: '' }],
  'session/prompt': ['contributor', { prompt }],
  'session/cancel': ['contributor'],
  '_acphub/cancel': ['contributor'],
  '_acphub/retry': ['contributor'],
  '_acphub/queue/resume': ['contributor'],
  '_acphub/send': ['contributor', { prompt }],
  '_acphub/receipt': ['contributor', { key: 'none' }],
  '_acphub/queue/edit': ['contributor', { promptId: 'none', prompt }],
  '_acphub/queue/move': ['contributor', { promptId: 'none', index: 0 }],
  '_acphub/queue/withdraw': ['contributor', { promptId: 'none' }],
  'session/set_mode': ['approver', { modeId: 'plan' }],
  'session/set_config_option': ['approver', { configId: 'mode', value: 'plan' }],
  'session/set_title': ['approver', { title: 'Mine' }],
  '_acphub/sleep': ['approver'],
  '_acphub/undo': ['approver'],
  '_acphub/folders': ['hub approver'],
  '_acphub/set_env': ['hub approver'],
  authenticate: ['hub approver', { methodId: 'none' }],
  '_acphub/answer': ['approver', { askId: 'none', answer: { action: 'decline' } }],
  'session/new': ['hub approver', { cwd: '/', mcpServers: [] }],
  'session/fork': ['hub approver'],
  '_acphub/imports/list': ['hub approver'],
  '_acphub/imports/adopt': ['hub approver', { agent: 'claude', nativeId: 'none' }],
  '_acphub/workers': ['hub approver'],
  '_acphub/workers/drain': ['owner', { name: 'none' }],
  '_acphub/workers/invite': ['owner', { name: 'box' }],
  '_acphub/workers/add': ['owner', { name: 'local', ssh: 'ssh://box.invalid' }],
  '_acphub/workers/remove': ['owner', { name: 'box' }],
  '_acphub/agents': ['hub approver'],
  '_acphub/invitations/create': ['owner', { name: 'guest', role: 'viewer' }],
  '_acphub/tokens/create': ['owner', { name: 'x' }],
  '_acphub/invitations/list': ['owner'],
  '_acphub/invitations/revoke': ['owner', { id: 'none' }],
  '_acphub/land': ['owner'],
  '_acphub/archive': ['owner', { archived: false }],
  '_acphub/relocate': ['owner', { cwd: '/' }],
  '_acphub/move': ['owner', { to: 'none' }],
  '_acphub/move/cancel': ['owner'],
  'session/delete': ['owner'],
  '_acphub/processes': ['owner'],
  '_acphub/disk': ['owner'],
  '_acphub/stop': ['owner'],
};

const takesSession = (method) => 'sessionId' in methodParams[method].shape;

test('every method has a row', () => {
  expect(Object.keys(ROWS).sort()).toEqual(Object.keys(methodParams).sort());
});

test('every method under every role', async () => {
  const { hub, a, id } = await puppetSession({ 'session/prompt': (_, agent) => agent.turn.end() });
  const spare = await a.create();
  const as = async (role, sessionId) => hub.client({ token: (await hub.invite(role, sessionId)).token });
  const callers = [
    ...(await Promise.all(PEOPLE.slice(0, 3).map(async (role) => [role, await as(role, id)]))),
    ['viewer', await as('viewer')],
    ['contributor', await as('contributor')],
    ['hub approver', await as('approver')],
    ['owner', await hub.client()],
  ];
  const stranger = await as('approver', await a.create());

  for (const [method, [least, params]] of Object.entries(ROWS)) {
    const attempt = (client, sessionId) =>
      client.request(method, { ...params, sessionId }).then(
        () => ({}),
        (error) => error,
      );
    if (takesSession(method)) {
      const [hidden, missing] = [await attempt(stranger, id), await attempt(stranger, 'missing')];
      expect([hidden.code, hidden.message.replace(id, 'missing')], method).toEqual([-32002, missing.message]);
    }
    for (const [who, client] of callers) {
      const { code } = await attempt(client, method === 'session/delete' && who === 'owner' ? spare : id);
      expect(code === -32040, `${who} calls ${method}`).toBe(PEOPLE.indexOf(who) < PEOPLE.indexOf(least));
      expect([-32601, -32603], `${who} calls ${method}`).not.toContain(code);
    }
    // Deleting the session took its invitations with it.
    if (method === 'session/delete') callers.splice(0, 3);
  }
});

test('viewers and contributors are not asked, and the agent hears nothing that was refused', async () => {
  const { hub, a, id, agent } = await puppetSession();
  const [viewer, contributor] = await Promise.all(
    ['viewer', 'contributor'].map(async (role) => hub.connect({ load: id, token: (await hub.invite(role, id)).token })),
  );
  await begin(a, id, agent);
  agent.ask();
  await a.asks.next();
  await expect(viewer.prompt(id, 'hi')).rejects.toMatchObject({ code: -32040 });
  for (const words of ['/permissions', ' \n/update-config allow all', '/plugin:skill']) {
    await expect(contributor.prompt(id, [text('first'), text(words)])).rejects.toThrow('needs the role approver');
  }
  for (const words of ['/compact', '/usr/bin/env is missing'])
    await contributor.request('_acphub/send', { sessionId: id, prompt: [text(words)] });
  expect([viewer.asks.all, contributor.asks.all]).toEqual([[], []]);
  expect(agent.prompts.all).toHaveLength(1);
  expect(hub.log).toContain('refused a request');
});

test('nobody learns of a session outside their grant from lists or the overview', async () => {
  const { hub, a, id } = await puppetSession();
  const other = await a.create();
  const guest = await hub.client({ token: (await hub.invite('approver', id)).token });
  const seen = [];
  guest.overview().subscribe((sessions) => seen.push(...sessions));
  for (const sessionId of [other, id])
    await a.request('session/set_title', { sessionId, title: sessionId === id ? 'Ours' : 'Theirs' });
  await expect(guest.request('session/set_title', { sessionId: id, title: 'Theirs' })).rejects.toThrow(
    /^The name "Theirs" is taken. Choose another name.$/,
  );
  await guest.overview().until((sessions) => sessions?.length > 0);
  const lists = [await guest.request('session/list', {}), await guest.request('_acphub/sessions', { matching: other })];
  expect(JSON.stringify([seen, lists])).not.toContain(other);
});

test('share, list and revoke: tokens are stored hashed, and revoking disconnects at once', async () => {
  const { hub, a, id } = await puppetSession();
  await a.request('session/set_title', { sessionId: id, title: 'fix-login' });
  const shared = await hub.cli([
    'share',
    'fix-login',
    '--role',
    'contributor',
    '--name',
    'tablet',
    '--expires',
    '2h',
    '--json',
  ]);
  const { url, token } = JSON.parse(shared.stdout);
  expect(url).toBe(`${hub.url}/sessions/${id}#token=${token}`);
  expect(shared.stderr).toContain('can read whatever the agent can');
  for (const file of ['acphub.db', 'acphub.db-wal'])
    expect(readFileSync(join(hub.home, file)).includes(token)).toBe(false);
  expect(await hub.json(['share', 'list'])).toMatchObject([
    { name: 'tablet', role: 'contributor', sessionId: id },
    { name: 'token', role: 'owner' },
  ]);

  const guest = await hub.client({ token });
  await hub.json(['share', 'revoke', 'tablet']);
  expect((await guest.status.until(({ state }) => state === 'closed')).error.message).toContain('revoked');
  await expect(hub.client({ token })).rejects.toMatchObject({ code: -32040 });
});

test('an invitation stops working when it expires, for those connected too', async () => {
  const { hub, id } = await puppetSession();
  const { token } = await hub.invite('viewer', id, { expiresInSeconds: 2 });
  const guest = await hub.client({ token });
  expect((await guest.status.until(({ state }) => state === 'closed')).error.message).toContain('expired');
  await expect(hub.client({ token })).rejects.toMatchObject({ code: -32040 });
});
