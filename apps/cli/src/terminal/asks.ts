import { createInterface } from 'node:readline/promises';
import {
  type Answer,
  type Ask,
  type Author,
  answerText,
  askTitle,
  type Field,
  type FormValues,
  fieldsOf,
  isRecord,
} from '@acphub/client';
import { oneLine, visible, warn } from './output.ts';

const marked = (mark: string, text: string | null | undefined) =>
  text
    ? text
        .replace(/\n$/, '')
        .split('\n')
        .map((line) => `${mark} ${line}`)
    : [];

/** All of what is being asked: the whole command, and the whole diff. */
export function describeAsk(ask: Ask): string[] {
  const lines = askTitle(ask).split('\n');
  if (ask.kind === 'permission') {
    const { content, rawInput } = ask.toolCall;
    for (const item of content ?? []) {
      if (item.type === 'diff') lines.push(...marked('-', item.oldText), ...marked('+', item.newText));
      else if (item.type === 'content' && item.content.type === 'text') lines.push(...item.content.text.split('\n'));
    }
    const command = isRecord(rawInput) && typeof rawInput.command === 'string' ? rawInput.command : undefined;
    if (command && !command.includes(askTitle(ask))) lines.push(...marked('$', command));
    else if (!command && !content?.length && !ask.planId && isRecord(rawInput)) lines.push(JSON.stringify(rawInput));
  }
  return lines.map(visible);
}

export const answerLine = (ask: Ask, { answer, by }: { answer?: Answer; by?: Author }): string =>
  oneLine(`${by?.name ?? 'Withdrawn'}${by ? `: ${answerText(ask, answer)}` : ''} · ${askTitle(ask)}`);

/** What a person typed for a field: the numbers of choices, or text. Undefined if it is neither. */
export function parseValue({ type, choices }: Field, typed: string): FormValues[string] | undefined {
  if (choices) {
    const pick = (word: string) => choices.find((choice) => choice.const === word) ?? choices[Number(word) - 1];
    const picked = (type === 'array' ? typed.split(',') : [typed]).map((word) => pick(word.trim())?.const);
    if (!picked.every((value) => value !== undefined)) return undefined;
    return type === 'array' ? picked : picked[0];
  }
  if (type === 'boolean')
    return /^(y|yes|true)$/i.test(typed) ? true : /^(n|no|false)$/i.test(typed) ? false : undefined;
  if (type === 'number' || type === 'integer') return Number.isFinite(Number(typed)) ? Number(typed) : undefined;
  return typed;
}

/** Asks at the terminal. Aborting the signal, as when someone else answers first, rejects. */
export async function askPerson(ask: Ask, signal: AbortSignal): Promise<Answer> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  terminal.on('SIGINT', () => process.emit('SIGINT'));
  const read = async (prompt: string) => (await terminal.question(prompt, { signal })).trim();
  const list = (names: string[]) => warn(names.map((name, index) => `  ${index + 1}. ${visible(name)}`).join('\n'));
  try {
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
        typed = await read(`${visible(field.title)}${field.required ? '' : ' (Enter skips)'}: `);
        const value = typed ? parseValue(field, typed) : undefined;
        if (value !== undefined) content[field.name] = value;
      }
    }
    return Object.keys(content).length > 0 ? { action: 'accept', content } : { action: 'decline' };
  } finally {
    terminal.close();
  }
}
