import type { acp } from '@acphub/client';
import { structuredPatch } from 'diff';

/** Beyond this many changed lines, finding the smallest diff would hold up the page. */
const MAX_EDITS = 600;

export interface Comparison {
  /** Each line starts with `+`, `-` or a space. */
  hunks: string[][];
  added: number;
  removed: number;
}

const comparisons = new WeakMap<acp.Diff, Comparison>();

const ended = (text: string) => (text === '' || text.endsWith('\n') ? text : `${text}\n`);
const marked = (sign: string, text: string) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => sign + line);

export function compare(diff: acp.Diff): Comparison {
  const known = comparisons.get(diff);
  if (known) return known;
  const [before, after] = [ended(diff.oldText ?? ''), ended(diff.newText)];
  const patch = structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength: MAX_EDITS });
  const hunks = patch?.hunks.map(({ lines }) => lines) ?? [[...marked('-', before), ...marked('+', after)]];
  const count = (sign: string) => hunks.flat().filter((line) => line.startsWith(sign)).length;
  const comparison = { hunks, added: count('+'), removed: count('-') };
  comparisons.set(diff, comparison);
  return comparison;
}

export const diffsIn = (content: acp.ToolCallContent[] | null | undefined): acp.Diff[] =>
  content?.filter((item) => item.type === 'diff') ?? [];
