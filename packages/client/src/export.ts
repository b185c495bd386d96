import {
  type acp,
  answerText,
  askReason,
  askTitle,
  type Entry,
  endOf,
  escapeMarkdown,
  fenced,
  foldInPieces,
  headline,
  isCall,
  isTextChunk,
  laneOf,
  markdownChecklist,
  remarkText,
  type SessionEvent,
  type SessionSummary,
  type Slice,
} from '@acphub/protocol';
import { wholeDiff } from './diffs.ts';
import type { HubConnection } from './hub-connection.ts';

export type ExportFormat = 'markdown' | 'jsonl';

/** A session's events as the journal has them, a page at a time. */
export async function* readEvents(
  client: HubConnection,
  sessionId: string,
  through: number,
  whole: boolean,
): AsyncGenerator<Slice> {
  for (let after = 0; after < through; ) {
    const slice = await client.requestWithRetry('_acphub/export', { sessionId, after, through, whole });
    if (slice.events.length === 0) return;
    after = endOf(slice);
    yield slice;
  }
}

const inline = (text: string) => escapeMarkdown(headline(text, 200));
const quoted = (text: string) => text.replace(/^/gm, '> ');

const blockText = (block: acp.ContentBlock) =>
  block.type === 'text' ? block.text : `*(${inline(block.type === 'resource_link' ? block.uri : block.type)})*`;

function contentMarkdown(item: acp.ToolCallContent): string[] {
  if (item.type === 'diff') return [fenced([`--- ${item.path}`, ...wholeDiff(item)].join('\n'), 'diff')];
  if (item.type !== 'content') return [];
  return [item.content.type === 'text' ? fenced(item.content.text) : blockText(item.content)];
}

function entryMarkdown(entry: Entry): string[] {
  if (isTextChunk(entry)) {
    const { sessionUpdate, content } = entry.update;
    return [sessionUpdate === 'agent_thought_chunk' ? quoted(`*Thinking:* ${content.text}`) : content.text];
  }
  if (isCall(entry)) {
    const { title, status, content, kind } = entry.update;
    const heading =
      kind === 'execute' && title ? fenced(`$ ${title}`, 'console') : `**${inline(title ?? 'Tool call, continued')}**`;
    return [
      heading,
      ...(content ?? []).flatMap(contentMarkdown),
      ...(entry.append ? [fenced(entry.append)] : []),
      ...(status === 'failed' ? ['*Failed.*'] : []),
    ];
  }
  switch (entry.type) {
    case 'turn_started':
    case 'prompt_steered':
      if (!entry.prompt) return ['## The agent goes on by itself'];
      return [
        `## ${inline(entry.prompt.author.name)}${entry.prompt.at ? `, ${new Date(entry.prompt.at).toISOString()}` : ''}`,
        ...entry.prompt.content.map((block) => quoted(blockText(block))),
      ];
    case 'proposal':
      return entry.status === 'completed' ? ['**Proposed plan**', quoted(entry.content)] : [];
    case 'ask_opened': {
      const { ask, closed } = entry;
      const { answer, by } = closed ?? {};
      const reason = askReason(ask);
      const given = answerText(ask, answer);
      return [
        `*${inline(askTitle(ask))}: ${inline(given)}${by ? ` (${inline(by.name)})` : ''}*`,
        ...(reason ? [quoted(escapeMarkdown(reason))] : []),
      ];
    }
    case 'turn_ended': {
      const { stopReason, error } = entry.outcome;
      return stopReason === 'end_turn'
        ? []
        : [`*Turn ${stopReason}.${error ? ` ${escapeMarkdown(error.message.trim())}` : ''}*`];
    }
    case 'remark':
      return [`*${escapeMarkdown(remarkText(entry))}*`];
    case 'context_lost':
      return [`*The agent lost its context. ${inline(entry.reason)}*`];
    default:
      return [];
  }
}

async function* markdown(summary: SessionSummary, checklist: acp.PlanEntry[], slices: AsyncIterable<Slice>) {
  async function* reads(): AsyncGenerator<SessionEvent[]> {
    for await (const { events } of slices) yield events;
  }
  yield `# ${inline(summary.name)}\n\n${inline(summary.agent)} in ${inline(summary.cwd)}\n`;
  for await (const entries of foldInPieces(reads(), Number.POSITIVE_INFINITY)) {
    const blocks = entries.flatMap((entry) =>
      entryMarkdown(entry).map((block) => (laneOf(entry) ? quoted(block) : block)),
    );
    yield blocks.map((block) => `\n${block}\n`).join('');
  }
  if (checklist.length > 0) yield `\n## Checklist\n\n${markdownChecklist(checklist)}\n`;
}

export async function* exportSession(
  client: HubConnection,
  sessionId: string,
  format: ExportFormat,
): AsyncGenerator<string> {
  const { summary, state, seq } = await client.requestWithRetry('_acphub/state', { sessionId });
  const slices = readEvents(client, sessionId, seq, true);
  if (format === 'markdown') return yield* markdown(summary, state.checklist, slices);
  yield `${JSON.stringify({ type: 'session', ...summary })}\n`;
  for await (const { after, events } of slices) {
    yield events.map((event, index) => `${JSON.stringify({ seq: after + index + 1, ...event })}\n`).join('');
  }
}
