import { type acp, hubMeta, wordingOf } from '@acphub/client';
import { Check } from 'lucide-react';
import { Spinner } from '../ui/Spinner.tsx';

const SPOKEN = { completed: 'Done', in_progress: 'In progress', pending: 'To do' };

export function Mark({ status }: { status: acp.PlanEntryStatus }) {
  return (
    <span className="mark" data-status={status} role="img" aria-label={SPOKEN[status]}>
      {status === 'completed' && <Check />}
      {status === 'in_progress' && <Spinner />}
    </span>
  );
}

export function Steps({ steps }: { steps: acp.PlanEntry[] }) {
  if (steps.length === 0) return null;
  return (
    <ol className="steps">
      {steps.map((step, index) => (
        <li key={hubMeta(step).taskId ?? `at ${index}`} data-status={step.status}>
          <Mark status={step.status} />
          <span>{wordingOf(step)}</span>
        </li>
      ))}
    </ol>
  );
}
