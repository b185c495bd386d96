// What is pinned between the transcript and the input.
import { type acp, activeStep, type SessionState, wordingOf } from '@acphub/client';
import { checklistLine, progressOf, STEP_STYLES } from '../terminal/checklist.ts';
import { oneLine } from '../terminal/output.ts';
import { queueLine } from '../terminal/queue.ts';
import { clipped, rule } from './text.ts';

const QUEUE_ROWS = 3;
const SUBAGENT_ROWS = 4;

/** As much of the checklist as fits, around the step that is being worked on. Of a finished one, its heading says all. */
function checklistRows(entries: acp.PlanEntry[], width: number, room: number): string[] {
  const active = entries.findIndex(({ status }) => status === 'in_progress');
  if (entries.every(({ status }) => status === 'completed')) return [];
  const focus = active === -1 ? entries.findIndex(({ status }) => status === 'pending') : active;
  const start = Math.max(0, Math.min(focus - 1, entries.length - room));
  return entries
    .slice(start, start + room)
    .map((entry) => clipped(checklistLine({ ...entry, content: wordingOf(entry) }), width, STEP_STYLES[entry.status]));
}

export function pinnedLines({ checklist, subagents, queue }: SessionState, width: number, height: number): string[] {
  const running = subagents.filter(({ status }) => status === 'running').slice(0, SUBAGENT_ROWS);
  const subagentRows = running.map(({ title, checklist: own, steps }) => {
    const active = activeStep(own);
    const doing = active ? wordingOf(active) : steps.at(-1)?.title;
    return clipped(
      oneLine(`↳ ${title}${own.length > 0 ? ` ${progressOf(own)}` : ''}${doing ? `: ${doing}` : ''}`),
      width,
      'cyan',
    );
  });
  const queueRows = queue.slice(0, QUEUE_ROWS).map((prompt) => clipped(queueLine(prompt, width), width, 'dim'));
  return [
    ...(checklist.length + running.length > 0
      ? [rule(checklist.length > 0 ? `Checklist ${progressOf(checklist)}` : 'Subagents', width)]
      : []),
    ...checklistRows(checklist, width, Math.max(2, Math.floor(height / 4))),
    ...subagentRows,
    ...(queue.length > 0 ? [rule(`Queue ${queue.length}`, width), ...queueRows] : []),
  ];
}
