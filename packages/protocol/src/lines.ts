/** Cuts a stream of text into lines. Not readline, which also breaks at U+2028, a character that JSON strings may hold. */
export class LineSplitter {
  /** What has come since the last line ended. */
  partial = '';

  push(text: string): string[] {
    const lines = text.split('\n');
    lines[0] = this.partial + lines[0];
    this.partial = lines.pop() ?? '';
    return lines;
  }
}
