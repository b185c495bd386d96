import { ErrorCode, hasCode } from './errors.ts';

export interface RetryPolicy {
  /** The wait after each failure. With a list, the tries end when it does. */
  waitMs: number | number[];
  tries?: number;
  /** Whether another try could help. By default, only if something was unavailable. */
  retries?(error: unknown, failures: number): boolean;
  /** The waits do not keep the process alive. */
  background?: boolean;
}

export const isUnavailable = (error: unknown): boolean => hasCode(error, ErrorCode.unavailable);

/** Runs `work` until it succeeds or the policy gives up, and then throws its last error. */
export async function withRetry<Result>(
  work: () => Promise<Result>,
  { waitMs, tries = Infinity, retries = isUnavailable, background }: RetryPolicy,
): Promise<Result> {
  for (let failures = 1; ; failures++) {
    try {
      return await work();
    } catch (error) {
      const wait = typeof waitMs === 'number' ? waitMs : waitMs[failures - 1];
      if (wait === undefined || failures >= tries || !retries(error, failures)) throw error;
      await new Promise((resolve) => {
        const timer = setTimeout(resolve, wait);
        if (background) timer.unref();
      });
    }
  }
}
