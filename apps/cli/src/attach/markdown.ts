// Markdown as lines for a terminal. Without colour, its own marks stay where they say something.
import { Recent } from '@acphub/client';
import type { List, Nodes, PhrasingContent, RootContent, Table } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { gfmFromMarkdown } from 'mdast-util-gfm';
import { gfm } from 'micromark-extension-gfm';
import { plain } from '../terminal/output.ts';
import { widthOf } from '../terminal/width.ts';
import { highlighted } from './code.ts';
import { HAS_COLOUR, padded, paint, prefixed, type Style, wrapped } from './text.ts';

/** A block that is nested so deep that it has fewer columns than this is shown as it was written. */
const MIN_WIDTH = 12;
const MIN_COLUMN = 4;
const SYNTAX = { extensions: [gfm()], mdastExtensions: [gfmFromMarkdown()] };

const styled = (style: Style, text: string, mark = '') =>
  HAS_COLOUR ? text.replace(/.+/g, (line) => paint(style, line)) : mark + text + mark;

const spaced = (blocks: string[][], apart = true) =>
  blocks.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 && apart ? ['', ...lines] : lines));

class Layout {
  readonly #source: string;
  readonly #urls = new Map<string, string>();

  constructor(source: string) {
    this.#source = source;
  }

  lines(width: number): string[] {
    const { children } = fromMarkdown(this.#source, SYNTAX);
    for (const node of children) if (node.type === 'definition') this.#urls.set(node.identifier, node.url);
    return this.#blocks(children, width);
  }

  #written = ({ position }: Nodes) => this.#source.slice(position?.start.offset, position?.end.offset);

  #inline = (nodes: PhrasingContent[]): string => nodes.map((node) => this.#phrase(node)).join('');

  #phrase(node: PhrasingContent): string {
    switch (node.type) {
      case 'text':
        // An entity can stand for any character.
        return plain(node.value);
      case 'strong':
        return styled('bold', this.#inline(node.children));
      case 'emphasis':
        return styled('italic', this.#inline(node.children));
      case 'delete':
        return styled('strikethrough', this.#inline(node.children), '~~');
      case 'inlineCode':
        return styled('cyan', node.value, '`');
      case 'break':
        return '\n';
      case 'link':
      case 'linkReference': {
        const [text, url] = [this.#inline(node.children), 'url' in node ? node.url : this.#urls.get(node.identifier)];
        const isBare = !url || url.replace(/^(http:\/\/|mailto:)/, '') === text || url === text;
        return styled('underline', text) + (isBare ? '' : styled('dim', ` (${plain(url)})`));
      }
      default:
        return this.#written(node);
    }
  }

  #blocks(nodes: RootContent[], width: number, apart = true): string[] {
    return spaced(
      nodes.map((node) => (width < MIN_WIDTH ? wrapped(this.#written(node), width) : this.#block(node, width))),
      apart,
    );
  }

  #block(node: RootContent, width: number): string[] {
    const prose = (text: string, style?: Style) => wrapped(text, width, style, true);
    switch (node.type) {
      case 'paragraph':
        return prose(this.#inline(node.children));
      case 'heading':
        return prose(`${HAS_COLOUR ? '' : `${'#'.repeat(node.depth)} `}${this.#inline(node.children)}`, [
          'bold',
          'magenta',
        ]);
      case 'code':
        return prefixed(wrapped(highlighted(node.value, node.lang ?? ''), width - 2), '  ');
      case 'blockquote':
        return this.#blocks(node.children, width - 2).map((line) => `${paint('dim', '│')} ${line}`);
      case 'list':
        return this.#list(node, width);
      case 'table':
        return this.#table(node, width);
      case 'thematicBreak':
        return [paint('dim', '─'.repeat(Math.min(width, 20)))];
      case 'definition':
        return [];
      default:
        return wrapped(this.#written(node), width);
    }
  }

  #list({ ordered, start, spread, children }: List, width: number): string[] {
    const items = children.map(({ checked, children: blocks, spread: isLoose }, index) => {
      const box = typeof checked === 'boolean' ? `[${checked ? 'x' : ' '}] ` : '';
      const marker = `${ordered ? `${(start ?? 1) + index}.` : '•'} ${box}`;
      const lines = this.#blocks(blocks, width - marker.length, isLoose === true);
      return prefixed(lines.length > 0 ? lines : [''], marker);
    });
    return spaced(items, spread === true);
  }

  #table({ children, align }: Table, width: number): string[] {
    const [head = [], ...body] = children.map((row) => row.children.map((cell) => this.#inline(cell.children)));
    const room = width - 3 * (head.length - 1);
    if (room < MIN_COLUMN * head.length)
      return spaced(body.map((row) => row.flatMap((cell, at) => wrapped(`${head[at] ?? ''}: ${cell}`, width))));
    const rows = [head.map((cell) => styled('bold', cell)), ...body];
    const widths = head.map((_, at) => Math.max(1, ...rows.map((row) => Math.min(room, widthOf(row[at] ?? '')))));
    for (let excess = widths.reduce((sum, each) => sum + each, 0) - room; excess > 0; excess--) {
      const widest = Math.max(...widths);
      widths[widths.indexOf(widest)] = widest - 1;
    }
    const fitted = (text: string, at: number, size: number) =>
      align?.[at] === 'right' ? ' '.repeat(Math.max(0, size - widthOf(text))) + text : padded(text, size);
    const [top = [], ...rest] = rows.map((row) => {
      const cells = widths.map((size, at) => wrapped(row[at] ?? '', size, undefined, true));
      return Array.from({ length: Math.max(...cells.map(({ length }) => length)) }, (_, line) =>
        widths.map((size, at) => fitted(cells[at]?.[line] ?? '', at, size)).join(paint('dim', ' │ ')),
      );
    });
    return [...top, paint('dim', widths.map((size) => '─'.repeat(size)).join('─┼─')), ...rest.flat()];
  }
}

/** A message that streams is cut anew for each frame, and all its pieces but the last come out the same. */
const recent = new Recent<string[]>(64);

/** `piece` is one of those that `piecesOf` cuts a message into. */
export function markdownLines(piece: string, width: number): string[] {
  const key = `${width} ${piece}`;
  return recent.get(key) ?? recent.set(key, new Layout(plain(piece)).lines(width));
}
