import { type ChangedFile, listed, SKIP_REASONS, type SkippedFile } from '@acphub/client';
import { painter, visible, warn } from './output.ts';

const LETTERS = { added: 'A', deleted: 'D', modified: 'M', renamed: 'R' };

/** A file's name with nothing in it that a terminal would obey, or take for another line. */
export const shownPath = (path: string): string => visible(path).replaceAll('\n', '\\n');

export function fileLines(files: ChangedFile[], stream: NodeJS.WriteStream): string[] {
  const paint = painter(stream);
  return files.map(({ status, path, oldPath, added, removed, binary }) => {
    const counts = binary ? 'binary' : `${paint('green', `+${added}`)} ${paint('red', `-${removed}`)}`;
    return `${LETTERS[status]} ${oldPath ? `${shownPath(oldPath)} -> ` : ''}${shownPath(path)}  ${counts}`;
  });
}

export function warnOfSkipped(skipped: SkippedFile[], consequence: string): void {
  const names = skipped.map(({ path, reason }) => `${shownPath(path)} (${SKIP_REASONS[reason]})`);
  if (names.length > 0) warn(`${consequence}: ${listed(names)}.`);
}
