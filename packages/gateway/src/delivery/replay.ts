import {
  type Entry,
  foldInPieces,
  initialState,
  type Journal,
  readHistory,
  type SessionEvent,
  Transcript,
  type UpdateEvent,
} from '@acphub/protocol';
import type { Page } from '@acphub/protocol/methods';
import type { Viewpoint } from '../projection/audience.ts';
import { runningOutput, splitCommand } from '../projection/terminals.ts';
import { Batch, isLiveOnly } from './batch.ts';

const isHistory = (event: SessionEvent) =>
  !isLiveOnly(event) && !(event.type === 'proposal' && event.status !== 'completed');

async function* projected(journal: Journal, viewpoint: Viewpoint, through: number): AsyncGenerator<Entry[]> {
  let state = initialState;
  for await (const slice of readHistory(journal, viewpoint.sessionId, 0, through)) {
    const batch = new Batch(slice, state);
    const events: Entry[] = [];
    state = batch.state;
    batch.project(viewpoint, isHistory, (updates, event) => {
      if (event.type === 'message_retracted') events.push(event);
      events.push(...updates);
    });
    yield events;
  }
  yield runningOutput(viewpoint, state);
}

/** A session's history through `seq`, projected and then folded: whole messages, and each call in its last state. */
export async function* replay(journal: Journal, viewpoint: Viewpoint, through: number): AsyncGenerator<UpdateEvent[]> {
  // A notice is no part of an editor's history, so remarks take the form that is.
  const audience = { ...viewpoint.audience, notices: false };
  for await (const entries of foldInPieces(projected(journal, { ...viewpoint, audience, replaying: true }, through))) {
    yield entries.flatMap((entry) => (entry.type === 'update' ? splitCommand(entry) : []));
  }
}

/** The folded entries of about `bytes` of history that end at `through`. */
export async function readPage(journal: Journal, sessionId: string, through: number, bytes: number): Promise<Page> {
  const { after, events } = await journal.readBack(sessionId, through, bytes);
  return { entries: [...new Transcript(events).entries], earlier: after };
}
