// Filling a new session's journal with a history that happened elsewhere.
import { randomUUID } from 'node:crypto';
import type { StoredTurn } from '@acphub/agents';
import {
  type Author,
  type Checkpoint,
  isCall,
  type Journal,
  readHistory,
  reduce,
  type SessionEvent,
  type SessionIdentity,
  type SessionState,
} from '@acphub/protocol';
import { Ledger } from './ledger.ts';
import { startPlan } from './plan-machine.ts';
import { Recorder } from './recorder.ts';

const EVENTS_PER_COMMIT = 200;

/** Commits these events to a session that has no actor. */
export async function seedEvents(
  journal: Journal,
  id: string,
  from: Checkpoint,
  events: SessionEvent[],
): Promise<SessionState> {
  const checkpoint = events.reduce(reduce, from.state);
  await journal.append(id, { events, checkpoint }, from.seq);
  return checkpoint;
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
  return seedEvents(journal, id, parent, [
    { type: 'titled', title: `${title} (fork)`, by },
    { type: 'memory_changed', memory: memory && { ...memory, fork: 1 } },
    // The parent's scheduled jobs stay with the parent.
    ...(parent.state.scheduledJobs ? [{ type: 'schedule_changed' as const, jobs: 0 }] : []),
  ]);
}

function addTurn(ledger: Ledger, { prompt, startedAt, endedAt, outcome, items }: StoredTurn, author: Author) {
  ledger.startTurn(prompt && { id: randomUUID(), content: prompt, at: startedAt, author }, { at: startedAt });
  for (const item of items) {
    if (item.type !== 'steered') ledger.absorb(item);
    else
      ledger.record({
        type: 'prompt_steered',
        prompt: { id: randomUUID(), content: item.content, at: item.at, author },
      });
  }
  ledger.closeWork('cancelled');
  ledger.endTurn(outcome, { at: endedAt });
}

/** Adds turns that the agent had elsewhere to a session that has no actor. `first` runs before them. */
export async function seedTurns(
  journal: Journal,
  { id, agent }: SessionIdentity,
  { seq, state }: Checkpoint,
  turns: AsyncIterable<StoredTurn> | StoredTurn[],
  author: Author,
  first: (ledger: Ledger) => void,
): Promise<Checkpoint> {
  const ignore = async () => {};
  const recorder = new Recorder({
    journal,
    sessionId: id,
    seq,
    onCommitted: ignore,
    onStalled: () => recorder.abandon(),
    onFailed: ignore,
  });
  const ledger = new Ledger({ agentName: agent, state, plan: startPlan(state), waiting: [] });
  const commit = () => {
    recorder.record(ledger.events.splice(0), ledger.state);
    return recorder.committed();
  };
  first(ledger);
  for await (const turn of turns) {
    addTurn(ledger, turn, author);
    if (ledger.events.length >= EVENTS_PER_COMMIT) await commit();
  }
  return { seq: await commit(), state: ledger.state };
}
