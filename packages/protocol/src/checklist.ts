import type { PlanEntry } from '@agentclientprotocol/sdk/unstable';
import { hubMeta } from './hub-meta.ts';
import { escapeMarkdown } from './text.ts';

/** A step reads "Running the tests" while it is in progress, if its agent gave that form. */
export const wordingOf = (step: PlanEntry): string =>
  (step.status === 'in_progress' && hubMeta(step).activeForm) || step.content;

export const activeStep = (steps: PlanEntry[]): PlanEntry | undefined =>
  steps.find(({ status }) => status === 'in_progress');

export const doneIn = (steps: PlanEntry[]): number => steps.filter(({ status }) => status === 'completed').length;

export const markdownChecklist = (steps: PlanEntry[]): string =>
  steps
    .map(({ content, status }) => {
      const note = status === 'in_progress' ? ' (in progress)' : '';
      return `- [${status === 'completed' ? 'x' : ' '}] ${escapeMarkdown(content)}${note}`;
    })
    .join('\n');
