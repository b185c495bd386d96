import type { OverviewEntry, Status } from '@acphub/client';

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
