// What people's commands do to a session, wherever that does not depend on the state of its agent.
import {
  type Ask,
  type Author,
  accepts,
  answerProblem,
  type CommandOf,
  choicesOf,
  ErrorCode,
  type Failure,
  givenName,
  nextPrompt,
  openCall,
  type Prompt,
  promptNotQueued,
  remark,
  type SessionEvent,
  type SessionState,
  textBlock,
  updateEvent,
  withoutSecrets,
  withValue,
} from '@acphub/protocol';
import { queueRefusal } from './limits.ts';
import type { On } from './messages.ts';
import { callOffRetry, holdQueue, replaceHeldCopy } from './queue.ts';
import type { SessionStep } from './step.ts';

const OVERTAKEN: Failure = { code: ErrorCode.conflict, message: 'Someone else has replied to that first.' };

const promptOf = ({ promptId: id, content, by: author, at, expiresAt, literal }: On<'prompt'>): Prompt => ({
  id,
  content,
  author,
  at,
  expiresAt,
  literal,
});

export function acceptPrompt(step: SessionStep, command: On<'prompt'>) {
  const { ticket } = command;
  const waits = (step.state.turn ?? step.state.move ?? nextPrompt(step.state)) !== undefined;
  const overtaken = command.afterTurn !== undefined && (waits || step.state.lastTurn?.id !== command.afterTurn);
  const error = overtaken ? OVERTAKEN : waits ? queueRefusal(step.state, command.content) : undefined;
  if (error) return step.settle({ ticket, error });
  replaceHeldCopy(step, command);
  if (waits) step.record({ type: 'prompt_queued', prompt: promptOf(command) });
  else step.startTurn(promptOf(command));
  step.settle({ ticket, receipt: { disposition: waits ? 'queued' : 'started' } });
}

export function steer(step: SessionStep, command: On<'prompt'>) {
  replaceHeldCopy(step, command);
  step.record({ type: 'prompt_steered', prompt: promptOf(command) });
  step.tell({ type: 'prompt', promptId: command.promptId, content: command.content, literal: command.literal });
  step.settle({ ticket: command.ticket, receipt: { disposition: 'steered' } });
}

export function changeQueue(step: SessionStep, command: On<'edit_prompt' | 'move_prompt' | 'withdraw_prompt'>) {
  const { ticket, promptId, by } = command;
  if (!step.state.queue.some(({ id }) => id === promptId)) return step.settle({ ticket, error: promptNotQueued() });
  const error = command.type === 'edit_prompt' ? queueRefusal(step.state, command.content, promptId) : undefined;
  if (error) return step.settle({ ticket, error });
  if (command.type === 'edit_prompt') step.record({ type: 'prompt_edited', promptId, content: command.content, by });
  else if (command.type === 'move_prompt') step.record({ type: 'prompt_moved', promptId, index: command.index, by });
  else step.record({ type: 'prompt_withdrawn', promptId, by });
  step.settle({ ticket });
}

const ownWaiting = ({ queue }: SessionState, { by, keepsQueue }: CommandOf<'cancel'>) =>
  keepsQueue ? [] : queue.filter(({ author, held }) => !held && author.client === by.client);

/** An editor that cancels its own queued prompt does not mean to stop another's turn. */
export const cancelStopsWork = (state: SessionState, cancel: CommandOf<'cancel'>): boolean =>
  state.turn?.prompts.some(({ author }) => author.client === cancel.by.client) ||
  ownWaiting(state, cancel).length === 0;

/** All that a cancel does apart from stopping the agent. */
export function cancelWaiting(step: SessionStep, cancel: On<'cancel'>) {
  const { ticket, by, keepsQueue } = cancel;
  const stops = cancelStopsWork(step.state, cancel);
  for (const { id } of ownWaiting(step.state, cancel)) step.record({ type: 'prompt_withdrawn', promptId: id, by });
  if (stops && step.state.turn) holdQueue(step);
  if (stops) callOffRetry(step);
  // The sender's own prompt is waiting too, while the agent starts.
  if (!keepsQueue && step.context.unsent?.author.client === by.client) step.context.unsent = undefined;
  step.settle({ ticket });
}

export function answerAsk(step: SessionStep, command: On<'answer'>) {
  const { ticket, askId, answer } = command;
  const ask = step.state.asks.find(({ id }) => id === askId);
  if (!ask) {
    const message = 'That request is no longer open: someone else answered it, or the agent withdrew it.';
    return step.settle({ ticket, error: { code: ErrorCode.conflict, message } });
  }
  const problem = answerProblem(ask, answer);
  if (problem) return step.settle({ ticket, error: { code: ErrorCode.invalidParams, message: problem } });

  closeAsk(step, command);
  step.tell({ type: 'answer', askId, answer });
  // A rejection's message reaches an agent that cannot be steered as its next prompt, ahead of the queue.
  if (answer.action !== 'select' || !answer.message || step.context.abilities?.steers) return;
  const prompt = { id: step.newId(), content: [textBlock(answer.message)], author: command.by, at: command.at };
  step.record({ type: 'prompt_queued', prompt });
  step.record({ type: 'prompt_moved', promptId: prompt.id, index: 0, by: command.by });
}

/** Records a valid answer. */
export function closeAsk(step: SessionStep, { ticket, askId, answer, by }: On<'answer'>) {
  const ask = step.state.asks.find(({ id }) => id === askId) as Ask;
  step.record({ type: 'ask_closed', askId, answer: withoutSecrets(ask, answer), by });
  step.settle({ ticket });

  // Many agents never report on a call that was refused, or that existed only to be asked about.
  if (ask.kind !== 'permission' || answer.action !== 'select') return;
  const { toolCallId, kind } = ask.toolCall;
  const call = openCall(step.state, toolCallId, ask.sub);
  const rejected = ask.options.some(({ optionId, kind }) => optionId === answer.optionId && kind.startsWith('reject'));
  const pending = call?.status === 'pending';
  if (!call || !(rejected || (pending && (kind === 'switch_mode' || toolCallId === askId)))) return;
  const change = rejected
    ? { status: pending ? ('failed' as const) : undefined, _meta: { acphub: { ending: 'rejected' } } }
    : { status: 'completed' as const };
  step.record(updateEvent({ sessionUpdate: 'tool_call_update', toolCallId, ...change }, ask.sub));
}

export const titled = (title: string, by: Author): SessionEvent => ({
  type: 'titled',
  title: givenName(title),
  by,
});

export function rename(step: SessionStep, { ticket, title, by }: On<'rename'>) {
  step.record(titled(title, by));
  step.settle({ ticket });
}

export function beginMove(step: SessionStep, { ticket, move }: On<'move'>) {
  const { to = move.to } = step.state.move ?? {};
  const message = `The session is on its way to ${to}. Wait for that, or call it off with \`acphub move SESSION --cancel\`.`;
  if (!step.state.move) step.record({ type: 'move_changed', move });
  step.settle({ ticket, error: to === move.to ? undefined : { code: ErrorCode.conflict, message } });
}

export function callOffMove(step: SessionStep, { ticket, moveId, reason, by }: On<'call_off_move'>) {
  const { move } = step.state;
  if (move?.id === moveId) {
    step.record({ type: 'move_changed' });
    step.record(
      reason
        ? remark('warning', `The session could not move to ${move.to}, and stays where it was`, reason)
        : remark('info', `${by.name} called off the move to ${move.to}`),
    );
  }
  const message = 'It is too late: the move has ended.';
  step.settle({ ticket, error: move?.id === moveId || reason ? undefined : { code: ErrorCode.conflict, message } });
}

function optionProblem({ options }: SessionState, { optionId, value }: CommandOf<'configure'>): Failure | undefined {
  const problem = (message: string) => ({ code: ErrorCode.invalidParams, message });
  const option = options.find(({ id }) => id === optionId);
  if (!option)
    return problem(
      `This session has no option "${optionId}". It has: ${options.map(({ id }) => id).join(', ') || 'none'}.`,
    );
  if (accepts(option, value)) return undefined;
  const choices = option.type === 'select' ? choicesOf(option).map((choice) => choice.value) : [true, false];
  return problem(`${JSON.stringify(value)} is not a value of "${optionId}". Choose from: ${choices.join(', ')}.`);
}

export function configureAgent(step: SessionStep, command: On<'configure'>) {
  const { ticket, optionId, value } = command;
  const error = optionProblem(step.state, command);
  if (error) return step.settle({ ticket, error });
  step.await(ticket);
  step.tell({ type: 'configure', ticket, optionId, value });
}

/** With no agent to tell, the value is recorded and restored with the others when one is ready. */
export function configureLater(step: SessionStep, command: On<'configure'>) {
  const error = optionProblem(step.state, command);
  if (!error) step.setOptions(withValue(step.state.options, command.optionId, command.value));
  step.settle({ ticket: command.ticket, error });
}
