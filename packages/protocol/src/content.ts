import type { ContentBlock } from '@agentclientprotocol/sdk/unstable';
import type { SessionEvent, UpdateEvent, UpdateOf } from './events.ts';

export type ChunkUpdate = UpdateOf<'agent_message_chunk' | 'agent_thought_chunk' | 'user_message_chunk'>;
export type TextChunkEvent = UpdateEvent<ChunkUpdate & { content: { type: 'text' } }>;

export const textBlock = (text: string) => ({ type: 'text' as const, text });

export const textOf = (blocks: ContentBlock[]): string =>
  blocks.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n');

export function isTextChunk(event: SessionEvent | undefined): event is TextChunkEvent {
  if (event?.type !== 'update') return false;
  const { update } = event;
  return (
    (update.sessionUpdate === 'agent_message_chunk' ||
      update.sessionUpdate === 'agent_thought_chunk' ||
      update.sessionUpdate === 'user_message_chunk') &&
    update.content.type === 'text'
  );
}

export const sameJson = (a: unknown, b: unknown): boolean => a === b || JSON.stringify(a) === JSON.stringify(b);

/** Whether `later` only adds text to `earlier`, so that the two can become one without losing anything. */
export const continues = (earlier: TextChunkEvent, later: TextChunkEvent): boolean =>
  earlier.sub === later.sub &&
  earlier.update.messageId === later.update.messageId &&
  earlier.update.sessionUpdate === later.update.sessionUpdate &&
  sameJson(earlier.update._meta, later.update._meta) &&
  sameJson(earlier.update.content._meta, later.update.content._meta) &&
  sameJson(earlier.update.content.annotations, later.update.content.annotations);

export const withText = (chunk: TextChunkEvent, text: string): TextChunkEvent => ({
  ...chunk,
  update: { ...chunk.update, content: { ...chunk.update.content, text } },
});

/** Moves a cut off the middle of a surrogate pair: strict JSON parsers refuse half of one. */
export const safeCut = (text: string, at: number): number => ((text.charCodeAt(at) & 0xfc00) === 0xdc00 ? at + 1 : at);

/** The first line of a text, cut to fit a title. */
export function headline(text: string, limit = 80): string {
  const line =
    text
      .trimStart()
      .slice(0, limit + 2)
      .split(/[\r\n]/, 1)[0]
      ?.trimEnd() ?? '';
  return line.length > limit ? `${line.slice(0, safeCut(line, limit - 1))}…` : line;
}

/** Text as one line of Markdown that shows just that text. */
export const escapeMarkdown = (text: string): string => text.replace(/\s+/g, ' ').replace(/[\\`*_[\]<>#]/g, '\\$&');

/** A Markdown code block that no text inside it can close. */
export function fenced(text: string, language = ''): string {
  let fence = '```';
  for (const [run] of text.matchAll(/`{3,}/g)) if (run.length >= fence.length) fence = `${run}\``;
  return `${fence}${language}\n${text}${text.endsWith('\n') ? '' : '\n'}${fence}`;
}
