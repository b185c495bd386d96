import {
  type Entry,
  initialState,
  isCall,
  isSettled,
  type Journal,
  readHistory,
  type SessionEvent,
  Transcript,
  type UpdateEvent,
} from '@acphub/protocol';
import type { Page } from '@acphub/protocol/methods';
import { Batch, isLiveOnly } from './batch.ts';
import type { Viewpoint } from './projection/audience.ts';

/** How many reads of the journal an unfinished call or message may hold the rest up. This bounds a replay's memory. */
const MAX_HELD_READS = 32;
/** The latest entries are the ones that may still change, even if they look finished. */
const RECENT_ENTRIES = 16;

const isHistory = (event: SessionEvent) =>
  !isLiveOnly(event) && !(event.type === 'proposal' && event.status !== 'completed');

const isUnfinished = (entry: Entry) => isCall(entry) && !isSettled(entry.update.status);

const updatesIn = (entries: Entry[]) => entries.filter((entry): entry is UpdateEvent => entry.type === 'update');

/** A session's history through `seq`, projected and then folded: whole messages, and each call in its last state. */
export async function* replay(journal: Journal, viewpoint: Viewpoint, through: number): AsyncGenerator<UpdateEvent[]> {
  const transcript = new Transcript();
  let state = initialState;
  let heldReads = 0;
  for await (const slice of readHistory(journal, viewpoint.sessionId, 0, through)) {
    const batch = new Batch(slice, state);
    state = batch.state;
    batch.project(viewpoint, isHistory, (updates, event) => {
      if (event.type === 'message_retracted') transcript.add(event);
      for (const update of updates) transcript.add(update);
    });

    const { entries } = transcript;
    const unfinished = entries.findIndex(isUnfinished);
    const finished = Math.min(unfinished === -1 ? entries.length : unfinished, entries.length - RECENT_ENTRIES);
    const count = heldReads < MAX_HELD_READS ? Math.max(0, finished) : entries.length;
    heldReads = count > 0 ? 0 : heldReads + 1;
    yield count > 0 ? updatesIn(transcript.take(count)) : [];
  }
  yield updatesIn(transcript.take(transcript.entries.length));
}

/** The folded entries of about `bytes` of history that end at `through`. */
export async function readPage(journal: Journal, sessionId: string, through: number, bytes: number): Promise<Page> {
  const { after, events } = await journal.readBack(sessionId, through, bytes);
  return { entries: [...new Transcript(events).entries], earlier: after };
}
