import type { acp, SessionState } from '@acphub/client';
import { doneIn } from '@acphub/client';
import { oneLine } from './output.ts';

export const STEP_STYLES = { pending: 'reset', in_progress: 'cyan', completed: 'green' } as const;

const MARKS = { pending: '[ ]', in_progress: '[>]', completed: '[x]' };

export const checklistLine = ({ status, content }: acp.PlanEntry): string => `${MARKS[status]} ${oneLine(content)}`;

export const progressOf = (entries: acp.PlanEntry[]): string => `${doneIn(entries)}/${entries.length}`;

/** The session's checklist, and under it each subagent's. */
export const checklistLines = ({ checklist, subagents }: SessionState): string[] => [
  ...checklist.map(checklistLine),
  ...subagents.flatMap(({ title, status, checklist: own }) =>
    own.length > 0 ? [`${oneLine(title)} (${status})`, ...own.map((entry) => `  ${checklistLine(entry)}`)] : [],
  ),
];
