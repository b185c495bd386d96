import { on } from 'node:events';
import { openSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { ReadStream } from 'node:tty';
import type { Answer, Ask } from '@acphub/client';
import { applyLine, choiceLines, type Progress, wantsSecret } from './answering.ts';
import { describeAsk } from './asks.ts';
import { warn } from './output.ts';

type Read = (secret: boolean) => Promise<string>;

async function converse(ask: Ask, read: Read): Promise<Answer> {
  warn(`\n${describeAsk(ask).join('\n')}`);
  for (let progress: Progress | undefined; ; ) {
    for (const line of choiceLines(ask, progress)) warn(`  ${line}`);
    const { answer, progress: next } = applyLine(ask, await read(wantsSecret(ask, progress)), progress);
    if (answer) return answer;
    if (next) progress = next;
    else warn('That is none of the choices.');
  }
}

/** Undefined if the input ends first. Aborting the signal, as when someone else answers first, rejects. */
export async function askPerson(ask: Ask, signal: AbortSignal): Promise<Answer | undefined> {
  // Stdin may have carried the prompt.
  const keyboard = process.stderr.isTTY && !process.stdin.isTTY ? new ReadStream(openSync('/dev/tty', 'r')) : undefined;
  const input = keyboard ?? process.stdin;
  if (input.readableEnded) return undefined;

  let muted = false;
  const output = new Writable({
    write(text, _encoding, done) {
      if (!muted) process.stderr.write(text);
      done();
    },
  });
  const terminal = createInterface({ input, output, terminal: input.isTTY });
  terminal.on('SIGINT', () => process.emit('SIGINT'));
  const closed = new Promise<undefined>((resolve) => terminal.once('close', () => setImmediate(resolve, undefined)));
  // `question` would drop a line that was typed ahead.
  const lines = on(terminal, 'line', { signal });
  const read: Read = async (secret) => {
    terminal.prompt(true);
    muted = secret;
    const [line]: [string] = (await lines.next()).value;
    muted = false;
    if (secret) warn('');
    return line.trim();
  };
  try {
    return await Promise.race([converse(ask, read), closed]);
  } finally {
    lines.return?.();
    terminal.close();
    keyboard?.destroy();
  }
}
