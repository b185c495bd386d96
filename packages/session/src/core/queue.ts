// What happens to waiting prompts when a turn does not finish, and how people go on from there.
import {
  ErrorCode,
  heldPrompts,
  mayRetry,
  nextPrompt,
  type Prompt,
  type QueuedPrompt,
  sameJson,
  textBlock,
  textOf,
} from '@acphub/protocol';
import type { On } from './messages.ts';
import type { SessionStep } from './step.ts';

const GO_ON = 'Your last turn was cut short. Go on from where it stopped.';
/** A provider's clock may be a little behind ours. */
const RESET_MARGIN_MS = 1000;

/** Prompts that were written to follow a turn must not run on its half-done work. */
export function holdQueue(step: SessionStep) {
  const promptIds = step.state.queue.flatMap(({ id, held }) => (held ? [] : id));
  if (promptIds.length > 0) step.record({ type: 'prompts_held', promptIds });
}

export function releaseQueue(step: SessionStep, by?: On<'resume'>['by']) {
  if (heldPrompts(step.state).length > 0) step.record({ type: 'prompts_released', by });
}

/**
 * Gives the agent the turn's prompt, with the hub's notes for it in front, such as that a turn was undone. A slash command
 * would not be recognised after them, so then they wait for the next prompt.
 */
export function deliverPrompt(step: SessionStep) {
  const { id: promptId, content, literal } = step.context.unsent as Prompt;
  const notes = /^\s*\/[^\s/]+(\s|$)/.test(textOf(content)) ? [] : (step.state.notes ?? []);
  if (notes.length > 0) step.record({ type: 'notes_changed', notes: [] });
  step.tell({ type: 'prompt', promptId, content: [...notes.map(textBlock), ...content], literal });
  step.context.unsent = undefined;
}

export function startNext(step: SessionStep) {
  const prompt = nextPrompt(step.state) as Prompt;
  const expired = prompt.expiresAt !== undefined && prompt.expiresAt <= step.context.now;
  if (expired) step.record({ type: 'prompt_withdrawn', promptId: prompt.id, by: prompt.author });
  else step.startTurn(prompt);
}

/** Someone who is told that a prompt is held, and sends it again, wants it to run once. */
export function replaceHeldCopy(step: SessionStep, { content, by }: On<'prompt'>) {
  const copy = heldPrompts(step.state).find((held) => held.author.id === by.id && sameJson(held.content, content));
  if (copy) step.record({ type: 'prompt_withdrawn', promptId: copy.id, by });
}

export function callOffRetry(step: SessionStep) {
  if (step.state.retry) step.record({ type: 'retry_scheduled' });
}

export function resume(step: SessionStep, { ticket, by }: On<'resume'>) {
  releaseQueue(step, by);
  step.settle({ ticket });
}

export function retry(step: SessionStep, { ticket, promptId, atReset, by, at, expiresAt }: On<'retry'>) {
  const { state } = step;
  const refuse = (message: string) => step.settle({ ticket, error: { code: ErrorCode.conflict, message } });
  if (state.turn) return refuse('A turn is running, so there is nothing to retry.');
  if (state.move) return refuse(`The session is on its way to ${state.move.to}. Retry once it is there.`);
  if (state.setup === 'failed') step.record({ type: 'setup_changed', setup: 'due' });
  if (state.setup === 'failed' && !mayRetry(state)) return step.settle({ ticket });
  if (!mayRetry(state))
    return refuse('The last turn did not fail: it finished, or was stopped. Send a prompt, or resume the queue.');
  const resetsAt = state.lastTurn?.outcome.error?.resetsAt;
  if (atReset && resetsAt === undefined)
    return refuse('The agent has not said when a limit resets. Retry now, or later.');
  if (atReset && resetsAt !== undefined && resetsAt > at) {
    step.record({ type: 'retry_scheduled', retry: { at: resetsAt + RESET_MARGIN_MS, by } });
    return step.settle({ ticket });
  }
  const goOn: QueuedPrompt = { id: promptId, content: [textBlock(GO_ON)], author: by, at, expiresAt };
  // A prompt that never reached the agent is in the queue again, under its turn's id.
  const { held: _, ...prompt } = state.queue.find(({ id }) => id === state.lastTurn?.id) ?? goOn;
  step.startTurn(prompt, { at, retries: true });
  step.settle({ ticket, receipt: { disposition: 'started' } });
}

export function dismiss(step: SessionStep, { ticket, personId, by }: On<'dismiss'>) {
  for (const { id, author } of step.state.queue)
    if (author.id === personId) step.record({ type: 'prompt_withdrawn', promptId: id, by });
  if (step.state.retry?.by.id === personId) callOffRetry(step);
  step.settle({ ticket });
}
