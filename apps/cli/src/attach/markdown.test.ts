import fc from 'fast-check';
import { expect, test } from 'vitest';
import { widthOf } from '../terminal/width.ts';
import { markdownLines } from './markdown.ts';

test('lists count, links show where they lead, and a table fits', () => {
  const markdown =
    '1. **One**\n   - [x] inner\n1. [Two][a]\n\n| Name | Count |\n|---|--:|\n| 日本語 and more words | 7 |\n\n[a]: https://a.example';
  expect(markdownLines(markdown, 26).map((line) => line.trimEnd())).toEqual([
    '1. One',
    '   • [x] inner',
    '2. Two (https://a.example)',
    '',
    'Name               │ Count',
    '───────────────────┼──────',
    '日本語 and more    │     7',
    'words              │',
  ]);
});

test('no line is wider than the screen, or has anything that a terminal would obey', () => {
  const fragments = [
    '> ',
    '- ',
    '1. ',
    '\n',
    '\n\n',
    '```\n',
    '**',
    '`',
    '世界',
    '👩‍💻',
    'word ',
    'x'.repeat(50),
    '\t',
    '| a | b |\n|-|-|\n',
    '|',
    '\u001b[2J',
    '&#27;',
    '&#x202e;',
    '[a](&#7;b)',
  ];
  fc.assert(
    fc.property(
      fc.array(fc.constantFrom(...fragments), { maxLength: 40, size: 'max' }),
      fc.integer({ min: 20, max: 80 }),
      (parts, width) => {
        for (const line of markdownLines(parts.join(''), width)) {
          expect(widthOf(line)).toBeLessThanOrEqual(width);
          expect(line).not.toMatch(/[\p{Cc}\u202e]/u);
        }
      },
    ),
    { seed: 2027, numRuns: 300 },
  );
});
