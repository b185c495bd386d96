import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { methodParams } from './methods.ts';

test('the manual names every method', () => {
  const manual = readFileSync(new URL('../../../docs/protocol.md', import.meta.url), 'utf8');
  expect(Object.keys(methodParams).filter((method) => !manual.includes(`\`${method}\``))).toEqual([]);
});
