import { setImmediate as nextTick } from 'node:timers/promises';
import { ErrorCode, HubError, type SearchQuery } from '@acphub/protocol';
import type { IndexFile, Passage } from './index-file.ts';

/** So that one long session does not fill the results, unless it is the one being searched. */
const HITS_PER_SESSION = 5;
/** The index is read this many passages at a time, and other clients are served in between. */
const STRIDE = 20_000;

interface PassagePage {
  passages: Passage[];
  more: string[];
  nextCursor?: string;
}

/** The newest passage that the first page could see, and the one that this page begins with. */
function parseCursor(cursor: string): { top: number; start: number } {
  const [, top, start] = /^(\d{1,15})\/(\d{1,15})$/.exec(cursor) ?? [];
  if (top && start) return { top: Number(top), start: Number(start) };
  throw new HubError(
    ErrorCode.invalidParams,
    'That cursor is not from a search. Pass the "nextCursor" of the page before.',
  );
}

/** One page of matches: the latest passage of each entry or step, the latest first. */
export async function findPassages(
  index: IndexFile,
  expression: string,
  { sessionId, all, cursor, limit }: SearchQuery,
): Promise<PassagePage> {
  const newest = index.newest();
  const { top, start } = cursor === undefined ? { top: newest, start: newest } : parseCursor(cursor);
  const capped = !all && sessionId === undefined;
  const subjects = new Map<string, Set<string>>();
  const passages: Passage[] = [];
  const more = new Set<string>();
  let nextCursor: string | undefined;

  function take(passage: Passage): boolean {
    const { id, session_id: session, subject } = passage;
    const seen = subjects.get(session) ?? new Set();
    if (seen.has(subject)) return false;
    if (capped && seen.size >= HITS_PER_SESSION) {
      more.add(session);
      return false;
    }
    subjects.set(session, seen.add(subject));
    if (id > start || (!capped && index.matchesAgain(expression, passage, start, top))) return false;
    if (passages.length < limit) passages.push(passage);
    else nextCursor = `${top}/${id}`;
    return nextCursor !== undefined;
  }

  // The cap counts the hits of earlier pages too, so with it those are read again.
  for (let through = Math.min(newest, capped ? top : start); through > 0 && !nextCursor; through -= STRIDE) {
    index.match(expression, { sessionId, after: through - STRIDE, through }, take);
    await nextTick();
  }
  return { passages, more: [...more], nextCursor };
}
