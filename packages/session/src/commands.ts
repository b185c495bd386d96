// What people's commands do to a session, wherever that does not depend on the state of its agent.
import {
  type Ask,
  accepts,
  answerProblem,
  type CommandOf,
  choicesOf,
  ErrorCode,
  type Failure,
  headline,
  openCall,
  type Prompt,
  promptNotQueued,
  type SessionState,
  updateEvent,
  withoutSecrets,
  withValue,
} from '@acphub/protocol';
import type { Ledger } from './ledger.ts';
import { queueRefusal } from './limits.ts';

const MAX_TITLE = 200;

export type Ticketed<Command> = Command & { ticket: string };

const promptOf = ({ promptId: id, content, by: author }: CommandOf<'prompt'>): Prompt => ({
  id,
  content,
  author,
  at: Date.now(),
});

export function acceptPrompt(ledger: Ledger, command: Ticketed<CommandOf<'prompt'>>) {
  const { ticket } = command;
  const { turn, queue } = ledger.state;
  const error = queueRefusal(ledger.state, command.content);
  if (error) return ledger.settle({ ticket, error });
  const waits = turn !== undefined || queue.length > 0;
  if (waits) ledger.record({ type: 'prompt_queued', prompt: promptOf(command) });
  else ledger.startTurn(promptOf(command));
  ledger.settle({ ticket, receipt: { disposition: waits ? 'queued' : 'started' } });
}

export function steer(ledger: Ledger, command: Ticketed<CommandOf<'prompt'>>) {
  ledger.record({ type: 'prompt_steered', prompt: promptOf(command) });
  ledger.tell({ type: 'prompt', content: command.content });
  ledger.settle({ ticket: command.ticket, receipt: { disposition: 'steered' } });
}

export function changeQueue(
  ledger: Ledger,
  command: Ticketed<CommandOf<'edit_prompt' | 'move_prompt' | 'withdraw_prompt'>>,
) {
  const { ticket, promptId, by } = command;
  if (!ledger.state.queue.some(({ id }) => id === promptId)) return ledger.settle({ ticket, error: promptNotQueued() });
  const error = command.type === 'edit_prompt' ? queueRefusal(ledger.state, command.content, promptId) : undefined;
  if (error) return ledger.settle({ ticket, error });
  if (command.type === 'edit_prompt') ledger.record({ type: 'prompt_edited', promptId, content: command.content, by });
  else if (command.type === 'move_prompt') ledger.record({ type: 'prompt_moved', promptId, index: command.index, by });
  else ledger.record({ type: 'prompt_withdrawn', promptId, by });
  ledger.settle({ ticket });
}

/** Someone who cancels their own queued prompt does not mean to stop another's turn. */
export function cancelStopsWork({ turn, queue }: SessionState, { by }: CommandOf<'cancel'>): boolean {
  const theirs = ({ author }: Pick<Prompt, 'author'>) => author.client === by.client;
  return (turn?.prompts.some(theirs) ?? false) || !queue.some(theirs);
}

export function withdrawOwnPrompts(ledger: Ledger, { ticket, by }: Ticketed<CommandOf<'cancel'>>) {
  for (const { id, author } of ledger.state.queue) {
    if (author.client === by.client) ledger.record({ type: 'prompt_withdrawn', promptId: id, by });
  }
  ledger.settle({ ticket });
}

export function answerAsk(ledger: Ledger, command: Ticketed<CommandOf<'answer'>>) {
  const { ticket, askId, answer } = command;
  const ask = ledger.state.asks.find(({ id }) => id === askId);
  if (!ask) {
    const message = 'That request is no longer open: someone else answered it, or the agent withdrew it.';
    return ledger.settle({ ticket, error: { code: ErrorCode.conflict, message } });
  }
  const problem = answerProblem(ask, answer);
  if (problem) return ledger.settle({ ticket, error: { code: ErrorCode.invalidParams, message: problem } });

  closeAsk(ledger, command);
  ledger.tell({ type: 'answer', askId, answer });
}

/** Records a valid answer. */
export function closeAsk(ledger: Ledger, { ticket, askId, answer, by }: Ticketed<CommandOf<'answer'>>) {
  const ask = ledger.state.asks.find(({ id }) => id === askId) as Ask;
  ledger.record({ type: 'ask_closed', askId, answer: withoutSecrets(ask, answer), by });
  ledger.settle({ ticket });

  // Many agents never report on a call that was refused, or that existed only to be asked about.
  if (ask.kind !== 'permission' || answer.action !== 'select') return;
  const { toolCallId, kind } = ask.toolCall;
  if (openCall(ledger.state, toolCallId, ask.sub)?.status !== 'pending') return;
  const rejected = ask.options.some(
    (option) => option.optionId === answer.optionId && option.kind.startsWith('reject'),
  );
  if (!rejected && kind !== 'switch_mode' && toolCallId !== askId) return;
  ledger.record(
    updateEvent({ sessionUpdate: 'tool_call_update', toolCallId, status: rejected ? 'failed' : 'completed' }, ask.sub),
  );
}

export function rename(ledger: Ledger, { ticket, title, by }: Ticketed<CommandOf<'rename'>>) {
  ledger.record({ type: 'titled', title: headline(title, MAX_TITLE), by });
  ledger.settle({ ticket });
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

export function configureAgent(ledger: Ledger, command: Ticketed<CommandOf<'configure'>>) {
  const { ticket, optionId, value } = command;
  const error = optionProblem(ledger.state, command);
  if (error) return ledger.settle({ ticket, error });
  ledger.await(ticket);
  ledger.tell({ type: 'configure', ticket, optionId, value });
}

/** With no agent to tell, the value is recorded and restored with the others when one is ready. */
export function configureLater(ledger: Ledger, command: Ticketed<CommandOf<'configure'>>) {
  const error = optionProblem(ledger.state, command);
  if (!error) ledger.setOptions(withValue(ledger.state.options, command.optionId, command.value));
  ledger.settle({ ticket: command.ticket, error });
}
