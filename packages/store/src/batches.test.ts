import { expect, test } from 'vitest';
import { encodeBatches } from './batches.ts';

test('batches are bounded unless one event alone is larger', () => {
  const events = [...Array(300).fill('語'.repeat(1000)), 'y'.repeat(500_000), 'z'].map((title) => ({
    type: 'titled',
    title,
  }));
  const batches = encodeBatches(events);
  expect(batches.flatMap(({ json }) => JSON.parse(json))).toEqual(events);
  expect(batches.filter(({ json, count }) => count > 1 && Buffer.byteLength(json) > 33 * 1024)).toEqual([]);
});
