// Filling a new session's journal with a history that happened elsewhere.
import { randomUUID } from 'node:crypto';
import type { StoredTurn } from '@acphub/agents';
import {
  type Author,
  type Checkpoint,
  type HostJournal,
  isCall,
  readHistory,
  reduce,
  type SessionEvent,
  type SessionIdentity,
} from '@acphub/protocol';
import { initialContext, SessionStep } from '../core/step.ts';
import { JournalWriter } from '../runtime/journal-writer.ts';

const EVENTS_PER_COMMIT = 200;

/** Commits these events to a session that has no actor. */
export async function appendEvents(
  journal: HostJournal,
  id: string,
  from: Checkpoint,
  events: SessionEvent[],
  attachments?: Map<string, string>,
): Promise<Checkpoint> {
  const state = events.reduce(reduce, from.state);
  await journal.append(id, { events, attachments, checkpoint: state }, from.seq);
  return { seq: from.seq + events.length, state };
}

/** Copies the parent's history, and marks the agent's memory as one to fork rather than resume. */
export async function copyParentHistory(
  journal: HostJournal,
  parentId: string,
  parent: Checkpoint,
  id: string,
  by: Author,
): Promise<Checkpoint> {
  for await (const { after, events } of readHistory(journal, parentId, 0, parent.seq)) {
    const attachments = new Map<string, string>();
    for (const { whole } of events.filter(isCall)) {
      const json = whole && (await journal.attachment(parentId, whole));
      if (whole && json) attachments.set(whole, json);
    }
    await journal.append(id, { events, attachments }, after);
  }
  const { memory } = parent.state;
  return appendEvents(journal, id, parent, [
    { type: 'memory_changed', memory: memory && { ...memory, fork: 1 } },
    // What the parent has waiting stays with the parent.
    ...parent.state.queue.map(({ id: promptId }) => ({ type: 'prompt_withdrawn' as const, promptId, by })),
    ...(parent.state.retry ? [{ type: 'retry_scheduled' as const }] : []),
    ...(parent.state.move ? [{ type: 'move_changed' as const }] : []),
    ...(parent.state.scheduledJobs ? [{ type: 'schedule_changed' as const, jobs: 0 }] : []),
  ]);
}

function addTurn(step: SessionStep, { prompt, startedAt, endedAt, outcome, items }: StoredTurn, author: Author) {
  step.startTurn(prompt && { id: randomUUID(), content: prompt, at: startedAt, author }, { at: startedAt });
  for (const item of items) {
    if (item.type !== 'steered') step.absorb(item);
    else
      step.record({
        type: 'prompt_steered',
        prompt: { id: randomUUID(), content: item.content, at: item.at, author },
      });
  }
  step.closeWork('cancelled');
  step.endTurn(outcome, { at: endedAt });
}

/** Adds turns that the agent had elsewhere to a session that has no actor. `first` runs before them. */
export async function appendStoredTurns(
  journal: HostJournal,
  { id, agent }: SessionIdentity,
  { seq, state }: Checkpoint,
  turns: AsyncIterable<StoredTurn> | StoredTurn[],
  author: Author,
  first: (step: SessionStep) => void,
): Promise<Checkpoint> {
  const ignore = async () => {};
  const writer = new JournalWriter({
    journal,
    sessionId: id,
    seq,
    onCommitted: ignore,
    onStalled: () => writer.abandon(),
    onFailed: ignore,
  });
  const step = new SessionStep(initialContext({ agentName: agent, state, now: Date.now(), idPrefix: randomUUID() }));
  const commit = () => {
    writer.record(step.events.splice(0), step.state);
    return writer.committed();
  };
  first(step);
  for await (const turn of turns) {
    addTurn(step, turn, author);
    if (step.events.length >= EVENTS_PER_COMMIT) await commit();
  }
  return { seq: await commit(), state: step.state };
}
