import { once } from 'node:events';
import { stripVTControlCharacters, styleText } from 'node:util';

type Style = Parameters<typeof styleText>[0];

/** Control characters, and the overrides that make text read in another order than it runs. */
const UNSAFE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text from agents and people, with nothing left in it that a terminal would obey. */
export const plain = (text: string): string => stripVTControlCharacters(text).replace(UNSAFE, '');

export const oneLine = (text: string): string => plain(text).replace(/\s+/g, ' ').trim();

const escapeCode = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** For what a person is about to approve: nothing is hidden, and nothing is obeyed. */
export const visible = (text: string): string => text.replace(UNSAFE, escapeCode);

export function painter(stream: NodeJS.WriteStream): (style: Style, text: string) => string {
  const colours = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return (style, text) => (colours ? styleText(style, text, { validateStream: false }) : text);
}

export const print = (line: string) => void process.stdout.write(`${line}\n`);

export const warn = (line: string) => void process.stderr.write(`${line}\n`);

export const toJson = (value: unknown): string => visible(JSON.stringify(value));

export const printJson = (value: unknown) => print(toJson(value));

/** A command's result: JSON on stdout for a script, or a sentence on stderr for a person. */
export const report = ({ json }: { json?: boolean }, result: unknown, sentence: string) =>
  json ? printJson(result) : warn(sentence);

export async function drained(): Promise<void> {
  if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
}

/** The last error in what another acphub process wrote to stderr. */
export const lastError = (stderr: string): string =>
  stderr
    .trim()
    .split(/^acphub: /m)
    .at(-1) ?? '';
