// A hub's end of the link in this process, and workers that dial it.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { openStore } from '@acphub/store';
import { HubLink, LinkServer, newSecret, WORKER_PROTOCOL } from '@acphub/workers';
import { onTestFinished } from 'vitest';
import { scratchFolder, silentLog } from './scratch.ts';

export const entryOf = (name, more) => ({
  ...{ name, protocol: WORKER_PROTOCOL, version: '1', holder: name, process: name, defaultAgent: 'fake' },
  ...{ capacity: 8, live: 0, busy: 0, draining: false, labels: {}, agents: ['fake'], folders: [], ...more },
});

export async function linkedHub() {
  const store = openStore(join(scratchFolder(), 'db'));
  const { journal, directory, workers: stored } = store;
  const onPresence = (name) => directory.announceSessionsOf(name);
  const links = new LinkServer({ journal, directory, stored, version: '1', log: silentLog, onPresence });
  const server = createServer().listen(0, '127.0.0.1');
  server.on('upgrade', (request, socket, head) => links.admit(request, socket, head) || socket.destroy());
  await once(server, 'listening');
  onTestFinished(() => {
    links.close();
    server.close();
    store.close();
  });
  const url = `http://127.0.0.1:${server.address().port}`;

  /** Not connected until it joins. */
  function linkFor(name, options) {
    const address = { url, credential: newSecret(), invitation: links.invite(name, 60_000).token, ...options?.address };
    const link = new HubLink({
      ...{ name, keeper: name, returning: false, log: silentLog, onWelcome() {}, onTrouble() {} },
      ...options,
      address,
    });
    onTestFinished(() => link.close());
    return Object.assign(link, { address });
  }

  /** A worker with no host. */
  async function joined(name, options) {
    const link = linkFor(name, options);
    await link.join(async () => entryOf(name), options?.answer);
    return link;
  }
  return { ...store, url, links, linkFor, joined };
}
