import type { ChangedFile } from '@acphub/client';
import { painter, visible } from './output.ts';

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
