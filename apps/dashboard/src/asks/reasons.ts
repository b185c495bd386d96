import type { SessionState } from '@acphub/client';
import { useEffect } from 'react';
import { draftKey, useRemembered } from '../storage.ts';
import { toast } from '../ui/Toasts.tsx';

/** Why someone is turning something down. Its subject is a request, or the turn that ended on a plan. */
interface Reason {
  subject: string;
  text: string;
}

const useReasons = (sessionId: string) => useRemembered<Reason[]>(draftKey('reasons', sessionId), []);

/** Not left to the field, which goes with a reload, or when its card scrolls away. */
export function useReason(sessionId: string, subject: string) {
  const [reasons, setReasons] = useReasons(sessionId);
  const setText = (text: string) =>
    setReasons((now) => [...now.filter((each) => each.subject !== subject), ...(text ? [{ subject, text }] : [])]);
  return [reasons.find((each) => each.subject === subject)?.text ?? '', setText] as const;
}

/** Hands over what was written about something that has since been decided, so that it can still be said. */
export function useUnsentReasons(sessionId: string, state: SessionState, take: (text: string) => void): void {
  const [reasons, setReasons] = useReasons(sessionId);
  // The first release kept a plan's revision under this key.
  const [revision, setRevision] = useRemembered(draftKey('revision', sessionId), '');
  useEffect(() => {
    if (revision) take(revision);
    if (revision) setRevision('');
    const isOpen = ({ subject }: Reason) =>
      state.asks.some(({ id }) => id === subject) || (!state.turn && state.lastTurn?.id === subject);
    if (reasons.every(isOpen)) return;
    for (const reason of reasons) if (!isOpen(reason)) take(reason.text);
    setReasons(reasons.filter(isOpen));
    toast('info', 'What you were writing is now in the prompt box.');
  });
}
