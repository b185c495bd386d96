import { once } from 'node:events';
import { isTextChunk } from '@acphub/client';
import { ErrorCode, HubError, initialState, summarize } from '@acphub/protocol';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { connectAcp } from '../kit/acp-client.ts';
import { chunk } from '../kit/fake-agents.ts';
import { bareGateway } from '../kit/gateway.ts';
import { puppetSession, TestHub } from '../kit/hub.ts';
import { proxyTo } from '../kit/proxy.ts';
import { begin } from '../kit/puppets.ts';

test('a client notices a link that died silently, reconnects, and gets just what it missed', async () => {
  const { hub, a, id, agent } = await puppetSession();
  const proxy = await proxyTo(hub);
  const client = await hub.client({ address: () => ({ url: proxy.url, token: hub.token }), heartbeatMs: 200 });
  const session = await client.open(id);
  const heard = [];
  session.onEvent((event) => isTextChunk(event) && heard.push(event.update.content.text));
  await begin(a, id, agent);
  agent.say('before');
  await session.view.until(() => heard.length === 1);

  proxy.freeze();
  agent.say('during');
  expect((await client.status.until(({ error }) => error)).error.message).toContain('gone silent');
  await session.view.until(() => heard.length === 2);
  expect(heard).toEqual(['before', 'during']);
});

test('the hub drops a client that has gone silent', async () => {
  const gateway = await bareGateway({ heartbeatMs: 20 });
  const mute = new WebSocket(`${gateway.url}/acp`, {
    autoPong: false,
    headers: { authorization: `Bearer ${gateway.token}` },
  });
  expect((await once(mute, 'close'))[0]).toBe(1006);
});

test('a client that is catching up outlasts a journal that is briefly away', async () => {
  const { journal, directory, ...gateway } = await bareGateway();
  await directory.put(summarize({ id: 'one', agent: 'fake', cwd: '/', createdAt: 0 }, initialState));
  await journal.append('one', { events: [chunk('missed')] }, 0);
  const client = await connectAcp({ url: `${gateway.url.replace('http', 'ws')}/acp`, token: gateway.token, cwd: '/' });
  // This keeps the session's feed open, so that the next read is the catch-up's.
  await client.request('session/resume', { sessionId: 'one', cwd: '/' });

  vi.spyOn(journal, 'read').mockRejectedValueOnce(new HubError(ErrorCode.unavailable, 'NATS is away.'));
  const after = { journal: journal.id, seq: 0 };
  await client.request('session/resume', { sessionId: 'one', cwd: '/', _meta: { acphub: { after } } });
  await client.sees('missed');
  expect(journal.read).toHaveBeenCalledTimes(2);
});

test('so does the overview', async () => {
  const { directory, enter } = await bareGateway();
  const overview = (await enter()).overview();
  await overview.until(Boolean);
  vi.spyOn(directory, 'get').mockRejectedValueOnce(new HubError(ErrorCode.unavailable, 'NATS is away.'));
  await directory.put(
    summarize({ id: 'one', agent: 'fake', cwd: '/', createdAt: 0 }, { ...initialState, named: true }),
  );
  expect(await overview.until((sessions) => sessions.length > 0)).toMatchObject([{ id: 'one' }]);
  expect(directory.get).toHaveBeenCalledTimes(2);
});

test('an alert client gives a silent link up within one beat of being asked to check it', async () => {
  const hub = await new TestHub().start();
  const proxy = await proxyTo(hub);
  const client = await hub.client({
    address: () => ({ url: proxy.url, token: hub.token }),
    heartbeatMs: 3_600_000,
    alert: true,
  });
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  proxy.freeze();
  client.reconnect();
  vi.advanceTimersByTime(3_600_000);
  expect(client.status.get().error.message).toContain('gone silent');
  client.reconnect();
  await client.status.until(({ state }) => state === 'open');
});
