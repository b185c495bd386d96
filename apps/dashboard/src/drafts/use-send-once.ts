import { type acp, randomId, sameJson } from '@acphub/client';
import { useEffect, useState } from 'react';
import { useQuery } from '../hub/use-query.ts';
import { useSession, useSessionState } from '../session/context.ts';
import { useDraft } from './drafts.ts';

/**
 * Sends a part of a draft as a prompt, and calls `discard` with that part once the hub has it. The prompt's key is
 * stored first, so that a page which missed the reply can ask for it, and a second try cannot run the prompt twice.
 */
export function useSendOnce<Part>(source: 'composer' | 'review' | 'queue', discard: (sent: Part) => void) {
  const session = useSession();
  const { queue, turn, lastTurn } = useSessionState();
  type Attempt = { key: string; part: Part } | undefined;
  const [attempt, setAttempt] = useDraft<Attempt>('sending', `${session.id}.${source}`, undefined);
  const [awaitingReply, setAwaitingReply] = useState(false);
  const unconfirmed = attempt && !awaitingReply ? { sessionId: session.id, key: attempt.key } : undefined;
  // The prompt may still be on its way to the hub, so ask for its receipt again whenever the session gets a prompt.
  const prompts = [queue.at(-1)?.id, turn?.prompts.at(-1)?.id, lastTurn?.id].join();
  const { result, stale } = useQuery('_acphub/receipt', unconfirmed, prompts);

  function settle(key: string) {
    let settled: Attempt;
    setAttempt((now) => {
      if (now?.key !== key) return now;
      settled = now;
      return undefined;
    });
    if (settled) discard(settled.part);
  }

  useEffect(() => {
    if (unconfirmed && !stale && result?.received) settle(unconfirmed.key);
  });

  return {
    /** Until the hub has said whether it has the last prompt, the draft may hold words that were sent. */
    checking: unconfirmed !== undefined && stale,
    /** Changes the record of what was sent. Call it when an edit replaces that part, so that the edit is not discarded. */
    amend: (change: (part: Part) => Part) => setAttempt((now) => now && { ...now, part: change(now.part) }),
    async send(part: Part, prompt: string | Promise<acp.ContentBlock[]> | acp.ContentBlock[], steer?: boolean) {
      const key = attempt && sameJson(attempt.part, part) ? attempt.key : randomId();
      setAwaitingReply(true);
      setAttempt({ key, part });
      try {
        await session.send(await prompt, { key, steer });
        settle(key);
      } finally {
        setAwaitingReply(false);
      }
    },
  };
}
