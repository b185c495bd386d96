import type { acp, Outcome, SendOptions, Session } from '@acphub/client';
import type { CommonOptions } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { type AskPolicy, handleAsks } from './ask-policy.ts';
import { printJson, warn } from './output.ts';
import { TurnPrinter } from './turn-printer.ts';

export interface TurnOptions extends CommonOptions, SendOptions {
  onAsk?: AskPolicy;
}

function assertEndedNormally({ stopReason, error }: Outcome) {
  if (error) throw new CliError(stopReason === 'interrupted' ? ExitCode.unavailable : ExitCode.failed, error.message);
  if (stopReason === 'cancelled') throw new CliError(ExitCode.cancelled, 'The turn was cancelled.');
  if (stopReason !== 'end_turn')
    throw new CliError(ExitCode.failed, `The agent stopped early (${stopReason}). Send a prompt to go on.`);
}

/** Sends a prompt and shows its turn. The first Ctrl-C cancels the turn, and the second leaves it. */
export async function runTurn(session: Session, prompt: acp.ContentBlock[], options: TurnOptions): Promise<void> {
  let reply = '';
  let ours = false;
  const printer = options.json
    ? new TurnPrinter((text) => (reply += text), false)
    : new TurnPrinter((text) => process.stdout.write(text), process.stdout.isTTY);
  session.onEvent((event, state) => {
    ours = state.turn?.prompts.some(({ author }) => session.isOwn(author)) ?? false;
    if (ours) printer.show(event, state);
  });
  const stopAnswering = handleAsks(session, options.onAsk, () => ours);

  let interrupted = false;
  process.on('SIGINT', () => {
    if (interrupted) process.exit(ExitCode.cancelled);
    interrupted = true;
    warn('\nCancelling. Press Ctrl-C again to leave without waiting.');
    session.cancel().catch(() => {});
  });

  const outcome = await session.prompt(prompt, { steer: options.steer, key: options.key }).finally(() => {
    stopAnswering();
    printer.finish();
  });
  if (options.json)
    printJson({
      sessionId: session.id,
      ...outcome,
      reply: reply.trimEnd(),
      checklist: session.view.get().state.checklist,
    });
  assertEndedNormally(outcome);
}
