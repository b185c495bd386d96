/** A piece ends at the first paragraph break after this many characters, */
const USUAL = 1500;
/** at any line's end after this many, and inside a line that is this long by itself. */
const LONGEST = 4000;

const FENCE = /^\s*(`{3,}|~{3,})(.*)/;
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

/**
 * Cuts Markdown into pieces that render alone. More text never moves an earlier cut, so a message that streams costs
 * only its last piece, and a long one only the pieces on screen.
 */
export function piecesOf(markdown: string): string[] {
  if (markdown.length <= USUAL) return [markdown];
  const pieces: string[] = [];
  let piece = '';
  let fence: { mark: string; opening: string } | undefined;
  for (const line of linesOf(markdown)) {
    const [, mark, rest = ''] = FENCE.exec(line) ?? [];
    const closes = fence && mark?.startsWith(fence.mark) && rest.trim() === '';
    const atBreak = !fence && piece.length > USUAL && piece.endsWith('\n\n') && /^\S/.test(line);
    const cutInLine = piece !== '' && !piece.endsWith('\n');
    if (atBreak || cutInLine || (piece.length > LONGEST && !closes)) {
      pieces.push(fence ? `${piece}${cutInLine ? '\n' : ''}${fence.mark}` : piece);
      const inTable = !atBreak && line.startsWith('|') && piece.endsWith('|\n');
      piece = fence?.opening ?? (inTable ? (piece.match(TABLE_HEAD)?.at(-1) ?? '') : '');
    }
    piece += line;
    if (closes) fence = undefined;
    else if (mark && !fence && !rest.includes('`')) fence = { mark, opening: line };
  }
  return [...pieces, piece];
}
