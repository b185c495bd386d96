import { atLeast, type SessionSummary } from '@acphub/client';
import { useEffect, useRef } from 'react';
import { useRoute } from 'wouter';
import { sessionPath } from '../format.ts';
import { useHub, useSessions } from '../hub/context.ts';
import { notify, subscribeToPush } from './notifications.ts';

/** What happened between two summaries of a session that is worth a notification. */
function newsOf(
  before: SessionSummary | undefined,
  { asks, lastTurn, turnStartedAt }: SessionSummary,
  mayAnswer: boolean,
) {
  const ask = asks.find(({ id }) => !before?.asks.some((known) => known.id === id));
  if (ask && mayAnswer) return `Needs you: ${ask.title}`;
  if (!before || !lastTurn || lastTurn.id === before.lastTurn?.id) return undefined;
  return lastTurn.error ?? (turnStartedAt || lastTurn.stopReason === 'cancelled' ? undefined : 'Finished');
}

const setIcon = (path: string) => document.querySelector('link[rel=icon]')?.setAttribute('href', path);

/** Keeps the tab's title and icon up to date, and raises notifications. */
export function Attention() {
  const { client, person, online } = useHub();
  // A failure is not shown again here: the person was told of it when they turned notifications on.
  useEffect(() => void subscribeToPush(client).catch(() => {}), [client]);
  const sessions = useSessions();
  const [, route] = useRoute('/sessions/:id');
  const name = sessions?.find(({ id }) => id === route?.id)?.name;
  const waiting = sessions?.filter(({ status }) => status === 'needs_action').length ?? 0;

  useEffect(() => {
    const flag = online ? waiting > 0 && `(${waiting}) Needs you` : 'Offline';
    document.title = [flag, name, 'acphub'].filter(Boolean).join(' · ');
  }, [online, waiting, name]);

  const needsPerson = online && waiting > 0;
  useEffect(() => {
    if (!needsPerson) return;
    setIcon('/icon-attention.svg');
    return () => setIcon('/icon.svg');
  }, [needsPerson]);

  const mayAnswer = atLeast(person, 'approver');
  const known = useRef<Map<string, SessionSummary>>(undefined);
  useEffect(() => {
    const before = known.current;
    known.current = sessions && new Map(sessions.map((summary) => [summary.id, summary]));
    if (!before || document.hasFocus()) return;
    for (const summary of sessions ?? []) {
      const news = newsOf(before.get(summary.id), summary, mayAnswer);
      if (news) notify(summary.name, news, sessionPath(summary.id)).catch(reportError);
    }
  }, [sessions, mayAnswer]);

  return null;
}
