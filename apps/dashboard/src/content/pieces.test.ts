import fc from 'fast-check';
import { expect, test } from 'vitest';
import { piecesOf } from './pieces.ts';

test('prose is cut without losing a character, and more text moves no earlier cut', () => {
  const fragments = fc.array(fc.constantFrom('word '.repeat(90), 'x'.repeat(900), '\n', '\n\n', '- item\n'), {
    maxLength: 80,
    size: 'max',
  });
  fc.assert(
    fc.property(fragments, fragments, (start, more) => {
      const before = piecesOf(start.join(''));
      const after = piecesOf([...start, ...more].join(''));
      expect(before.join('')).toBe(start.join(''));
      const settled = before.slice(0, -2);
      expect(after.slice(0, settled.length)).toEqual(settled);
    }),
  );
});

test('a blank line inside a code block is no place to cut', () => {
  const code = `\`\`\`js\n${'call();\n\n'.repeat(300)}\`\`\`\n\n`;
  expect(piecesOf(`${code}After`)).toEqual([code, 'After']);
});

test('a very long code block becomes several whole ones', () => {
  const pieces = piecesOf(`\`\`\`js\n${'call();\n'.repeat(2000)}\`\`\``);
  expect(pieces.length).toBeGreaterThan(1);
  for (const piece of pieces) expect(piece).toMatch(/^```js\n(call\(\);\n)+```$/);
  expect(pieces.join('').match(/call/g)).toHaveLength(2000);
});

test('each piece of a very long table has its head', () => {
  const pieces = piecesOf(`| A | B |\n|---|--:|\n${'| one | two |\n'.repeat(1000)}`);
  expect(pieces.length).toBeGreaterThan(2);
  for (const piece of pieces) expect(piece.startsWith('| A | B |\n|---|--:|\n| one')).toBe(true);
  expect(pieces.join('').match(/one/g)).toHaveLength(1000);
});
