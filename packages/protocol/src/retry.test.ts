import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ErrorCode, HubError } from './errors.ts';
import { withRetry } from './retry.ts';

beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

const away = new HubError(ErrorCode.unavailable, 'away');
const refused = new HubError(ErrorCode.forbidden, 'refused');

test.each([
  ['until it works', { waitMs: 10 }, [away, away], 'done', [0, 10, 20]],
  ['no more often than its tries', { waitMs: 10, tries: 2 }, [away, away], away, [0, 10]],
  ['once after each listed wait', { waitMs: [10, 100] }, [away, away, away], away, [0, 10, 110]],
  ['only while something is unavailable', { waitMs: 10 }, [away, refused], refused, [0, 10]],
  ['whenever the policy says so', { waitMs: 10, retries: () => true }, [refused], 'done', [0, 10]],
])('work is tried %s', async (_, policy, errors, outcome, times) => {
  const tried = [];
  const work = async () => {
    const error = errors[tried.push(Date.now()) - 1];
    if (error) throw error;
    return 'done';
  };
  const result = withRetry(work, policy).catch((error) => error);
  await vi.runAllTimersAsync();
  expect([await result, tried]).toEqual([outcome, times]);
});
