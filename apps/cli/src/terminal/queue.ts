import { headline, heldPrompts, mayRetry, type QueuedPrompt, type SessionState, wordsOf } from '@acphub/client';
import { oneLine } from './output.ts';

export const queueLine = ({ author, content, held }: QueuedPrompt, width?: number): string =>
  oneLine(`${held ? '(held) ' : ''}${author.name}: ${headline(wordsOf(content), width)}`);

export function heldAdvice(state: SessionState, sessionId: string): string {
  const { length } = heldPrompts(state);
  const command = (name: string) => `\`acphub ${name} ${sessionId.slice(0, 8)}\``;
  const retrying = mayRetry(state) ? `${command('retry')} finishes the turn first, ` : '';
  return `${length === 1 ? 'A queued prompt is' : `${length} queued prompts are`} held: ${retrying}${command('resume')} runs the queue as things are, and \`cancel --queue\` withdraws it.`;
}
