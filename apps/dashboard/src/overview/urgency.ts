import type { OverviewEntry, Status } from '@acphub/client';
import { useState } from 'react';

const GROUP_OF = {
  needs_action: 'Needs you',
  working: 'Working',
  background: 'Working',
  failed: 'Cut short',
  interrupted: 'Cut short',
  unreachable: 'Cut short',
  idle: 'At rest',
  asleep: 'At rest',
} as const satisfies Record<Status, string>;

/** The groups that have sessions, the most pressing first. */
export const groupByUrgency = (sessions: OverviewEntry[]) =>
  [...new Set(Object.values(GROUP_OF))]
    .map((title) => ({ title, members: sessions.filter(({ status }) => GROUP_OF[status] === title) }))
    .filter(({ members }) => members.length > 0);

/** Sessions that need a person stay in the order in which they began to, so that a new one moves no button that is about to be pressed. */
export function useStableWaitingOrder(sessions: OverviewEntry[]): OverviewEntry[] {
  const [line, setLine] = useState<string[]>([]);
  const waiting = new Map(sessions.filter(({ status }) => status === 'needs_action').map((each) => [each.id, each]));
  const next = [...new Set([...line.filter((id) => waiting.has(id)), ...waiting.keys()])];
  if (next.join() !== line.join()) setLine(next);
  return [...next.flatMap((id) => waiting.get(id) ?? []), ...sessions.filter(({ id }) => !waiting.has(id))];
}
