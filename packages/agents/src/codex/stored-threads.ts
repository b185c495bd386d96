import { type acp, headline, messageOf, type Outcome, textBlock } from '@acphub/protocol';
import { MESSAGE_KINDS } from '../message-kinds.ts';
import { offlineWire } from '../offline-wire.ts';
import { openRpcAgent } from '../one-shot.ts';
import type { Profile } from '../profiles.ts';
import { busyElsewhere, CUT_OFF, type History, type KnownTurns, lastLines, type StoredTurn } from '../stored-turns.ts';
import { codexDriver } from './driver.ts';
import { completeItem, startItem } from './items.ts';
import { launchArguments, prepareCodex } from './launch.ts';
import { INITIALIZE } from './startup.ts';
import { isHeldElsewhere } from './thread.ts';
import { failed } from './turns.ts';
import type { CodexTurn, CodexWire, Item } from './wire.ts';

const DEADLINE_MS = 120_000;
const TAIL_BYTES = 32 * 1024;

interface Thread {
  id: string;
  cwd: string;
  name?: string | null;
  preview: string;
  updatedAt: number;
}

interface Input {
  type: string;
  text?: string;
  url?: string;
}

/** Times are in seconds, and an old rollout has none. */
interface ListedTurn extends CodexTurn {
  startedAt?: number | null;
  completedAt?: number | null;
  durationMs?: number | null;
  items: (Item | { type: 'userMessage'; content: Input[] })[];
}

/** An app-server of its own, which the caller ends. */
async function openAppServer(configured: Profile, lineage: string) {
  const profile = await prepareCodex(configured);
  const server = openRpcAgent(
    { ...profile, args: [...profile.args, ...launchArguments(profile)] },
    lineage,
    DEADLINE_MS,
  );
  try {
    await server.peer.request('initialize', INITIALIZE);
    server.peer.notify('initialized', undefined);
    return server;
  } catch (error) {
    await server.end();
    throw error;
  }
}

/** Only Codex can tell whether its lock on a thread is held. */
async function hasWriter(profile: Profile, lineage: string, threadId: string): Promise<boolean> {
  const { peer, end } = await openAppServer(profile, lineage);
  const refusal = await peer.request('thread/resume', { threadId, excludeTurns: true }).then(() => '', messageOf);
  await end();
  return isHeldElsewhere(refusal);
}

/** Every item of a paged list. */
async function* pages<Each>(profile: Profile, lineage: string, method: string, params: object): AsyncGenerator<Each> {
  const { peer, end } = await openAppServer(profile, lineage);
  try {
    let cursor: string | null | undefined;
    do {
      const page = (await peer.request(method, { ...params, cursor })) as { data: Each[]; nextCursor?: string | null };
      yield* page.data;
      cursor = page.nextCursor;
    } while (cursor);
  } finally {
    await end();
  }
}

/** Asking Codex takes a process, so first see whether the last turn that its file names is the session's own. */
async function mayHaveGrown({ memory: { rollout, lastTurn } }: KnownTurns): Promise<boolean> {
  const tail = await lastLines(String(rollout), TAIL_BYTES).catch(() => undefined);
  const named = tail?.lines.findLast((line) => line.includes('"turn_id":'));
  return !named?.includes(`"turn_id":"${lastTurn}"`);
}

async function turnsAfter(
  newestFirst: AsyncIterable<ListedTurn>,
  { memory, since }: KnownTurns,
): Promise<ListedTurn[]> {
  const added: ListedTurn[] = [];
  for await (const turn of newestFirst) {
    if (turn.id === memory.lastTurn) return added;
    added.unshift(turn);
    // Without the session's last turn, which a terminal may have taken back, only the time tells.
    if ((turn.startedAt ?? 0) * 1000 <= since - 1000 && !memory.lastTurn) break;
  }
  return added.filter(({ startedAt }) => (startedAt ?? 0) * 1000 > since);
}

function blockOf({ type, text, url }: Input): acp.ContentBlock {
  const [, mimeType, data] = /^data:(image\/[^;]+);base64,(.*)$/s.exec(url ?? '') ?? [];
  return mimeType && data ? { type: 'image', mimeType, data } : textBlock(text ?? `(${type})`);
}

function outcomeOf(wire: CodexWire, { status, error, completedAt, startedAt }: ListedTurn): Outcome {
  if (status === 'failed' || error) return failed(wire, error ?? { message: 'the turn failed' });
  if (status === 'completed') return { stopReason: 'end_turn' };
  // Codex calls a turn that was cut off interrupted too, but has no time for its end.
  return status === 'interrupted' && (completedAt || !startedAt) ? { stopReason: 'cancelled' } : CUT_OFF;
}

export const codexHistory: History = {
  async list(profile, lineage, wanted, limit) {
    const found = [];
    const query = {
      limit: 100,
      sortKey: 'updated_at',
      modelProviders: [],
      sourceKinds: ['cli', 'vscode', 'exec', 'appServer'],
    };
    for await (const { id, cwd, name, preview, updatedAt } of pages<Thread>(profile, lineage, 'thread/list', query)) {
      if (!wanted(id)) continue;
      if (found.push({ nativeId: id, cwd, title: headline(name || preview, 60), updatedAt: updatedAt * 1000 }) >= limit)
        break;
    }
    return found;
  },

  // These turns have no checklist, because Codex does not store one.
  async *read({ profile, lineage, nativeId: threadId, cwd }, known) {
    if (known && !(await mayHaveGrown(known))) return;
    const { wire, takeOutput } = offlineWire(codexDriver, profile, cwd);
    const query = { threadId, itemsView: 'full', sortDirection: known ? 'desc' : 'asc' };
    const listed = pages<ListedTurn>(profile, lineage, 'thread/turns/list', query);
    let last: StoredTurn | undefined;
    for await (const stored of known ? await turnsAfter(listed, known) : listed) {
      const startedAt = stored.startedAt ? stored.startedAt * 1000 : undefined;
      const endedAt = startedAt && stored.durationMs != null ? startedAt + stored.durationMs : undefined;
      const turn: StoredTurn = { startedAt, endedAt, outcome: outcomeOf(wire, stored), items: [] };
      for (const item of stored.items) {
        if (item.type === 'userMessage' && !turn.prompt) turn.prompt = item.content.map(blockOf);
        else if (item.type === 'userMessage') turn.items.push({ type: 'steered', content: item.content.map(blockOf) });
        else if (item.type in MESSAGE_KINDS.codexItems && item.type !== 'subAgentActivity') {
          startItem(wire, item, undefined);
          completeItem(wire, item, undefined);
          turn.items.push(...takeOutput());
        }
      }
      turn.items.push({
        type: 'memory_changed',
        memory: { ...known?.memory, conversationId: threadId, lastTurn: stored.id },
      });
      yield turn;
      last = turn;
    }
    if (last?.outcome === CUT_OFF && (await hasWriter(profile, lineage, threadId))) throw busyElsewhere(profile);
  },
};
