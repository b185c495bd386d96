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

/** Those that wait for a person keep the order in which they began to, so that no new request slides under a finger. */
export function useWaitingLine(sessions: OverviewEntry[]): OverviewEntry[] {
  const [line, setLine] = useState<string[]>([]);
  const waiting = new Map(sessions.filter(({ status }) => status === 'needs_action').map((each) => [each.id, each]));
  const next = [...new Set([...line.filter((id) => waiting.has(id)), ...waiting.keys()])];
  if (next.join() !== line.join()) setLine(next);
  return [...next.flatMap((id) => waiting.get(id) ?? []), ...sessions.filter(({ id }) => !waiting.has(id))];
}
