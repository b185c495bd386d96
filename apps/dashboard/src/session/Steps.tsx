import { type acp, hubMeta, wordingOf } from '@acphub/client';
import { Check } from 'lucide-react';
import type { ReactNode } from 'react';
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

/** `after` gives what stands at the end of a step's line. */
export function Steps({ steps, after }: { steps: acp.PlanEntry[]; after?(index: number): ReactNode }) {
  if (steps.length === 0) return null;
  return (
    <ol className="steps">
      {steps.map((step, index) => (
        <li key={hubMeta(step).taskId ?? `at ${index}`} data-status={step.status}>
          <Mark status={step.status} />
          <span className="step-words">{wordingOf(step)}</span>
          {after?.(index)}
        </li>
      ))}
    </ol>
  );
}
