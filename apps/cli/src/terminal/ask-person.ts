import { on } from 'node:events';
import { openSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { ReadStream } from 'node:tty';
import { type Answer, type Ask, type FormValues, fieldsOf } from '@acphub/client';
import { describeAsk, parseValue } from './asks.ts';
import { visible, warn } from './output.ts';

type Read = (prompt: string, secret?: boolean) => Promise<string>;

const list = (names: string[]) => warn(names.map((name, index) => `  ${index + 1}. ${visible(name)}`).join('\n'));

async function converse(ask: Ask, read: Read): Promise<Answer> {
  warn(`\n${describeAsk(ask).join('\n')}`);
  if (ask.kind === 'permission') {
    list(ask.options.map(({ name }) => name));
    for (;;) {
      const option = ask.options[Number(await read(`Choose 1 to ${ask.options.length}: `)) - 1];
      if (option) return { action: 'select', optionId: option.optionId };
    }
  }
  const content: FormValues = {};
  for (const field of fieldsOf(ask)) {
    if (field.description && field.description !== ask.message) warn(visible(field.description));
    if (field.choices) list(field.choices.map(({ title }) => title));
    for (let typed: string | undefined; !(field.name in content) && (typed !== '' || field.required); ) {
      typed = await read(`${visible(field.title)}${field.required ? '' : ' (Enter skips)'}: `, field.secret);
      const value = typed ? parseValue(field, typed) : undefined;
      if (value !== undefined) content[field.name] = value;
    }
  }
  return Object.keys(content).length > 0 ? { action: 'accept', content } : { action: 'decline' };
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
  const read: Read = async (prompt, secret = false) => {
    terminal.setPrompt(prompt);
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
