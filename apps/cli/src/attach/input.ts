import { plain } from '../terminal/output.ts';
import type { Input } from './use-keys.ts';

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

export function edit({ before, after }: Draft, input: Input): Draft {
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
      return { before: '', after: before + after };
    case 'end':
    case 'ctrl-e':
      return { before: before + after, after: '' };
    case 'ctrl-u':
      return { before: '', after };
    case 'ctrl-w':
      return { before: before.replace(/\S*\s*$/, ''), after };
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

/** With the cursor in reverse video, which is not a colour. */
export function withCursor({ before, after }: Draft): string {
  const first = firstCharacter(after);
  const under = first === '' || first === '\n' ? ' ' : first;
  return `${before}\u001b[7m${under}\u001b[27m${first === '\n' ? after : after.slice(first.length)}`;
}
