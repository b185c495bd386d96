import type { acp } from '@acphub/client';
import { oneLine } from './output.ts';

export const MARKS = { pending: '[ ]', in_progress: '[>]', completed: '[x]' };

export const checklistLine = ({ status, content }: acp.PlanEntry): string => `${MARKS[status]} ${oneLine(content)}`;

export const progressOf = (entries: acp.PlanEntry[]): string =>
  `${entries.filter(({ status }) => status === 'completed').length}/${entries.length}`;
