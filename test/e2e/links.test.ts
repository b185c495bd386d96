import { once } from 'node:events';
import { join } from 'node:path';
import { isTextChunk } from '@acphub/client';
import { startGateway } from '@acphub/gateway';
import { ErrorCode, HubError, initialState, summarize } from '@acphub/protocol';
import { openStore } from '@acphub/store';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { connectAcp } from '../kit/acp-client.ts';
import { chunk } from '../kit/fake-agents.ts';
import { puppetSession } from '../kit/hub.ts';
import { proxyTo } from '../kit/proxy.ts';
import { begin } from '../kit/puppets.ts';
import { scratchFolder, silentLog } from '../kit/scratch.ts';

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
  const store = openStore(join(scratchFolder(), 'db'));
  const owner = { name: 'owner', token: 'made-up-token' };
  const gateway = await startGateway({
    ...store,
    log: silentLog,
    owner,
    listen: { host: '127.0.0.1', port: 0 },
    webhook() {},
    heartbeatMs: 20,
  });
  onTestFinished(() => gateway.close(store.close));
  const mute = new WebSocket(`${gateway.url}/acp`, {
    autoPong: false,
    headers: { authorization: `Bearer ${owner.token}` },
  });
  expect((await once(mute, 'close'))[0]).toBe(1006);
});

test('a client that is catching up outlasts a journal that is briefly away', async () => {
  const store = openStore(join(scratchFolder(), 'db'));
  const { journal, directory } = store;
  const owner = { name: 'owner', token: 'made-up-token' };
  const listen = { host: '127.0.0.1', port: 0 };
  const gateway = await startGateway({ ...store, log: silentLog, version: '1', owner, listen, webhook() {} });
  onTestFinished(() => gateway.close(store.close));
  await directory.put(summarize({ id: 'one', agent: 'fake', cwd: '/', createdAt: 0 }, initialState));
  await journal.append('one', { events: [chunk('missed')] }, 0);
  const client = await connectAcp({ url: `${gateway.url.replace('http', 'ws')}/acp`, token: owner.token, cwd: '/' });
  // This keeps the session's feed open, so that the next read is the catch-up's.
  await client.request('session/resume', { sessionId: 'one', cwd: '/' });

  vi.spyOn(journal, 'read').mockRejectedValueOnce(new HubError(ErrorCode.unavailable, 'NATS is away.'));
  const after = { journal: journal.id, seq: 0 };
  await client.request('session/resume', { sessionId: 'one', cwd: '/', _meta: { acphub: { after } } });
  await client.sees('missed');
  expect(journal.read).toHaveBeenCalledTimes(2);
});
