import { join } from 'node:path';
import { anchorOf } from '@acphub/client';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';
import { puppetSession } from '../kit/hub.ts';
import { begin, output } from '../kit/puppets.ts';

const ENDS_AT_ONCE = { 'session/prompt': (_, agent) => agent.turn.end() };
const marked = ({ snippet }) => snippet.map(({ text, match }) => (match ? `[${text}]` : text)).join('');
const step = (content, status = 'pending') => ({ content, status, priority: 'medium' });

async function everyHit(client, query) {
  const hits = [];
  let cursor;
  do {
    const page = await client.request('_acphub/search', { ...query, cursor });
    hits.push(...page.hits);
    cursor = page.nextCursor;
  } while (cursor);
  return hits;
}

test('a session with over 20,000 matches hides no older one, and each of its own can be reached', async () => {
  const MATCHES = 20_500;
  const { hub, puppets, a, id: older, agent: first } = await puppetSession();
  const earlier = await begin(a, older, first, 'An old walrus');
  earlier.end();
  await earlier.response;
  await hub.json(['search', 'walrus']);
  const client = await hub.client();
  const session = await client.create({ cwd: hub.cwd });
  const agent = await puppets.next();
  const ended = session.prompt('Flood');
  const turn = await agent.prompts.next();
  for (let index = 0; index < MATCHES; index++)
    agent.update('tool_call', { toolCallId: `call-${index}`, title: `walrus ${index}`, status: 'completed' });
  turn.end();
  await ended;

  const { hits, ...rest } = await client.request('_acphub/search', { query: 'walrus' });
  expect(hits.map(({ sessionId }) => sessionId)).toEqual([...Array(5).fill(session.id), older]);
  expect(rest).toEqual({ more: [session.id] });
  expect((await hub.json(['search', 'walrus', '--all'])).map(marked)).toEqual([
    ...Array.from({ length: MATCHES }, (_, index) => `[walrus] ${MATCHES - 1 - index}`),
    'An old [walrus]',
  ]);
});

test('a word in 12 prompts is paged to its end, within what the caller may see', async () => {
  const { hub, a, id } = await puppetSession(ENDS_AT_ONCE);
  const other = await a.create();
  for (let index = 0; index < 12; index++) await a.prompt(id, `walrus ${index}`);
  const owner = await hub.client();
  await owner.request('_acphub/search', { query: 'walrus' });
  await a.prompt(other, 'walrus confidential');
  const twelve = Array.from({ length: 12 }, (_, index) => `[walrus] ${11 - index}`);
  const query = { query: 'walrus', limit: 2 };

  expect((await everyHit(owner, query)).map(marked)).toEqual(['[walrus] confidential', ...twelve.slice(0, 5)]);
  expect((await everyHit(owner, { ...query, sessionId: id })).map(marked)).toEqual(twelve);
  expect((await hub.cli(['search', 'walrus'])).stdout).toContain(`walrus 7\n  More with --session ${id.slice(0, 8)}`);
  expect((await hub.cli(['search', 'walrus', '--session', id, '--limit', '11'])).stderr).toContain('more matches');
  const whole = await hub.cli(['search', 'walrus', '--session', id, '--limit', '1000']);
  expect([whole.stdout.match(/^ {2}walrus/gm).length, whole.stderr]).toEqual([12, '']);

  const guest = await hub.client({ token: (await hub.invite('viewer', other)).token });
  const { nextCursor: cursor } = await owner.request('_acphub/search', query);
  expect((await everyHit(guest, { ...query, all: true })).map(marked)).toEqual(['[walrus] confidential']);
  expect(await guest.request('_acphub/search', { ...query, cursor })).toEqual({ hits: [], more: [] });
  await expect(guest.request('_acphub/search', { ...query, sessionId: id })).rejects.toThrow(/session/i);
  await expect(owner.request('_acphub/search', { ...query, cursor: 'x' })).rejects.toThrow('"nextCursor"');
});

test('a step is one hit however often its checklist changes, also in a home whose index had no steps', async () => {
  const { hub, a, id, agent } = await puppetSession();
  const turn = await begin(a, id, agent, 'Tend the walrus');
  for (const status of ['pending', 'in_progress', 'completed']) {
    agent.update('plan', { entries: [step('Feed the walrus', status), step('Sweep')] });
    agent.say(`Now ${status} walrus.`);
    await a.sees(`Now ${status}`);
    await a.request('_acphub/search', { query: 'walrus' });
  }
  agent.update('plan', { entries: [step('Go home')] });
  turn.end();
  await turn.response;
  const all = await everyHit(a, { query: 'walrus', sessionId: id, limit: 1 });
  expect(all.filter((hit) => hit.checklist).map(marked)).toEqual(['Feed the [walrus]']);

  await hub.kill('SIGTERM');
  const index = new DatabaseSync(join(hub.home, 'search.db'));
  index.exec('DELETE FROM passages WHERE checklist; UPDATE source SET version = 1');
  index.close();
  await hub.start();
  expect((await hub.cli(['search', 'feed'])).stdout).toContain('Step: Feed the walrus');
  const [{ seq, anchor, checklist }] = await hub.json(['search', 'feed']);
  const client = await hub.client();
  const { events } = await client.request('_acphub/export', {
    sessionId: id,
    after: checklist - 1,
    through: checklist,
  });
  expect(events[0].update.entries[0]).toMatchObject(step('Feed the walrus', 'completed'));
  const session = await client.open(id);
  await session.loadBackTo(seq);
  expect(session.view.get().entries.map(anchorOf)).toContain(anchor);
});

test('a snippet is where the words are together, and a coloured word is found', async () => {
  const { a, id, agent } = await puppetSession();
  await begin(a, id, agent);
  agent.update('tool_call', { toolCallId: 'call', title: 'Run', content: output('\u001b[31mrefused\u001b[0m') });
  agent.say(`${'The other day. '.repeat(50)}Mind the aardvark.`);
  await a.sees('aardvark');
  const find = async (query) => (await a.request('_acphub/search', { query })).hits.map(marked).join();
  expect(await find('the aardvark')).toMatch(/other day\. Mind \[the\] \[aardvark\]\.$/);
  expect(await find('refused')).toBe('Run [refused]');
});
