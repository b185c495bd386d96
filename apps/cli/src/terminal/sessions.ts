import { basename } from 'node:path';
import { limitText, type OverviewEntry, projectOf, type Status } from '@acphub/client';

export const STATUS_STYLES = {
  needs_action: 'yellow',
  working: 'cyan',
  background: 'cyan',
  idle: 'green',
  asleep: 'dim',
  interrupted: 'red',
  failed: 'red',
  unreachable: 'red',
} as const satisfies Record<Status, string>;

export function activityOf(session: OverviewEntry): string {
  const { asks, step, held, background, landedOn, movingTo } = session;
  const limit = limitText(session, (at) => new Date(at).toLocaleString());
  const doing =
    asks[0]?.title ??
    limit ??
    (background && `Still running: ${background.join(', ')}`) ??
    step ??
    (landedOn && `Landed on ${landedOn}`);
  return [held && `${held} held`, movingTo && `Moving to ${movingTo}`, doing].filter(Boolean).join(' · ');
}

export const folderOf = (session: OverviewEntry): string => basename(projectOf(session));
