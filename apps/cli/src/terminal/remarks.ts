import { type Entry, type Remark, remarkText } from '@acphub/client';
import { painter, plain, warn } from './output.ts';

export const remarkStyle = ({ severity }: Remark) =>
  (({ info: 'dim', warning: 'yellow', error: 'red' }) as const)[severity];

/** Shows what a session was told as it was made, before this command was listening. */
export function warnOfRemarks(entries: readonly Entry[]): void {
  const paint = painter(process.stderr);
  for (const entry of entries) if (entry.type === 'remark') warn(paint(remarkStyle(entry), plain(remarkText(entry))));
}
