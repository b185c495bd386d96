import type { Prompt, SessionEvent } from './events.ts';

export interface QueuedPrompt extends Prompt {
  /** It does not start until someone resumes the queue. */
  held?: boolean;
}

export const nextPrompt = ({ queue }: { queue: QueuedPrompt[] }): Prompt | undefined => queue.find(({ held }) => !held);

export const heldPrompts = ({ queue }: { queue: QueuedPrompt[] }): QueuedPrompt[] => queue.filter(({ held }) => held);

/** The queue after one event. */
export function reduceQueue(queue: QueuedPrompt[], event: SessionEvent): QueuedPrompt[] {
  const without = (promptId?: string) => queue.filter(({ id }) => id !== promptId);
  switch (event.type) {
    case 'prompt_queued':
      return [...queue, event.prompt];
    case 'prompt_returned':
      return [event.prompt, ...queue];
    case 'prompt_edited':
      return queue.map((prompt) => (prompt.id === event.promptId ? { ...prompt, content: event.content } : prompt));
    case 'prompt_moved':
      return without(event.promptId).toSpliced(event.index, 0, ...queue.filter(({ id }) => id === event.promptId));
    case 'prompt_withdrawn':
      return without(event.promptId);
    case 'turn_started':
      return without(event.prompt?.id);
    case 'prompts_held':
      return queue.map((prompt) => (event.promptIds.includes(prompt.id) ? { ...prompt, held: true } : prompt));
    case 'prompts_released':
      return queue.map(({ held: _, ...prompt }) => prompt);
    default:
      return queue;
  }
}
