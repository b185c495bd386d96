import type { acp } from '@acphub/protocol';
import { structuredPatch } from 'diff';

/** Beyond this many changed lines, finding the smallest diff would freeze the screen, so the whole text counts as replaced. */
const MAX_EDITS = 600;

export interface Comparison {
  /** Each line starts with `+`, `-` or a space. */
  hunks: string[][];
  added: number;
  removed: number;
}

const comparisons = new WeakMap<acp.Diff, Comparison>();

const withFinalNewline = (text: string) => (text === '' || text.endsWith('\n') ? text : `${text}\n`);
const marked = (sign: string, text: string) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => sign + line);

/** The lines that an edit changes, with `context` unchanged ones around each change. */
function hunksOf({ oldText, newText }: acp.Diff, context: number): string[][] {
  const [before, after] = [withFinalNewline(oldText ?? ''), withFinalNewline(newText)];
  const patch = structuredPatch('', '', before, after, '', '', { context, maxEditLength: MAX_EDITS });
  return patch?.hunks.map(({ lines }) => lines) ?? [[...marked('-', before), ...marked('+', after)]];
}

export function compare(diff: acp.Diff): Comparison {
  const known = comparisons.get(diff);
  if (known) return known;
  const hunks = hunksOf(diff, 3);
  const count = (sign: string) => hunks.flat().filter((line) => line.startsWith(sign)).length;
  const comparison = { hunks, added: count('+'), removed: count('-') };
  comparisons.set(diff, comparison);
  return comparison;
}

/** Every line of an edit, changed or not. */
export const wholeDiff = (diff: acp.Diff): string[] => hunksOf(diff, Number.MAX_SAFE_INTEGER).flat();

export const diffsIn = (content: acp.ToolCallContent[] | null | undefined): acp.Diff[] =>
  content?.filter((item) => item.type === 'diff') ?? [];
