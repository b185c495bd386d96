import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { postWithRetry } from './post-with-retry.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => [vi.useRealTimers(), vi.restoreAllMocks()]);

const refused = new Error('cannot reach https://example.com/secret', { cause: { code: 'ECONNREFUSED' } });

async function outcomesOf(replies) {
  const logged = [];
  const log = { warn: ({ outcome }) => logged.push(outcome) };
  const post = async () => (replies[0] instanceof Error ? Promise.reject(replies.shift()) : replies.shift());
  const last = postWithRetry(post, { log, session: 's', failure: 'it failed' });
  await vi.runAllTimersAsync();
  return { logged, last: await last };
}

test.each([
  ['a server error, until it passes', [503, 429, 200], [503, 429], 200],
  ['a lost connection, twice at most', [refused, refused, refused, 200], Array(3).fill('ECONNREFUSED'), 'ECONNREFUSED'],
  ['no refusal', [404, 200], [404], 404],
  ['no redirect', [302, 200], [302], 302],
])('a post is repeated after %s', async (_, replies, logged, last) => {
  expect(await outcomesOf(replies)).toEqual({ logged, last });
});

test('a post that timed out is not repeated, since it may have arrived', async () => {
  vi.spyOn(AbortSignal, 'timeout').mockReturnValue(AbortSignal.abort());
  expect(await outcomesOf([new Error('aborted'), 200])).toEqual({ logged: ['TimeoutError'], last: 'TimeoutError' });
});
