import { expect, test } from 'vitest';
import { promptParts } from './prompt-parts.ts';

test.each([
  ['file:///shop/my%20a.ts#L1:9', '/shop/my a.ts#L1:9'],
  ['file:///shop/caf%E9.ts', 'file:///shop/caf%E9.ts'],
  ['file:///shop/100%', 'file:///shop/100%'],
  ['file:///shop/a%2Fb', 'file:///shop/a%2Fb'],
  ['https://example.com/a%20b', 'https://example.com/a%20b'],
])('a link to %s is a path only if it spells one', (uri, target) => {
  expect(promptParts([{ type: 'resource_link', name: 'a', uri }])).toEqual([{ text: `[@a](${target})` }]);
});
