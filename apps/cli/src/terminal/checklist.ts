import type { acp, SessionState } from '@acphub/client';
import { doneIn, duration, hasChanges, type StepWork, tallyText, workOfSteps } from '@acphub/client';
import { oneLine } from './output.ts';

export const STEP_STYLES = { pending: 'reset', in_progress: 'cyan', completed: 'green' } as const;

const MARKS = { pending: '[ ]', in_progress: '[>]', completed: '[x]' };

export const checklistLine = ({ status, content }: acp.PlanEntry): string => `${MARKS[status]} ${oneLine(content)}`;

export const progressOf = (entries: acp.PlanEntry[]): string => `${doneIn(entries)}/${entries.length}`;

function workNote({ time, changes }: StepWork, number: number): string {
  if (!changes || !hasChanges(changes)) return '';
  const took = time && duration(time.ms + (time.since ? Date.now() - time.since : 0));
  return `  (step ${number}: ${[took, tallyText(changes)].filter(Boolean).join(', ')})`;
}

/** The session's checklist, and under it each subagent's. */
export const checklistLines = (state: SessionState): string[] => [
  ...workOfSteps(state).map(
    (work, index) => checklistLine(state.checklist[index] as acp.PlanEntry) + workNote(work, index + 1),
  ),
  ...state.subagents.flatMap(({ title, status, checklist: own }) =>
    own.length > 0 ? [`${oneLine(title)} (${status})`, ...own.map((entry) => `  ${checklistLine(entry)}`)] : [],
  ),
];
