import type { Status } from '@acphub/client';
import { Spinner } from './Spinner.tsx';

export const STATUS_LABELS: Record<Status, string> = {
  needs_action: 'Needs you',
  working: 'Working',
  background: 'In background',
  idle: 'Idle',
  asleep: 'Asleep',
  interrupted: 'Interrupted',
  failed: 'Failed',
  unreachable: 'Unreachable',
};

export const isRunning = (status: Status): boolean => status === 'working' || status === 'background';

export function StatusBadge({ status, compact }: { status: Status; compact?: boolean }) {
  return (
    <span className={compact ? 'status compact' : 'status'} data-status={status}>
      {isRunning(status) ? <Spinner /> : <span className="dot" />}
      <span className={compact ? 'visually-hidden' : undefined}>{STATUS_LABELS[status]}</span>
    </span>
  );
}
