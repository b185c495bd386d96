import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { setImmediate as nextTick } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';

async function readsOf(gapMs) {
  vi.resetModules();
  const { readBatched } = await import('./batched-reads.ts');
  vi.useFakeTimers({ toFake: ['setTimeout', 'performance'] });
  onTestFinished(() => vi.useRealTimers());
  const [stream, reads] = [new PassThrough(), []];
  readBatched(stream, (text) => reads.push(text));
  const ended = once(stream, 'end');
  const words = Array.from({ length: 2000 }, (_, index) => `${index}\n`);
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
  expect(await readsOf(5)).toBe(2000);
});

test('a flood of small writes is read in few pieces, to its end', async () => {
  expect(await readsOf(1)).toBeLessThan(500);
});
