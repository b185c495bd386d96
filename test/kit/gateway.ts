import { join } from 'node:path';
import { connect } from '@acphub/client';
import { startGateway } from '@acphub/gateway';
import { hashToken } from '@acphub/gateway/tokens';
import { openStore } from '@acphub/store';
import { onTestFinished } from 'vitest';
import { scratchFolder, silentLog } from './scratch.ts';

/** A gateway in this process, with no agents, for tests that change its limits or make its store fail. */
export async function bareGateway(options) {
  const store = openStore(join(scratchFolder(), 'db'));
  const ownerToken = 'made-up-token';
  const owner = {
    name: 'owner',
    tokens: () => [],
    recognize: (hash) => (hash === hashToken(ownerToken) ? 'token' : undefined),
  };
  const listen = { host: '127.0.0.1', port: 0 };
  const { url, close } = await startGateway({
    ...store,
    host: { agents: async () => [] },
    fleet: { hasLocal: true, workers: async () => [] },
    log: silentLog,
    version: '1',
    owner,
    listen,
    webhook() {},
    ...options,
  });
  onTestFinished(() => close(store.close));
  async function enter(token = ownerToken) {
    const client = await connect({ url, token });
    onTestFinished(() => client.close());
    return client;
  }
  return { ...store, url, token: ownerToken, enter };
}
