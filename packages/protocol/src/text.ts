import type { ContentBlock } from '@agentclientprotocol/sdk/unstable';

export const textBlock = (text: string) => ({ type: 'text' as const, text });

export const textOf = (blocks: ContentBlock[]): string =>
  blocks.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n');

/** Moves a cut off the middle of a surrogate pair: strict JSON parsers refuse half of one. */
export const safeCut = (text: string, at: number): number => ((text.charCodeAt(at) & 0xfc00) === 0xdc00 ? at + 1 : at);

/** The first line of a text, cut to fit a title. */
export function headline(text: string, limit = 80): string {
  const line =
    text
      .trimStart()
      .slice(0, limit + 2)
      .split(/[\r\n]/, 1)[0]
      ?.trimEnd() ?? '';
  return line.length > limit ? `${line.slice(0, safeCut(line, limit - 1))}…` : line;
}

/** Text as one line of Markdown that shows just that text. */
export const escapeMarkdown = (text: string): string => text.replace(/\s+/g, ' ').replace(/[\\`*_[\]<>#]/g, '\\$&');

/** A Markdown code block that no text inside it can close. */
export function fenced(text: string, language = ''): string {
  let fence = '```';
  for (const [run] of text.matchAll(/`{3,}/g)) if (run.length >= fence.length) fence = `${run}\``;
  return `${fence}${language}\n${text}${text.endsWith('\n') ? '' : '\n'}${fence}`;
}

export const counted = (count: number, noun: string, plural = `${noun}s`): string =>
  `${count.toLocaleString('en')} ${count === 1 ? noun : plural}`;

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** The first few, for a sentence. */
export const listed = (names: string[], most = 10): string =>
  names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
