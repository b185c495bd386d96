import { expect, test } from 'vitest';
import { wordsOf } from './prompt-words.ts';
import { textBlock as text } from './text.ts';

const file = (uri: string) => ({ type: 'resource' as const, resource: { uri, text: 'const a = 1;' } });
const link = (name: string) => ({ type: 'resource_link' as const, name, uri: `file:///shop/${name}` });
const CODE = '````ts\nconst fence = "```";\n````';

test.each([
  // CodeCompanion
  [[text('Sharing `AGENTS.md`:\n\n---\nBe brief.\n---'), text('Any context of a plugin'), text('Fix it')], 'Fix it'],
  [
    [text('Sharing the following file as context: a.ts'), text('Is file `/shop/a.ts` (with buffer number: 1) slow?')],
    'Is @a.ts slow?',
  ],
  [[text(`Visual selection from \`a.ts\` (lines 1-1):\n\n${CODE}`), text('Explain')], 'Explain'],
  [[text(`${CODE}\n\nExplain`)], 'Explain'],
  [[text(`Here is some code from /shop/a.ts:\n\n${CODE}\nExplain`)], 'Explain'],
  // Zed
  [[file('file:///shop/a.ts'), text(' '), link('b.ts'), text(' why so slow?')], 'why so slow?'],
  [
    [text('Compare '), file('file:///shop/my%20a.ts#L1:9'), text(' with '), link('b.ts')],
    'Compare @my a.ts with @b.ts',
  ],
  // Anyone
  [[text('Review this'), file('file:///shop/a.ts'), text('and be brief')], 'Review this\nand be brief'],
  [[text('Sharing `x` between threads fails')], 'Sharing `x` between threads fails'],
  [[text('Open '), file('file:///100%')], 'Open @100%'],
  [[text(CODE)], CODE],
  [[file('file:///shop/a.ts')], ''],
])('the words of prompt %#', (content, words) => expect(wordsOf(content)).toBe(words));

test('a prompt of fences that never close is read to its end', () => {
  const unclosed = `${'`'.repeat(100_000)}\n${'\n`'.repeat(100_000)}`;
  expect(wordsOf([text(unclosed)])).toBe(unclosed);
});
