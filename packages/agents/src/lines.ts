export const linesOf = (wholeLines: Buffer): string[] =>
  wholeLines.toString('utf8', 0, wholeLines.length - 1).split('\n');
