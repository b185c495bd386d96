import { oneLine, painter } from './output.ts';
import { truncate, widthOf } from './width.ts';

type Style = Parameters<ReturnType<typeof painter>>[0];

export interface Column<Row> {
  heading: string;
  text(row: Row): string;
  style?(row: Row): Style | undefined;
  /** Gives up room when the terminal is narrow. */
  flexible?: boolean;
}

const GAP = 2;
const MIN_FLEXIBLE = 8;

export function table<Row>(rows: Row[], columns: Column<Row>[]): string[] {
  const paint = painter(process.stdout);
  const cellOf = (text: string, style?: Style) => ({ text, style, width: widthOf(text) });
  const cells = [
    columns.map(({ heading }) => cellOf(heading, 'dim')),
    ...rows.map((row) => columns.map(({ text, style }) => cellOf(oneLine(text(row)), style?.(row)))),
  ];
  const widths = columns.map((_, index) =>
    cells.reduce((widest, line) => Math.max(widest, line[index]?.width ?? 0), 0),
  );

  const room = process.stdout.isTTY ? process.stdout.columns : Number.POSITIVE_INFINITY;
  for (let excess = widths.reduce((sum, width) => sum + width + GAP, -GAP) - room; excess > 0; excess--) {
    const slack = widths.map((width, index) => (columns[index]?.flexible ? width : 0));
    const widest = Math.max(...slack);
    if (widest <= MIN_FLEXIBLE) break;
    widths[slack.indexOf(widest)] = widest - 1;
  }

  return cells.map((line) =>
    line
      .map((cell, index) => {
        const limit = widths[index] ?? 0;
        const { text, style, width } = cell.width > limit ? cellOf(truncate(cell.text, limit), cell.style) : cell;
        return (style && text ? paint(style, text) : text) + ' '.repeat(Math.max(0, limit - width) + GAP);
      })
      .join('')
      .trimEnd(),
  );
}
