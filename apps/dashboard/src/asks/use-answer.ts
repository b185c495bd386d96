import { type Answer, atLeast } from '@acphub/client';
import { useEffect, useRef } from 'react';
import { useHub } from '../hub/context.ts';
import { toast } from '../ui/Toasts.tsx';

/**
 * Returns the function that sends an answer, or undefined if this person's role may not answer. A person who has
 * `begun` to write one is told if the request closes before they send it.
 */
export function useAnswer(sessionId: string, askId: string | undefined, begun = false) {
  const { client, person } = useHub();
  const mine = useRef({ begun, sent: false });
  mine.current.begun = begun;
  useEffect(
    () => () => {
      if (!askId || !mine.current.begun || mine.current.sent) return;
      client.call('_acphub/state', { sessionId }, (reply) => {
        if (!reply.error && !reply.result.state.asks.some(({ id }) => id === askId))
          toast(
            'warning',
            'Your answer was not sent: the request closed while you were writing. The transcript shows who answered, and the session’s prompt box has what you typed.',
          );
      });
    },
    [client, sessionId, askId],
  );
  if (!atLeast(person, 'approver')) return undefined;
  return (answer: Answer): Promise<unknown> => {
    mine.current.sent = true;
    return client.request('_acphub/answer', { sessionId, askId: askId ?? '', answer });
  };
}
