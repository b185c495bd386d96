import { isTextChunk } from './chunks.ts';
import { textOf } from './text.ts';
import { isCall } from './tool-calls.ts';
import type { Entry } from './transcript.ts';

export interface SearchHit {
  sessionId: string;
  name: string;
  /** The match is in the events after this position, in the entry that has this anchor. */
  seq: number;
  anchor: string;
  /** For a match in a step: the number of the event that has its checklist. The anchor is then of the entry before it. */
  checklist?: number;
  snippet: { text: string; match: boolean }[];
}

export interface SearchQuery {
  query: string;
  sessionId?: string;
  /** Every hit of each session, as with `sessionId`, and not only its latest five. */
  all?: boolean;
  cursor?: string;
  limit: number;
}

export interface SearchPage {
  hits: SearchHit[];
  /** The sessions that have been found so far to have more than their five hits. */
  more: string[];
  nextCursor?: string;
}

/** A rebuildable index that follows the journal. */
export interface Search {
  /** The latest matches first. */
  find(query: SearchQuery): Promise<SearchPage>;
}

/** The id by which a search hit names an entry. It is the same whichever page the entry is read in. */
export function anchorOf(entry: Entry): string | undefined {
  if (isTextChunk(entry)) return entry.update.messageId ?? undefined;
  if (isCall(entry)) return entry.update.toolCallId;
  if (entry.type === 'proposal') return entry.planId;
  return entry.type === 'turn_started' || entry.type === 'prompt_steered' ? entry.prompt?.id : undefined;
}

export function searchableText(entry: Entry): string {
  if (isTextChunk(entry)) return entry.update.content.text;
  if (entry.type === 'proposal') return entry.status === 'completed' ? entry.content : '';
  if (entry.type === 'turn_started' || entry.type === 'prompt_steered') return textOf(entry.prompt?.content ?? []);
  if (!isCall(entry)) return '';
  const content = (entry.update.content ?? []).map((item) =>
    item.type === 'diff' ? item.newText : item.type === 'content' ? textOf([item.content]) : '',
  );
  return [entry.update.title, ...content, entry.append].filter(Boolean).join('\n');
}
