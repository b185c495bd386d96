import type { SessionEvent } from '@acphub/protocol';

/** A row is read whole, so this is also the least that opening a session at its tail costs. */
const BATCH_BYTES = 32 * 1024;

/** Events as JSON arrays of a bounded size, one for each row of the journal. */
export function encodeBatches(events: SessionEvent[]): { count: number; json: string }[] {
  const batches: string[][] = [];
  let room = 0;
  for (const event of events) {
    const json = JSON.stringify(event);
    const bytes = Buffer.byteLength(json);
    if (bytes > room) {
      batches.push([]);
      room = BATCH_BYTES;
    }
    batches.at(-1)?.push(json);
    room -= bytes;
  }
  return batches.map((parts) => ({ count: parts.length, json: `[${parts.join(',')}]` }));
}
