import { stripVTControlCharacters } from 'node:util';
import { anchorOf, hubMeta, isTextChunk, type Slice, searchableText, Transcript } from '@acphub/protocol';

/** How much of a message is indexed again with its continuation, so that a word across the cut is found. */
const OVERLAP = 200;

/** The last entry with text before a slice. */
export interface LastEntry {
  anchor: string;
  seq: number;
  /** The end of its text. */
  text: string;
}

export interface NewPassage extends LastEntry {
  /** For a step: the number of the event that has its checklist. */
  checklist?: number;
  /** Words that find it without being shown. */
  alias?: string;
}

/** Colour codes would become part of the next word, and SQLite would end the text at a NUL. */
const clean = (text: string) => stripVTControlCharacters(text).replaceAll('\0', ' ');

/** Each step once, where the slice last has it. A checklist is no entry, so it takes the place of the one before it. */
function stepsIn({ after, events }: Slice, anchors: Set<string>, last: LastEntry): NewPassage[] {
  const steps = new Map<string, NewPassage>();
  let { anchor, seq } = last;
  for (const [index, event] of events.entries()) {
    const own = anchorOf(event);
    if (own !== undefined && anchors.has(own)) [anchor, seq] = [own, after];
    if (event.type !== 'update' || event.update.sessionUpdate !== 'plan') continue;
    for (const step of event.update.entries) {
      const [text, alias] = [clean(step.content), clean(hubMeta(step).activeForm ?? '')];
      steps.set(text, { anchor, seq, text, alias, checklist: after + index + 1 });
    }
  }
  return [...steps.values()];
}

/** What there is to find in a slice of history, in its order. */
export function passagesIn(slice: Slice, before: LastEntry): { passages: NewPassage[]; last: LastEntry } {
  const said: NewPassage[] = [];
  let last = before;
  for (const entry of new Transcript(slice.events, Number.POSITIVE_INFINITY).entries) {
    const [anchor, own] = [anchorOf(entry), clean(searchableText(entry))];
    if (anchor === undefined || !own) continue;
    const text = anchor === last.anchor && (isTextChunk(entry) || 'append' in entry) ? last.text + own : own;
    said.push({ anchor, seq: slice.after, text });
    last = { anchor, seq: slice.after, text: text.slice(-OVERLAP) };
  }
  const places = new Map(said.map(({ anchor }, index) => [anchor, index]));
  const steps = stepsIn(slice, new Set(places.keys()), before);
  const placeOf = ({ anchor }: NewPassage) => places.get(anchor) ?? -1;
  return { passages: [...said, ...steps].sort((a, b) => placeOf(a) - placeOf(b)), last };
}
