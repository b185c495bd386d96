import { type Prompt, type SessionEvent, type SessionState, textOf } from '@acphub/client';
import { answerLine } from './asks.ts';
import { oneLine, painter, plain, print } from './output.ts';
import { TurnPrinter } from './turn-printer.ts';

const paint = painter(process.stdout);

export const promptText = ({ content }: Prompt): string =>
  plain(
    [textOf(content), ...content.flatMap(({ type }) => (type === 'text' ? [] : `(${type.replace('_', ' ')})`))].join(
      '\n',
    ),
  ).trim();

/** A whole conversation on stdout: each turn as `run` shows it, with who prompted and who answered. */
export class LogPrinter extends TurnPrinter {
  #before?: SessionState;

  constructor() {
    super((text) => process.stdout.write(text), false, process.stdout);
  }

  override show(event: SessionEvent, state: SessionState): void {
    const ask = event.type === 'ask_closed' && this.#before?.asks.find(({ id }) => id === event.askId);
    this.#before = state;
    if ((event.type === 'turn_started' || event.type === 'prompt_steered') && event.prompt) {
      this.finish();
      print(
        `${state.lastTurn ? '\n' : ''}${paint('bold', `${oneLine(event.prompt.author.name)}> ${promptText(event.prompt)}`)}`,
      );
    } else if (event.type === 'turn_started') {
      this.finish();
      print(`\n${paint('bold', 'The agent goes on by itself')}`);
    } else if (event.type === 'turn_ended') {
      this.finish();
      const { stopReason, error } = event.outcome;
      if (stopReason !== 'end_turn') print(paint('red', `[${stopReason}] ${plain(error?.message ?? '')}`.trimEnd()));
    } else if (event.type === 'ask_closed' && ask) print(paint('yellow', answerLine(ask, event)));
    else super.show(event, state);
  }
}
