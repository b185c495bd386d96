import type { Checkpoint, HostJournal, Slice } from './seams.ts';
import { initialState, reduce } from './state.ts';
import { type CallEvent, isCall, mergeCall } from './tool-calls.ts';

const READ_BYTES = 256 * 1024;

export const endOf = ({ after, events }: Slice): number => after + events.length;

/** The part of a slice that lies after `after` and up to `through`. */
export function trimSlice(slice: Slice, after: number, through = Number.POSITIVE_INFINITY): Slice {
  const start = Math.max(after, slice.after);
  return { after: start, events: slice.events.slice(start - slice.after, Math.max(0, through - slice.after)) };
}

/** A stretch of a session's history, a bounded piece at a time. */
export async function* readHistory(
  journal: HostJournal,
  sessionId: string,
  after: number,
  through = Number.POSITIVE_INFINITY,
): AsyncGenerator<Slice> {
  for (let seq = after; seq < through; ) {
    const slice = trimSlice(await journal.read(sessionId, seq, READ_BYTES), seq, through);
    if (slice.events.length === 0) return;
    seq = endOf(slice);
    yield slice;
  }
}

/** The session's state at `seq`, or at its end. */
export async function stateAt(
  journal: HostJournal,
  sessionId: string,
  seq = Number.MAX_SAFE_INTEGER,
): Promise<Checkpoint> {
  let reached = (await journal.checkpoint(sessionId, seq)) ?? { seq: 0, state: initialState };
  for await (const slice of readHistory(journal, sessionId, reached.seq, seq)) {
    reached = { seq: endOf(slice), state: slice.events.reduce(reduce, reached.state) };
  }
  return reached;
}

/** A tool call's event as it was before it was shortened. */
export async function restored(journal: HostJournal, sessionId: string, event: CallEvent): Promise<CallEvent> {
  const json = event.whole && (await journal.attachment(sessionId, event.whole));
  return json ? JSON.parse(json) : event;
}

/** A tool call with nothing left out: the latest with that id that began at or before `through`. */
export async function wholeCall(
  journal: HostJournal,
  sessionId: string,
  { toolCallId, sub, through }: { toolCallId: string; sub?: string; through: number },
): Promise<CallEvent | undefined> {
  const newestFirst: CallEvent[] = [];
  const begun = () => newestFirst.at(-1)?.update.sessionUpdate === 'tool_call';
  for (let seq = through; seq > 0 && !begun(); ) {
    const slice = await journal.readBack(sessionId, seq, READ_BYTES);
    for (const event of slice.events.toReversed()) {
      if (!begun() && isCall(event) && event.update.toolCallId === toolCallId && event.sub === sub)
        newestFirst.push(event);
    }
    seq = slice.events.length > 0 ? slice.after : 0;
  }
  let call: CallEvent | undefined;
  for (const stored of newestFirst.reverse()) {
    const event = await restored(journal, sessionId, stored);
    call = call ? mergeCall(call, event, Number.POSITIVE_INFINITY) : event;
  }
  return call;
}
