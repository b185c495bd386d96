import { on } from 'node:events';
import { openSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { setImmediate as nextTick, setTimeout as sleep } from 'node:timers/promises';
import { ReadStream } from 'node:tty';
import type { Answer, Ask } from '@acphub/client';
import { applyLine, choiceLines, type Progress, wantsSecret, whyNoAnswer } from './answering.ts';
import { describeAsk } from './asks.ts';
import { warn } from './output.ts';

const TYPED_EARLIER_MS = 50;

type Read = (secret: boolean) => Promise<string>;

async function converse(ask: Ask, read: Read): Promise<Answer> {
  warn(`\n${describeAsk(ask).join('\n')}`);
  for (let progress: Progress | undefined; ; ) {
    for (const line of choiceLines(ask, progress)) warn(`  ${line}`);
    const { answer, progress: next } = applyLine(ask, await read(wantsSecret(ask, progress)), progress);
    if (answer) return answer;
    if (next) progress = next;
    else warn(whyNoAnswer(ask, progress));
  }
}

/** Undefined if the input ends first. Aborting the signal, as when someone else answers first, rejects. */
export async function askPerson(ask: Ask, signal: AbortSignal): Promise<Answer | undefined> {
  // Stdin may have carried the prompt.
  const keyboard = process.stderr.isTTY && !process.stdin.isTTY ? new ReadStream(openSync('/dev/tty', 'r')) : undefined;
  const input = keyboard ?? process.stdin;
  if (input.readableEnded) return undefined;

  let muted = true;
  const output = new Writable({
    write(text, _encoding, done) {
      if (!muted) process.stderr.write(text);
      done();
    },
  });
  const terminal = createInterface({ input, output, terminal: input.isTTY });
  terminal.on('SIGINT', () => process.emit('SIGINT'));
  const closed = new Promise<undefined>((resolve) => terminal.once('close', () => setImmediate(resolve, undefined)));
  const converseHere = async () => {
    // What was typed while the agent worked is no answer to a request that had not been shown.
    if (input.isTTY) {
      await sleep(TYPED_EARLIER_MS, undefined, { signal });
      await nextTick();
      terminal.write(null, { ctrl: true, name: 'u' });
    }
    // `question` would drop a line that was typed ahead of the next field.
    const lines = on(terminal, 'line', { signal });
    return converse(ask, async (secret) => {
      muted = false;
      terminal.prompt(true);
      muted = secret;
      const [line]: [string] = (await lines.next()).value;
      if (secret) warn('');
      return line.trim();
    }).finally(() => lines.return?.());
  };
  try {
    return await Promise.race([converseHere(), closed]);
  } finally {
    terminal.close();
    keyboard?.destroy();
  }
}
