import type { Key } from 'ink';
import { plain } from '../terminal/output.ts';

/** The text on either side of the cursor. */
export interface Draft {
  before: string;
  after: string;
}

export const EMPTY: Draft = { before: '', after: '' };

const lastCharacter = (text: string) => [...text.slice(-2)].at(-1) ?? '';
const firstCharacter = (text: string) => [...text.slice(0, 2)][0] ?? '';
const without = (text: string, end: string) => text.slice(0, text.length - end.length);

export function edit({ before, after }: Draft, input: string, key: Key): Draft {
  const [last, first] = [lastCharacter(before), firstCharacter(after)];
  if (key.leftArrow) return { before: without(before, last), after: last + after };
  if (key.rightArrow) return { before: before + first, after: after.slice(first.length) };
  // Most terminals send the code for delete when backspace is pressed.
  if (key.backspace || key.delete) return { before: without(before, last), after };
  if (key.home || (key.ctrl && input === 'a')) return { before: '', after: before + after };
  if (key.end || (key.ctrl && input === 'e')) return { before: before + after, after: '' };
  if (key.ctrl && input === 'u') return { before: '', after };
  if (key.ctrl && input === 'w') return { before: before.replace(/\S*\s*$/, ''), after };
  return key.ctrl || key.meta ? { before, after } : { before: before + plain(input.replace(/\r\n?/g, '\n')), after };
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
