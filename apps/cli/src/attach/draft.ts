import { plain } from '../terminal/output.ts';
import { widthOf } from '../terminal/width.ts';
import type { Input } from './keys.ts';
import type { Frame } from './terminal.ts';
import { prefixed } from './text.ts';

/** The text on either side of the cursor. */
export interface Draft {
  before: string;
  after: string;
}

export const EMPTY: Draft = { before: '', after: '' };

export const lineOf = ({ before, after }: Draft): string => before + after;

const segmenter = new Intl.Segmenter();
const lastCharacter = (text: string) => segmenter.segment(text).containing(text.length - 1)?.segment ?? '';
const firstCharacter = (text: string) => segmenter.segment(text).containing(0)?.segment ?? '';
const without = (text: string, end: string) => text.slice(0, text.length - end.length);

const lineStart = (text: string) => text.lastIndexOf('\n') + 1;
const lineEnd = (text: string) => text.search(/\n|$/);
/** Only the end is searched, because the pattern would take quadratic time on a long text. */
const lastWord = (text: string) => /\S*\s*$/.exec(text.slice(-200))?.[0] ?? '';

export const draftOf = (text: string): Draft => edit(EMPTY, { text });

export function edit({ before, after }: Draft, input: Input): Draft {
  const at = (index: number) => ({ before: (before + after).slice(0, index), after: (before + after).slice(index) });
  const [last, first] = [lastCharacter(before), firstCharacter(after)];
  switch (input.key) {
    case 'left':
      return { before: without(before, last), after: last + after };
    case 'right':
      return { before: before + first, after: after.slice(first.length) };
    case 'backspace':
      return { before: without(before, last), after };
    case 'delete':
      return { before, after: after.slice(first.length) };
    case 'home':
    case 'ctrl-a':
      return at(lineStart(before));
    case 'end':
    case 'ctrl-e':
      return at(before.length + lineEnd(after));
    case 'up':
      return at(Math.max(0, lineStart(before) - 1));
    case 'down':
      return at(before.length + lineEnd(after) + 1);
    case 'alt-b':
    case 'alt-left':
    case 'ctrl-left':
      return at(before.length - lastWord(before).length);
    case 'alt-f':
    case 'alt-right':
    case 'ctrl-right':
      return at(before.length + (/^\s*\S*/.exec(after)?.[0].length ?? 0));
    case 'ctrl-k':
      return { before, after: after.slice(lineEnd(after) || 1) };
    case 'ctrl-u':
      return { before: '', after };
    case 'ctrl-w':
    case 'alt-backspace':
      return { before: without(before, lastWord(before)), after };
    case 'alt-return':
      return { before: `${before}\n`, after };
    case undefined:
      return { before: before + plain(input.text.replace(/\r\n?/g, '\n')), after };
    default:
      return { before, after };
  }
}

export const masked = ({ before, after }: Draft): Draft => ({
  before: '•'.repeat(before.length),
  after: '•'.repeat(after.length),
});

/** Broken wherever a row is full, so that the cursor's place can be counted. */
function rowsOf(text: string, width: number): string[] {
  const rows = [''];
  let used = 0;
  for (const { segment } of segmenter.segment(text.replaceAll('\t', '  '))) {
    const size = segment === '\n' ? 0 : widthOf(segment);
    if (segment === '\n' || used + size > width) {
      rows.push('');
      used = 0;
    }
    if (segment !== '\n') rows[rows.length - 1] += segment;
    used += size;
  }
  return rows;
}

/** The rows around the cursor, after a label. */
export function draftFrame({ before, after }: Draft, label: string, width: number, most: number): Required<Frame> {
  const [indent, room] = [widthOf(label), Math.max(2, width - widthOf(label) - 1)];
  // Only this much of a long paste can be on the screen.
  const [head, tail] = [before.slice(-2 * room * most), after.slice(0, 2 * room * most)];
  const [above, rows] = [rowsOf(head, room), rowsOf(head + tail, room)];
  const start = Math.max(0, Math.min(above.length - 1 - Math.floor(most / 2), rows.length - most));
  return {
    lines: prefixed(rows.slice(start, start + most), label),
    cursor: { row: above.length - 1 - start, column: indent + widthOf(above.at(-1) ?? '') },
  };
}
