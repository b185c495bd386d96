import { headline, type QueuedPrompt, textOf } from '@acphub/client';
import { oneLine } from './output.ts';

export const queueLine = ({ author, content, held }: QueuedPrompt, width?: number): string =>
  oneLine(`${held ? '(held) ' : ''}${author.name}: ${headline(textOf(content), width)}`);

export const heldAdvice = (count: number, sessionId: string): string =>
  `${count === 1 ? 'A queued prompt is' : `${count} queued prompts are`} held: \`acphub resume ${sessionId.slice(0, 8)}\` goes on, and \`cancel --queue\` withdraws.`;
