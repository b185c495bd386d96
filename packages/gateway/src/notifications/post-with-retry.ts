import { type Log, withRetry } from '@acphub/protocol';

const RETRY = { waitMs: [1000, 10_000], background: true };
const TIMEOUT_MS = 10_000;
const TIMED_OUT = 'TimeoutError';

/** An HTTP status, or the code of the error that came in place of one. */
type PostOutcome = number | string;

/** After a time-out the post may have been delivered all the same, and another would notify twice. */
const isWorthRepeating = (outcome: unknown) =>
  typeof outcome === 'number' ? outcome >= 500 || outcome === 429 : outcome !== TIMED_OUT;

/**
 * Posts a notification, and again after a failure that may pass. It never fails: it logs each failure and resolves to
 * the last outcome. The address is a secret, so the log gets no error's message, which might quote it.
 */
export function postWithRetry(
  post: (signal: AbortSignal) => Promise<number>,
  { log, session, failure }: { log: Log; session: string; failure: string },
): Promise<PostOutcome> {
  async function attempt() {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const outcome: PostOutcome = await post(signal).catch((error) =>
      signal.aborted ? TIMED_OUT : String(error.cause?.code ?? error.code ?? error.name),
    );
    if (typeof outcome === 'number' && outcome < 300) return outcome;
    log.warn({ session, outcome }, failure);
    throw outcome;
  }
  return withRetry(attempt, { ...RETRY, retries: isWorthRepeating }).catch((outcome) => outcome);
}
