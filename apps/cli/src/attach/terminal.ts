// The terminal as a grid of lines. Only the lines that have changed are written.
import { oneLine } from '../terminal/output.ts';

const CSI = '\u001b[';
/**
 * The title is saved. Then: the alternate screen, marks around a paste so that its line breaks are not taken for Enter,
 * the mouse's wheel, and no wrapping, so that a character that is wider than expected spoils only its own line.
 */
const ENTER = ['22;0t', '?1049h', '?2004h', '?1000h', '?1006h', '?7l'].map((code) => CSI + code).join('');
const LEAVE = ['?25h', '?7h', '?1006l', '?1000l', '?2004l', '?1049l', '23;0t'].map((code) => CSI + code).join('');

export interface Frame {
  lines: string[];
  cursor?: { row: number; column: number };
}

export class Terminal {
  #shown: string[] = [];
  #cursor = '';
  #title = '';
  #isOurs = false;

  constructor() {
    process.on('exit', () => this.leave()).on('SIGTERM', () => process.exit(143));
    process.stdout.on('resize', () => this.#forget());
  }

  get size() {
    return { width: process.stdout.columns || 80, height: process.stdout.rows || 24 };
  }

  enter(): void {
    this.#isOurs = true;
    this.#forget();
    process.stdin.setRawMode(true).resume();
    process.stdout.write(ENTER);
  }

  leave(): void {
    if (!this.#isOurs) return;
    this.#isOurs = false;
    process.stdout.write(LEAVE);
    process.stdin.setRawMode(false).pause();
  }

  /** Gives the terminal to another program for a while. */
  async suspendFor<Result>(work: () => Promise<Result> | Result): Promise<Result> {
    const ignore = () => {};
    this.leave();
    // Ctrl-C is that program's.
    process.on('SIGINT', ignore);
    try {
      return await work();
    } finally {
      process.off('SIGINT', ignore);
      this.enter();
    }
  }

  draw({ lines, cursor }: Frame, title: string): void {
    if (!this.#isOurs) return;
    let text = title === this.#title ? '' : `\u001b]2;${oneLine(title)}\u0007`;
    for (let row = 0; row < this.size.height; row++) {
      const line = lines[row] ?? '';
      if (line !== this.#shown[row]) text += `${CSI}${row + 1}H${CSI}m${CSI}2K${line}`;
      this.#shown[row] = line;
    }
    const placed = cursor ? `${CSI}${cursor.row + 1};${cursor.column + 1}H${CSI}?25h` : '';
    // Mode 2026 is synchronized output: a terminal that supports it shows the whole frame at once.
    if (text || placed !== this.#cursor) process.stdout.write(`${CSI}?2026h${CSI}?25l${text}${placed}${CSI}?2026l`);
    [this.#cursor, this.#title] = [placed, title];
  }

  ring(): void {
    process.stdout.write('\u0007');
  }

  #forget(): void {
    [this.#shown, this.#title] = [[], ''];
  }
}
