// Fitting text to a width.
import wrapAnsi from 'wrap-ansi';
import { painter } from '../terminal/output.ts';
import { truncate, widthOf } from '../terminal/width.ts';

export const paint = painter(process.stdout);
export type Style = Parameters<typeof paint>[0];

export const HAS_COLOUR = paint('bold', '-') !== '-';

const untabbed = (text: string) => text.replaceAll('\t', '  ');

/** Every character stays, unless it is `prose`, whose lines do not begin with the space that they were broken at. */
export const wrapped = (text: string, width: number, style?: Style, prose = false): string[] =>
  untabbed(text)
    .split('\n')
    .flatMap((line) =>
      widthOf(line) <= width ? line : wrapAnsi(line, Math.max(width, 2), { hard: true, trim: prose }).split('\n'),
    )
    .map((line) => (style && line ? paint(style, line) : line));

export const clipped = (text: string, width: number, style?: Style): string => {
  const line = truncate(untabbed(text).slice(0, 8 * width), width);
  return style ? paint(style, line) : line;
};

export const padded = (text: string, width: number): string => text + ' '.repeat(Math.max(0, width - widthOf(text)));

/** `first` before the first line, and `rest` before the others. */
export const prefixed = (lines: string[], first: string, rest = ' '.repeat(widthOf(first))): string[] =>
  lines.map((line, index) => (index === 0 ? first : rest) + line);

export function rule(title: string, width: number): string {
  const label = title ? clipped(` ${title} `, width - 4) : '';
  return `${paint('dim', '──')}${label}${paint('dim', '─'.repeat(Math.max(0, width - 2 - widthOf(label))))}`;
}

/** The marker shows without colour too. */
export const marked = (line: string, isChosen: boolean): string =>
  isChosen ? paint('bold', `› ${line}`) : `  ${line}`;

/** As many of the items as there is room for, around the one at `index`. */
export function around<Item>(items: Item[], index: number, room: number): Item[] {
  const start = Math.max(0, Math.min(index - Math.floor(room / 2), items.length - room));
  return items.slice(start, start + Math.max(0, room));
}
