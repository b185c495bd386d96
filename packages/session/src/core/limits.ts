import { ErrorCode, type Failure, type Prompt, type SessionState } from '@acphub/protocol';
import { sizeOf } from './size.ts';

const QUEUE = { prompts: 100, megabytes: 64 };
const AT_ONCE = { asks: 256, calls: 4096, subagents: 1024 };

/** Each prompt is measured once, however many are queued behind it. */
const sizes = new WeakMap<Prompt['content'], number>();

function bytesOf(content: Prompt['content']): number {
  const size = sizes.get(content) ?? sizeOf(content);
  sizes.set(content, size);
  return size;
}

export function queueRefusal(state: SessionState, content: Prompt['content'], replacing?: string): Failure | undefined {
  const queue = state.queue.filter(({ id }) => id !== replacing);
  const bytes = queue.reduce((sum, prompt) => sum + bytesOf(prompt.content), bytesOf(content));
  if (queue.length < QUEUE.prompts && bytes <= QUEUE.megabytes * 2 ** 20) return undefined;
  const message = `The queue is full (${QUEUE.prompts} prompts or ${QUEUE.megabytes} MB). Wait for a turn to end, or withdraw a prompt.`;
  return { code: ErrorCode.overloaded, message };
}

/** An agent that opens things without end has gone wrong, and its session's state would grow with it. */
export function runaway(agentName: string, { asks, calls, subagents }: SessionState): Failure | undefined {
  const excess =
    (asks.length > AT_ONCE.asks && `${AT_ONCE.asks} requests`) ||
    (calls.length > AT_ONCE.calls && `${AT_ONCE.calls} tool calls`) ||
    (subagents.filter(({ status }) => status === 'running').length > AT_ONCE.subagents &&
      `${AT_ONCE.subagents} subagents`);
  if (!excess) return undefined;
  return {
    code: ErrorCode.overloaded,
    message: `${agentName} was stopped: it had over ${excess} open at once. Send a prompt to start it again.`,
  };
}
