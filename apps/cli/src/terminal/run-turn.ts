import { type acp, ErrorCode, type Outcome, type SendOptions, type Session, type SessionState } from '@acphub/client';
import type { CommonOptions } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { type AskPolicy, handleAsks } from './ask-policy.ts';
import { printJson, warn } from './output.ts';
import { TurnPrinter } from './turn-printer.ts';

export interface TurnOptions extends CommonOptions, SendOptions {
  onAsk?: AskPolicy;
}

export function assertNoFailure({ stopReason, error }: Outcome) {
  const codes = { failed: ExitCode.failed, interrupted: ExitCode.unavailable, held: ExitCode.held };
  if (error)
    throw new CliError(
      codes[error.code === ErrorCode.held ? 'held' : (stopReason as keyof typeof codes)],
      error.message,
    );
}

function assertEndedNormally(outcome: Outcome) {
  assertNoFailure(outcome);
  const { stopReason } = outcome;
  if (stopReason === 'cancelled') throw new CliError(ExitCode.cancelled, 'The turn was cancelled.');
  if (stopReason !== 'end_turn')
    throw new CliError(ExitCode.failed, `The agent stopped early (${stopReason}). Send a prompt to go on.`);
}

/** Sends a prompt and shows its turn. The first Ctrl-C cancels the turn, and the second leaves it. */
export async function runTurn(session: Session, prompt: acp.ContentBlock[], options: TurnOptions): Promise<void> {
  let reply = '';
  let turnId: string | undefined;
  let keyedId: string | undefined;
  const isOurs = ({ turn }: SessionState) =>
    turn?.prompts.some(({ id, author }) => id === keyedId || session.isOwn(author)) ?? false;
  const printer = options.json
    ? new TurnPrinter((text) => (reply += text), false)
    : new TurnPrinter((text) => process.stdout.write(text), process.stdout.isTTY);
  session.onEvent((event, state) => {
    if (isOurs(state)) turnId = state.turn?.id;
    const shown =
      event.type === 'turn_changed'
        ? event.turnId === turnId
        : isOurs(state) || (event.type === 'remark' && !state.turn);
    if (shown) printer.show(event, state);
  });

  let interrupted = false;
  process.on('SIGINT', () => {
    if (interrupted) process.exit(ExitCode.cancelled);
    interrupted = true;
    warn('\nCancelling. Press Ctrl-C again to leave without waiting.');
    session.cancel().catch(() => {});
  });

  // An earlier command may have sent this key, and then its turn is ours too.
  if (options.key) {
    const { promptId, disposition } = await session.send(prompt, options);
    keyedId = promptId;
    const running = session.view.get().state.turn?.prompts.find(({ id }) => id === promptId);
    if (disposition === 'ended' || (running && !session.isOwn(running.author)))
      warn('A prompt with this key was sent before. `acphub log` has all of its turn.');
  }
  const stopAnswering = handleAsks(session, options.onAsk, () => isOurs(session.view.get().state));
  const outcome = await session.prompt(prompt, { steer: options.steer, key: options.key }).finally(() => {
    stopAnswering();
    printer.finish();
  });
  // The count of changed files comes a moment after the turn's end, and is still to be printed.
  const isCounted = ({ work }: SessionState) =>
    !turnId || work?.turn?.id !== turnId || work.turn.lingering !== undefined;
  if (!options.json) await session.view.until(({ state, ended }) => ended || isCounted(state));
  if (options.json)
    printJson({
      sessionId: session.id,
      ...outcome,
      reply: reply.trimEnd(),
      checklist: session.view.get().state.checklist,
    });
  assertEndedNormally(outcome);
}
