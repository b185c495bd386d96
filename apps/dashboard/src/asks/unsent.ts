import { isUnavailable, type SessionState } from '@acphub/client';
import { useEffect, useEffectEvent } from 'react';
import { useDraft } from '../drafts/drafts.ts';
import { useHub } from '../hub/context.ts';
import { useSession, useSessionState } from '../session/context.ts';
import { toast } from '../ui/Toasts.tsx';

/** A reply that is being written. Its subject is a request, or the turn that ended on a plan. */
interface Unsent {
  subject: string;
  /** What was typed, as it would be said in a prompt. */
  text: string;
  /** The fields of a question's form that have been changed. */
  values?: Record<string, string[]>;
  /** It was sent, and the hub's reply has not come. */
  submitted?: boolean;
}

const useAllUnsent = (sessionId: string) => useDraft<Unsent[]>('reasons', sessionId, []);

/** A reply is kept as a draft, because its fields unmount on a reload and when their card scrolls away. */
export function useUnsent(sessionId: string, subject: string) {
  const [all, setAll] = useAllUnsent(sessionId);
  const unsent = all.find((each) => each.subject === subject);
  const write = (reply: Omit<Unsent, 'subject'> | undefined) =>
    setAll((now) => [...now.filter((each) => each.subject !== subject), ...(reply ? [{ ...reply, subject }] : [])]);

  /** The reply stays until the hub has taken it. */
  async function submit(request: () => Promise<unknown>) {
    write(unsent && { ...unsent, submitted: true });
    try {
      await request();
      write(undefined);
    } catch (error) {
      // A request that the link broke under may have arrived.
      if (!isUnavailable(error)) write(unsent && { ...unsent, submitted: false });
      throw error;
    }
  }
  return { unsent, write, submit };
}

const isOpen = ({ asks, turn, lastTurn }: SessionState, { subject }: Unsent) =>
  asks.some(({ id }) => id === subject) || (!turn && lastTurn?.id === subject);

/** Gives `take` the text of each unsent reply whose request has closed, so that it can still be sent as a prompt. */
export function useRepliesToClosedAsks(take: (text: string) => void): void {
  const { client, person, online } = useHub();
  const session = useSession();
  const state = useSessionState();
  const [all, setAll] = useAllUnsent(session.id);
  // The first release kept a plan's revision under this key.
  const [revision, setRevision] = useDraft('revision', session.id, '');
  useEffect(() => {
    if (revision) take(revision);
    if (revision) setRevision('');
  });

  function wasSaid({ subject, submitted }: Unsent) {
    const entry = session.view.get().entries.findLast((each) => each.type === 'ask_opened' && each.ask.id === subject);
    return submitted && (entry?.type !== 'ask_opened' || !entry.closed || entry.closed.by?.id === person.id);
  }

  const closed = all.filter((each) => !isOpen(state, each));
  const handOver = useEffectEvent((latest: SessionState) => {
    const over = closed.filter((each) => !isOpen(latest, each));
    const unsaid = over.filter((each) => each.text && !wasSaid(each));
    for (const { text } of unsaid) take(text);
    setAll((now) => now.filter(({ subject }) => !over.some((each) => each.subject === subject)));
    if (unsaid.length > 0) toast('info', 'What you were writing is now in the prompt box.');
  });

  const subjects = closed.map(({ subject }) => subject).join();
  // biome-ignore lint/correctness/useExhaustiveDependencies: a request that was still open is checked again when the requests change
  useEffect(() => {
    if (!subjects || !online) return;
    let wanted = true;
    // Another tab may be writing about a request that this one has not heard of yet, so ask the hub what is closed.
    client.call('_acphub/state', { sessionId: session.id }, (reply) => {
      if (wanted && !reply.error) handOver(reply.result.state);
    });
    return () => {
      wanted = false;
    };
  }, [client, online, session, subjects, state.asks]);
}
