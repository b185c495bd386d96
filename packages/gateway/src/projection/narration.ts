// For an editor that shows only replies to its own prompts: the checklist and other people's turns, told as messages.
import {
  type acp,
  doneIn,
  type EventOf,
  escapeMarkdown,
  fenced,
  markdownChecklist,
  type Prompt,
  type SessionEvent,
  type SessionState,
  textBlock,
  type UpdateEvent,
  updateEvent,
  wordsOf,
} from '@acphub/protocol';
import type { Viewpoint } from './audience.ts';

/** Such an editor joins all messages into one text, so each brings its own blank lines. */
const narration = (text: string): UpdateEvent[] => [
  updateEvent({
    sessionUpdate: 'agent_message_chunk',
    content: textBlock(`\n\n${text}\n\n`),
    _meta: { acphub: { narration: true } },
  }),
];

/** A message cannot be changed later. So a list is sent whole once, and after that only its steps that change. */
export function checklistMessage(earlier: acp.PlanEntry[], steps: acp.PlanEntry[]): UpdateEvent[] {
  const continued = earlier.every(({ content }, index) => steps[index]?.content === content);
  const news = continued ? steps.filter(({ status }, index) => earlier[index]?.status !== status) : steps;
  if (news.length === 0) return [];
  return narration(`**Checklist: ${doneIn(steps)} of ${steps.length} done**\n${markdownChecklist(news)}`);
}

const promptMessage = ({ author, content }: Prompt) =>
  narration(
    `**From ${escapeMarkdown(author.name)}, outside this chat:**\n${fenced(wordsOf(content) || '(an attachment)')}`,
  );

const ENDINGS: Record<string, string> = { cancelled: 'was stopped', failed: 'failed', interrupted: 'was interrupted' };

function endingMessage({ outcome: { stopReason, error } }: EventOf<'turn_ended'>) {
  const cause = error ? `: ${escapeMarkdown(error.message)}` : '.';
  return narration(`**That turn ${ENDINGS[stopReason] ?? 'ended'}${cause}**\n\n---`);
}

export function narrate({ client }: Viewpoint, event: SessionEvent, before: SessionState): UpdateEvent[] {
  switch (event.type) {
    case 'update':
      return event.update.sessionUpdate === 'plan' && event.sub === undefined
        ? checklistMessage(before.checklist, event.update.entries)
        : [];
    case 'turn_started':
    case 'prompt_steered':
      return event.prompt ? promptMessage(event.prompt) : narration('**The agent went on by itself:**');
    case 'turn_ended':
      return before.turn?.prompts.some(({ author }) => author.client === client) ? [] : endingMessage(event);
    default:
      return [];
  }
}
