import { randomUUID } from 'node:crypto';
import { homedir } from 'node:os';
import { ErrorCode, HubError, headline, RpcPeer, textBlock } from '@acphub/protocol';
import { exitFailure } from '../failures.ts';
import type { History } from '../history.ts';
import { bareSetup, offlineWire } from '../offline-wire.ts';
import { startProcess } from '../process.ts';
import type { Profile } from '../profiles.ts';
import { CLIENT_INFO } from '../requests.ts';
import { codexDriver } from './driver.ts';
import { completeItem, startItem } from './items.ts';
import type { Item } from './wire.ts';

const DEADLINE_MS = 120_000;

interface Thread {
  id: string;
  cwd: string;
  name?: string | null;
  preview: string;
  updatedAt: number;
}

interface StoredTurn {
  startedAt?: number | null;
  items: (Item | { type: 'userMessage'; content: { type: string; text?: string }[] })[];
}

/** Every item of a paged list, from an app-server that runs for just this long. */
async function* pages<Each>(profile: Profile, hubId: string, method: string, params: object): AsyncGenerator<Each> {
  const cwd = homedir();
  const args = [...profile.args, ...codexDriver.launch(bareSetup(profile, cwd)).args];
  // Codex's notifications lack "jsonrpc", and the peer's complaints about that are not for Codex.
  const peer = new RpcPeer(
    (json) => json.includes('"method"') && child.write(json),
    () => {},
  );
  const child = startProcess({ ...profile, args, cwd, lineage: `${hubId}/${randomUUID()}` }, (lines) => {
    for (const line of lines) peer.receive(line);
  });
  child.exited.then((exit) => peer.close(HubError.from(exitFailure(profile, cwd, exit))));
  const deadline = setTimeout(
    () => peer.close(new HubError(ErrorCode.internal, `${profile.name} did not answer. Try again.`)),
    DEADLINE_MS,
  );
  try {
    await peer.request('initialize', { clientInfo: CLIENT_INFO, capabilities: { experimentalApi: true } });
    peer.notify('initialized', undefined);
    let cursor: string | null | undefined;
    do {
      const page = (await peer.request(method, { ...params, cursor })) as { data: Each[]; nextCursor?: string | null };
      yield* page.data;
      cursor = page.nextCursor;
    } while (cursor);
  } finally {
    clearTimeout(deadline);
    await child.end();
  }
}

export const codexHistory: History = {
  async list(profile, hubId, limit) {
    const found = [];
    const query = {
      limit: 100,
      sortKey: 'updated_at',
      modelProviders: [],
      sourceKinds: ['cli', 'vscode', 'exec', 'appServer'],
    };
    for await (const { id, cwd, name, preview, updatedAt } of pages<Thread>(profile, hubId, 'thread/list', query)) {
      if (found.push({ nativeId: id, cwd, title: headline(name || preview, 60), updatedAt: updatedAt * 1000 }) >= limit)
        break;
    }
    return found;
  },

  // Codex keeps no checklist.
  async *read(profile, hubId, { nativeId: threadId, cwd }) {
    const { wire, takeOutput } = offlineWire(codexDriver, profile, cwd);
    const query = { threadId, itemsView: 'full', sortDirection: 'asc' };
    for await (const { items, startedAt } of pages<StoredTurn>(profile, hubId, 'thread/turns/list', query)) {
      for (const item of items) {
        if (item.type === 'userMessage') {
          const content = item.content.map(({ type, text }) => textBlock(text ?? `(${type})`));
          yield { type: 'prompt', content, at: startedAt ? startedAt * 1000 : Date.now() };
        } else if (item.type !== 'subAgentActivity') {
          startItem(wire, item, undefined);
          completeItem(wire, item, undefined);
          yield* takeOutput();
        }
      }
    }
  },
};
