import { withReferences } from './markdown-references.ts';

/** A piece ends at the first paragraph break after this many characters. */
const USUAL = 1500;
/**
 * Failing that, it ends at any line's end after this many, or twice as many if the next line is indented. A line that
 * is this long by itself is cut too.
 */
const LONGEST = 4000;

const FENCE = /^\s*(`{3,}|~{3,})(.*)/;
const ITEM = /^(\d{1,9})([.)])[ \t]/;
const OTHER_BLOCK = /^([-*+] |#{1,6} |>|`{3}|~{3})/;
const TABLE_HEAD = /^\|.*\n\|[ :|-]+\n/gm;

function* linesOf(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    const window = text.slice(start, start + LONGEST);
    const space = window.length === LONGEST ? window.lastIndexOf(' ') + 1 : 0;
    const length = window.indexOf('\n') + 1 || space || window.length;
    yield window.slice(0, length);
    start += length;
  }
}

/** Writes each item of a list with the number that it shows, since any of them may come to begin a piece. */
function numberer() {
  let list: { next: number; mark: string; indent: string } | undefined;
  let afterBlank = false;
  return (line: string, inFence: boolean): string => {
    const [, written, mark = ''] = (!inFence && ITEM.exec(line)) || [];
    if (!written && /^\S/.test(line) && (afterBlank || OTHER_BLOCK.test(line))) list = undefined;
    afterBlank = line.trim() === '';
    if (!written) return list && /^[ \t]/.test(line) ? list.indent + line : line;
    const number = list?.mark === mark ? list.next : Number(written);
    const shown = String(number).padStart(written.length, '0');
    // What belongs to an item is indented as far as its number reaches.
    list = { next: number + 1, mark, indent: ' '.repeat(shown.length - written.length) };
    return shown + line.slice(written.length);
  };
}

/**
 * Cuts Markdown into pieces that render alone. More text never moves an earlier cut, so a message that streams costs
 * only its last piece, and a long one only the pieces on screen.
 */
export function piecesOf(markdown: string): string[] {
  if (markdown.length <= USUAL) return [markdown];
  const pieces: string[] = [];
  let piece = '';
  let fence: { mark: string; opening: string } | undefined;
  const numbered = numberer();
  for (const written of linesOf(markdown)) {
    const line = numbered(written, fence !== undefined);
    const [, mark, rest = ''] = FENCE.exec(line) ?? [];
    const closes = fence && mark?.startsWith(fence.mark) && rest.trim() === '';
    const atBreak = !fence && piece.length > USUAL && piece.endsWith('\n\n') && /^\S/.test(line);
    const cutInLine = piece !== '' && !piece.endsWith('\n');
    if (atBreak || cutInLine || (piece.length > LONGEST * (!fence && /^\s/.test(line) ? 2 : 1) && !closes)) {
      pieces.push(fence ? `${piece}${cutInLine ? '\n' : ''}${fence.mark}` : piece);
      const inTable = !atBreak && line.startsWith('|') && piece.endsWith('|\n');
      piece = fence?.opening ?? (inTable ? (piece.match(TABLE_HEAD)?.at(-1) ?? '') : '');
    }
    piece += line;
    if (closes) fence = undefined;
    else if (mark && !fence && !rest.includes('`')) fence = { mark, opening: line };
  }
  return pieces.length === 0 ? [markdown] : withReferences([...pieces, piece]);
}
