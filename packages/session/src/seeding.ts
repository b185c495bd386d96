// Filling a new session's journal with a history that happened elsewhere.
import { randomUUID } from 'node:crypto';
import type { HistoryItem } from '@acphub/agents';
import {
  type Author,
  type Checkpoint,
  type Conversation,
  initialState,
  isCall,
  type Journal,
  readHistory,
  reduce,
  type SessionEvent,
  type SessionState,
  updateEvent,
  verbatimOutput,
} from '@acphub/protocol';
import { Ledger } from './ledger.ts';
import { startPlan } from './plan-machine.ts';
import { Recorder } from './recorder.ts';

const EVENTS_PER_COMMIT = 200;

export interface Warning {
  title: string;
  text: string;
}

/** As a failed call, which every client shows, whenever it joins. */
export async function seedWarning(journal: Journal, id: string, { title, text }: Warning): Promise<SessionState> {
  const call = { toolCallId: `warning-${id}`, title, status: 'failed' as const, content: [verbatimOutput(text)] };
  await journal.append(id, { events: [updateEvent({ sessionUpdate: 'tool_call', ...call })] }, 0);
  return initialState;
}

/** Copies the parent's history, and marks the agent's memory as one to fork rather than resume. */
export async function seedFork(
  journal: Journal,
  parentId: string,
  parent: Checkpoint,
  id: string,
  by: Author,
): Promise<SessionState> {
  for await (const { after, events } of readHistory(journal, parentId, 0, parent.seq)) {
    const attachments = new Map<string, string>();
    for (const { whole } of events.filter(isCall)) {
      const json = whole && (await journal.attachment(parentId, whole));
      if (whole && json) attachments.set(whole, json);
    }
    await journal.append(id, { events, attachments }, after);
  }
  const { title = 'New session', memory } = parent.state;
  const events: SessionEvent[] = [
    { type: 'titled', title: `${title} (fork)`, by },
    { type: 'memory_changed', memory: memory && { ...memory, fork: 1 } },
  ];
  const checkpoint = events.reduce(reduce, parent.state);
  await journal.append(id, { events, checkpoint }, parent.seq);
  return checkpoint;
}

export async function seedImport(
  journal: Journal,
  id: string,
  { agent, nativeId, title, updatedAt }: Conversation,
  history: AsyncIterable<HistoryItem>,
  author: Author,
): Promise<SessionState> {
  const ignore = async () => {};
  const recorder = new Recorder({
    journal,
    sessionId: id,
    seq: 0,
    onCommitted: ignore,
    onStalled: () => recorder.abandon(),
    onFailed: ignore,
  });
  const ledger = new Ledger({ agentName: agent, state: initialState, plan: startPlan(initialState), waiting: [] });
  const commit = () => {
    recorder.record(ledger.events.splice(0), ledger.state);
    return recorder.committed();
  };
  const endTurn = (at: number) => {
    ledger.closeWork('cancelled');
    ledger.endTurn({ stopReason: 'end_turn' }, at);
  };

  ledger.absorb({ type: 'titled', title });
  for await (const item of history) {
    if (item.type !== 'prompt') ledger.absorb(item);
    else {
      endTurn(item.at);
      ledger.startTurn({ id: randomUUID(), content: item.content, at: item.at, author }, item.at);
    }
    if (ledger.events.length >= EVENTS_PER_COMMIT) await commit();
  }
  endTurn(updatedAt);
  ledger.record({ type: 'memory_changed', memory: { conversationId: nativeId } });
  await commit();
  return ledger.state;
}
