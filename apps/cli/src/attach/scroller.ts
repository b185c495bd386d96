// A window on a document that may be long and growing. Only the parts that are looked at are laid out.

export type Part = (width: number) => string[];

export interface Document {
  sections: number;
  partsOf(section: number): Part[];
}

interface Place {
  section: number;
  part: number;
  line: number;
}

const WHEEL_ROWS = 3;
const PART_LINES = 100;

/** Lays out again only when the width changes. */
export function remembered(layOut: Part): Part {
  let last: { width: number; lines: string[] } | undefined;
  return (width) => {
    if (last?.width !== width) last = { width, lines: layOut(width) };
    return last.lines;
  };
}

/** Many lines as parts that are each quick to lay out. */
export const inParts = <Line>(lines: Line[], layOut: (some: Line[], width: number) => string[]): Part[] =>
  Array.from({ length: Math.ceil(lines.length / PART_LINES) }, (_, index) =>
    remembered((width) => layOut(lines.slice(index * PART_LINES, (index + 1) * PART_LINES), width)),
  );

/** Up to `count` lines: from a place on, or backwards from the line before it. */
function walk({ sections, partsOf }: Document, width: number, from: Place, count: number, step: 1 | -1) {
  const found: (Place & { text: string })[] = [];
  const first = (length: number, wanted?: number) =>
    step > 0 ? (wanted ?? 0) : Math.min(wanted ?? length, length - 1);
  const goesOn = (index: number, length: number) => index >= 0 && index < length && found.length < count;
  for (let section = first(sections, from.section); goesOn(section, sections); section += step) {
    const [parts, atSection] = [partsOf(section), section === from.section];
    for (let part = first(parts.length, atSection ? from.part : undefined); goesOn(part, parts.length); part += step) {
      const lines = parts[part]?.(width) ?? [];
      const wanted = atSection && part === from.part ? from.line + Math.min(step, 0) : undefined;
      for (let line = first(lines.length, wanted); goesOn(line, lines.length); line += step)
        found.push({ section, part, line, text: lines[line] as string });
    }
  }
  return found;
}

export class Scroller {
  /** The first line shown. Without one, the window stays at the end as the document grows. */
  top?: Place;
  /** Whether the document's start, or its end, was within a screen of the last window. */
  near = { start: false, end: false };
  readonly #followsEnd: boolean;
  #pending = 0;
  #rows = 1;

  constructor({ followsEnd }: { followsEnd: boolean }) {
    this.#followsEnd = followsEnd;
    if (!followsEnd) this.goTo(0);
  }

  /** To a section, or to the end. */
  goTo(section?: number): void {
    this.top = section === undefined ? undefined : { section, part: 0, line: 0 };
    this.#pending = 0;
  }

  /** Says whether the key is one that scrolls. */
  press(key = ''): boolean {
    const page = Math.max(1, this.#rows - 1);
    const moves = { up: -1, down: 1, wheelup: -WHEEL_ROWS, wheeldown: WHEEL_ROWS, pageup: -page, pagedown: page };
    const rows = moves[key as keyof typeof moves];
    this.#pending += rows ?? 0;
    return rows !== undefined;
  }

  window(document: Document, width: number, rows: number): string[] {
    const lines = (from: Place, count: number, step: 1 | -1) => walk(document, width, from, count, step);
    const end = { section: document.sections, part: 0, line: 0 };
    const lastTop = () => lines(end, rows, -1).at(-1) ?? end;
    const [from, by] = [this.top ?? lastTop(), this.#pending];
    const moved = (by < 0 ? lines(from, -by, -1) : lines(from, by + 1, 1)).at(-1) ?? from;
    const ahead = lines(moved, 2 * rows, 1);
    const top = ahead.length <= rows ? lastTop() : moved;
    this.top = ahead.length <= rows && this.#followsEnd ? undefined : top;
    this.near = { start: lines(top, rows, -1).length < rows, end: ahead.length < 2 * rows };
    [this.#pending, this.#rows] = [0, rows];
    return lines(top, rows, 1).map(({ text }) => text);
  }
}
