import { once } from 'node:events';
import { join } from 'node:path';
import { isTextChunk } from '@acphub/client';
import { startGateway } from '@acphub/gateway';
import { openStore } from '@acphub/store';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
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
