import { type Answer, atLeast } from '@acphub/client';
import { useHub } from '../hub/context.ts';

/** Sends an answer. Undefined for someone whose role may not. */
export function useAnswer(sessionId: string, askId: string): ((answer: Answer) => Promise<unknown>) | undefined {
  const { client, person } = useHub();
  if (!atLeast(person, 'approver')) return undefined;
  return (answer) => client.request('_acphub/answer', { sessionId, askId, answer });
}
