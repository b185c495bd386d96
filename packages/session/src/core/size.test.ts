import { expect, test } from 'vitest';
import { isLargerThan, sizeOf } from './size.ts';

test.each([
  ['x', 1],
  ['語', 3],
  ['😀', 4],
  ['\u0001', 6],
])('%j counts as %i bytes against a limit', (character, bytes) => {
  const value = [{ text: character.repeat(1000) }];
  const size = '[{"text":""}]'.length + 1000 * bytes;
  expect([sizeOf(value), isLargerThan(size, value), isLargerThan(size - 1, value)]).toEqual([size, false, true]);
});
