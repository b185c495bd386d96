import type { SessionEvent } from '@acphub/protocol';

/** A row is read whole, so this is also the least that opening a session at its tail costs. */
const BATCH_BYTES = 32 * 1024;

export interface Batch {
  count: number;
  json: string;
  bytes: number;
}

/** Events as JSON arrays of a bounded size, one for each row of the journal. */
export function encodeBatches(events: SessionEvent[]): Batch[] {
  const batches: Batch[] = [];
  let last: Batch | undefined;
  for (const event of events) {
    const json = JSON.stringify(event);
    // With the bracket or comma before it.
    const bytes = Buffer.byteLength(json) + 1;
    if (!last || last.bytes + bytes > BATCH_BYTES) {
      last = { count: 0, json: '', bytes: 1 };
      batches.push(last);
    }
    last.json += `${last.count++ === 0 ? '[' : ','}${json}`;
    last.bytes += bytes;
  }
  for (const batch of batches) batch.json += ']';
  return batches;
}
