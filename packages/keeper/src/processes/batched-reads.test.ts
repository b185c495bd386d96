import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { setImmediate as nextTick } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readBatched } from './batched-reads.ts';

async function readsOf(gapMs) {
  vi.useFakeTimers({ toFake: ['setTimeout', 'performance'] });
  onTestFinished(() => vi.useRealTimers());
  const [stream, reads] = [new PassThrough(), []];
  readBatched(stream, (text) => reads.push(text));
  const ended = once(stream, 'end');
  const words = Array.from({ length: 200 }, (_, index) => `${index} `);
  for (const word of words) {
    stream.write(word);
    await nextTick();
    vi.advanceTimersByTime(gapMs);
  }
  stream.end();
  await vi.runAllTimersAsync();
  await ended;
  expect(reads.join('')).toBe(words.join(''));
  return reads.length;
}

test('output that is paced is read as it comes', async () => {
  expect(await readsOf(2)).toBe(200);
});

test('a flood of small writes is read in few pieces, to its end', async () => {
  expect(await readsOf(0.1)).toBeLessThan(20);
});
