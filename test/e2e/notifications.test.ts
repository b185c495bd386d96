import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { puppetSession } from '../kit/hub.ts';
import { begin, text } from '../kit/puppets.ts';
import { Inbox } from '../kit/waiting.ts';

async function sessionWithWebhook(format, statuses = [], headers = { 'x-key': 'made-up' }) {
  const calls = new Inbox();
  const server = createServer(async (request, response) => {
    calls.put({ headers: request.headers, body: await readText(request) });
    response.writeHead(statuses.shift() ?? 200).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const webhook = {
    url: `http://127.0.0.1:${server.address().port}/secret-topic`,
    format,
    headers,
  };
  return { ...(await puppetSession({ config: { webhook } })), calls };
}

async function promptUnwatched({ a, id, agent }, words) {
  await a.request('_acphub/detach', { sessionId: id });
  await a.request('_acphub/send', { sessionId: id, prompt: [text(words)] });
  return agent.prompts.next();
}

test('it fires once for each occasion that nobody is looking at, with a link and no secrets', async () => {
  const session = await sessionWithWebhook('json');
  const { hub, a, id, agent, calls } = session;
  const watched = await begin(a, id, agent);
  watched.end();
  await watched.response;

  const turn = await begin(a, id, agent);
  const answer = agent.ask('curl -H "Authorization: hunter2"');
  await a.asks.next();
  expect(calls.all).toEqual([]);
  await a.request('_acphub/away', { away: true });
  expect(JSON.parse((await calls.next()).body)).toMatchObject({
    event: 'needs_action',
    url: `${hub.url}/sessions/${id}`,
  });
  for (const away of [false, true]) await a.request('_acphub/away', { away });
  a.asks.all[0].choose('no');
  await answer;
  turn.end();
  await calls.next();
  (await promptUnwatched(session, 'again')).fail({ code: -32603, message: 'key hunter2 is wrong' });
  await calls.next();

  await hub.restart();
  await (await hub.connect()).request('session/set_title', { sessionId: id, title: 'Renamed' });
  await hub.kill('SIGTERM');
  expect(calls.all.map(({ body }) => JSON.parse(body).event)).toEqual(['needs_action', 'finished', 'failed']);
  expect(calls.all.map(({ body }) => JSON.parse(body).stopReason)).toEqual([undefined, 'end_turn', 'failed']);
  expect(JSON.stringify(calls.all)).not.toMatch(new RegExp(`hunter2|${hub.token}`));
});

test("ntfy's form has the link in a header and the name in the body; a server error is retried", async () => {
  const session = await sessionWithWebhook('ntfy', [503]);
  (await promptUnwatched(session, 'naïve ✓')).end();
  await session.calls.next();
  expect(await session.calls.next()).toMatchObject({
    body: 'puppet finished: naïve ✓',
    headers: { click: `${session.hub.url}/sessions/${session.id}`, 'x-key': 'made-up' },
  });
  expect(session.hub.log).not.toContain('secret-topic');
});

test("Slack's form keeps a name from mentioning anyone", async () => {
  const session = await sessionWithWebhook('slack');
  (await promptUnwatched(session, '<!channel> & co')).end();
  expect(JSON.parse((await session.calls.next()).body).text).toContain('&lt;!channel&gt; &amp; co');
});

test('a script that runs a turn does not count as looking', async () => {
  const { hub, puppets, calls } = await sessionWithWebhook('json');
  const running = hub.cli(['run', 'go', '--on-ask', 'wait']);
  const agent = await puppets.next();
  const turn = await agent.prompts.next();
  agent.ask();
  expect(JSON.parse((await calls.next()).body).event).toBe('needs_action');
  turn.end();
  await running;
});

test("configured headers replace ntfy's whatever their case, and may hold any character", async () => {
  const session = await sessionWithWebhook('ntfy', [], { Priority: 'low', Title: 'Hub 🚀' });
  (await promptUnwatched(session, 'go')).end();
  expect((await session.calls.next()).headers).toMatchObject({ priority: 'low', title: '=?UTF-8?B?SHViIPCfmoA=?=' });
});

test('a script that answers requests itself calls nobody for them', async () => {
  const { hub, puppets, calls } = await sessionWithWebhook('json');
  const running = hub.cli(['run', 'go', '--on-ask', 'allow']);
  const agent = await puppets.next();
  const turn = await agent.prompts.next();
  await agent.ask();
  turn.end();
  await running;
  expect(JSON.parse((await calls.next()).body).event).toBe('finished');
});
