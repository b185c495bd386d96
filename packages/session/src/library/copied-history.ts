// Filling a new session's journal with a history that happened elsewhere.
import { randomUUID } from 'node:crypto';
import { setImmediate as nextTick } from 'node:timers/promises';
import type { StoredTurn } from '@acphub/agents';
import {
  type Author,
  type Checkpoint,
  ErrorCode,
  type HostJournal,
  HubError,
  isCall,
  readHistory,
  reduce,
  type SessionEvent,
  type SessionIdentity,
} from '@acphub/protocol';
import { initialContext } from '../core/context.ts';
import { sizeOf } from '../core/size.ts';
import { SessionStep } from '../core/step.ts';
import type { HostEdges } from '../edges.ts';
import { JournalWriter } from '../runtime/journal-writer.ts';

/** Other sessions get their turn after each commit of about this size. */
const COMMIT_BYTES = 256 * 1024;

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
  { journal, directory }: HostEdges,
  parentId: string,
  parent: Checkpoint,
  id: string,
  by: Author,
): Promise<Checkpoint> {
  for await (const { after, events } of readHistory(journal, parentId, 0, parent.seq)) {
    await nextTick();
    await journal.append(id, { events }, after);
    await nextTick();
    for (const { whole } of events.filter(isCall)) {
      const json = whole && (await journal.attachment(parentId, whole));
      if (!whole || !json) continue;
      await journal.append(id, { events: [], attachments: new Map([[whole, json]]) }, after + events.length);
      await nextTick();
    }
  }
  if (!(await directory.get(parentId)))
    throw new HubError(ErrorCode.notFound, 'The session was deleted while it was being forked.');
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

function addItem(step: SessionStep, item: StoredTurn['items'][number], author: Author) {
  if (item.type !== 'steered') step.absorb(item);
  else
    step.record({
      type: 'prompt_steered',
      prompt: { id: randomUUID(), content: item.content, at: item.at, author },
    });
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
  let bytes = 0;
  const commit = () => {
    bytes = 0;
    writer.record(step.events.splice(0), step.state);
    return writer.committed();
  };
  // A session that exists must not be left with half a turn by a crash. A new one is swept away whole.
  const mayCutTurns = seq === 0;
  first(step);
  for await (const { prompt, startedAt, endedAt, outcome, items } of turns) {
    step.startTurn(prompt && { id: randomUUID(), content: prompt, at: startedAt, author }, { at: startedAt });
    for (const item of items) {
      addItem(step, item, author);
      bytes += sizeOf(item);
      if (mayCutTurns && bytes >= COMMIT_BYTES) await commit();
    }
    step.closeWork('cancelled');
    step.endTurn(outcome, { at: endedAt });
    bytes += sizeOf([prompt, outcome]);
    if (bytes >= COMMIT_BYTES) await commit();
  }
  return { seq: await commit(), state: step.state };
}
