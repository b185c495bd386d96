// The chunks in which messages stream, and how adjacent ones join.
import type { SessionEvent, UpdateEvent, UpdateOf } from './events.ts';

export type ChunkUpdate = UpdateOf<'agent_message_chunk' | 'agent_thought_chunk' | 'user_message_chunk'>;
export type TextChunkEvent = UpdateEvent<ChunkUpdate & { content: { type: 'text' } }>;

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
