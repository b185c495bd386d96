import fc from 'fast-check';
import { micromark } from 'micromark';
import { gfm, gfmHtml } from 'micromark-extension-gfm';
import { expect, test } from 'vitest';
import { piecesOf } from './markdown-pieces.ts';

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
    { seed: 2027 },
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

const html = (markdown) => micromark(markdown, { extensions: [gfm()], htmlExtensions: [gfmHtml()] });
const inPieces = (markdown) => piecesOf(markdown).map(html).join('\n');
const FILLER = `${'word '.repeat(400)}\n\n`;

test.each(['\n', '\n\n'])('a long list with "1." on every item counts on, and keeps what is inside each', (gap) => {
  const pieces = piecesOf(`1. An item of some length\n   - inside${gap}`.repeat(300)).map(html);
  let next = 1;
  for (const piece of pieces) {
    expect(Number(/^<ol(?: start="(\d+)")?>/.exec(piece)[1] ?? 1)).toBe(next);
    expect(piece.match(/<ol/g)).toHaveLength(1);
    next += piece.match(/inside/g).length;
  }
  expect([next, pieces.length > 2]).toEqual([301, true]);
});

test('a second list, and numbers in code, are left as they are', () => {
  const markdown = `1. a\n1. b\n\n${FILLER}1. c\n\n\`\`\`\n1. x\n1. y\n\`\`\`\n`;
  expect(inPieces(markdown).replace(/\n+/g, '\n')).toBe(html(markdown));
});

test('a link and a footnote find their definitions in another piece, and code is left alone', () => {
  const shown = inPieces(
    `See [the guide][Guide][^b] and \`[^a]\`.\n\n${FILLER}More[^a].\n\n${FILLER}[guide]: https://example.com\n[^a]: First.\n[^b]: Second.\n`,
  );
  expect(shown).toContain('<a href="https://example.com">the guide</a>¹ and <code>[^a]</code>');
  expect(shown).toMatch(/More²\..*<ol>\n<li>Second\..*<ol start="2">\n<li>First\./s);
});
