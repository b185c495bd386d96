// Source code and diffs, in colour.
import { basename, extname } from 'node:path';
import type { RootContent } from 'hast';
import { common, createLowlight } from 'lowlight';
import { HAS_COLOUR, paint, prefixed, type Style, wrapped } from './text.ts';

const MAX_HIGHLIGHTED = 20_000;
const TOKENS: [Style, string][] = [
  ['magenta', 'keyword selector-tag meta'],
  ['green', 'string regexp addition'],
  ['yellow', 'number literal symbol'],
  ['blue', 'title section name'],
  ['cyan', 'type built_in attr attribute'],
  ['red', 'deletion'],
  ['dim', 'comment'],
];
const STYLES = new Map(TOKENS.flatMap(([style, names]) => names.split(' ').map((name) => [`hljs-${name}`, style])));

let lowlight: ReturnType<typeof createLowlight> | undefined;

function painted(node: RootContent, outer?: Style): string {
  if (node.type === 'text') return outer ? node.value.replace(/.+/g, (line) => paint(outer, line)) : node.value;
  if (node.type !== 'element') return '';
  const style = STYLES.get(String(node.properties.className).split(',')[0] as string) ?? outer;
  return node.children.map((child) => painted(child, style)).join('');
}

/** `language` may also be a file's extension. */
export function highlighted(code: string, language: string): string {
  if (!HAS_COLOUR || !language || code.length > MAX_HIGHLIGHTED) return code;
  lowlight ??= createLowlight(common);
  if (!lowlight.registered(language)) return code;
  const { children } = lowlight.highlight(language, code);
  return children.map((node) => painted(node)).join('');
}

export interface DiffLine {
  /** It starts with `+`, `-` or a space, and has no control character. */
  text: string;
  number?: string;
}

/** What was added has the colours of its language, so that it stands out from the red of what went and the dim rest. */
export function diffLines(lines: DiffLine[], path: string, width: number): string[] {
  const kept = lines.map(({ text }) => (text.startsWith('-') ? '' : text.slice(1))).join('\n');
  const coloured = highlighted(kept, extname(path).slice(1) || basename(path)).split('\n');
  return lines.flatMap(({ text, number = '' }, index) => {
    const sign = text.slice(0, 1);
    const style = sign === '+' ? 'green' : sign === '-' ? 'red' : 'dim';
    const room = width - number.length - 1;
    const body = sign === '+' ? wrapped(coloured[index] ?? '', room) : wrapped(text.slice(1), room, style);
    return prefixed(body, paint(style, number + sign), paint(style, ' '.repeat(number.length) + sign));
  });
}
