import { isCall, isSettled } from './tool-calls.ts';
import { type Entry, Transcript } from './transcript.ts';

/** How many reads of the journal an unfinished call or message may hold the rest up. This bounds the memory. */
const MAX_HELD_READS = 32;
/** The latest entries are the ones that may still change, even if they look finished. */
const RECENT_ENTRIES = 16;

const isUnfinished = (entry: Entry) => isCall(entry) && !isSettled(entry.update.status);

/** Folds a history of any length, yielding each entry once it is finished. */
export async function* foldInPieces(reads: AsyncIterable<Entry[]>, outputLimit?: number): AsyncGenerator<Entry[]> {
  const transcript = new Transcript([], outputLimit);
  let heldReads = 0;
  for await (const events of reads) {
    for (const event of events) transcript.add(event);
    const { entries } = transcript;
    const unfinished = entries.findIndex(isUnfinished);
    const finished = Math.min(unfinished === -1 ? entries.length : unfinished, entries.length - RECENT_ENTRIES);
    const count = heldReads < MAX_HELD_READS ? Math.max(0, finished) : entries.length;
    heldReads = count > 0 ? 0 : heldReads + 1;
    yield count > 0 ? transcript.take(count) : [];
  }
  yield transcript.take(transcript.entries.length);
}
