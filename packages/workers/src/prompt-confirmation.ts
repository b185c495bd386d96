import {
  type Acknowledgement,
  ErrorCode,
  hasCode,
  isUnavailable,
  type Journal,
  receiptName,
  stateAt,
  withRetry,
} from '@acphub/protocol';
import { Undelivered } from './transport.ts';
import { WorkerAway } from './worker-caller.ts';

/** For a prompt that a worker could not store yet, as during an election of NATS. */
const STORAGE_RETRY = { waitMs: 1000, tries: 20, background: true };

const isPassing = (error: unknown) => isUnavailable(error) || hasCode(error, ErrorCode.held);

/**
 * Finds out what has become of a prompt whose first sending to a worker has failed. If it was stored, the journal says
 * so even while the worker is away. Otherwise it is sent again, which is safe since a prompt runs once for its id.
 */
export async function confirmPrompt(
  journal: Journal,
  { sessionId, promptId }: { sessionId: string; promptId: string },
  send: () => Promise<Acknowledgement>,
  firstFailure: unknown,
): Promise<Acknowledgement> {
  let failure = firstFailure;
  if (!isPassing(failure) || failure instanceof Undelivered) throw failure;
  const attempt = async (): Promise<Acknowledgement> => {
    const json = await journal.attachment(sessionId, receiptName(promptId));
    if (json) return { receipt: JSON.parse(json), seq: (await stateAt(journal, sessionId)).seq };
    if (failure instanceof WorkerAway) throw failure;
    return send().catch((error) => {
      // A prompt that may yet run is never reported as not sent.
      if (!hasCode(failure, ErrorCode.held) || !isPassing(error)) failure = error;
      throw failure;
    });
  };
  return withRetry(attempt, {
    ...STORAGE_RETRY,
    retries: (error) => isPassing(error) && !(error instanceof WorkerAway),
  });
}
