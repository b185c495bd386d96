import { isTextChunk } from './content.ts';
import { isCall } from './tool-calls.ts';
import type { Entry } from './transcript.ts';

export interface SearchHit {
  sessionId: string;
  name: string;
  /** The match is in the events after this position, in the entry that has this anchor. */
  seq: number;
  anchor: string;
  snippet: { text: string; match: boolean }[];
}

export interface SearchQuery {
  query: string;
  sessionId?: string;
  limit: number;
}

/** A rebuildable index that follows the journal. */
export interface Search {
  /** The latest matches first. */
  find(query: SearchQuery): Promise<SearchHit[]>;
}

/** What names an entry that has text, whichever page it is read in. */
export function anchorOf(entry: Entry): string | undefined {
  if (isTextChunk(entry)) return entry.update.messageId ?? undefined;
  if (isCall(entry)) return entry.update.toolCallId;
  if (entry.type === 'proposal') return entry.planId;
  return entry.type === 'turn_started' || entry.type === 'prompt_steered' ? entry.prompt?.id : undefined;
}
