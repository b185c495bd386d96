import type { DiskPart, DiskUse } from '@acphub/protocol';

const UNITS = ['KB', 'MB', 'GB', 'TB'];

function sizeText(bytes: number): string {
  const unit = Math.max(
    0,
    UNITS.findLastIndex((_, index) => bytes >= 1024 ** (index + 1)),
  );
  const amount = bytes / 1024 ** (unit + 1);
  return `${amount.toFixed(unit > 0 && amount < 10 ? 1 : 0)} ${UNITS[unit]}`;
}

/** The total and then its parts, the largest first. */
export function diskUseText({ folder, bytes, unfinished, natsBytes }: DiskUse): string {
  const parts = (Object.entries(bytes) as [DiskPart, number][]).filter(([, size]) => size > 0);
  const total = parts.reduce((sum, [, size]) => sum + size, 0);
  const each = parts
    .sort(([, a], [, b]) => b - a)
    .map(([part, size]) => `${part} ${unfinished.includes(part) ? 'over ' : ''}${sizeText(size)}`);
  const inNats = natsBytes === undefined ? '' : `, and ${sizeText(natsBytes)} of history in NATS`;
  return `${unfinished.length > 0 ? 'over ' : ''}${sizeText(total)} in ${folder} (${each.join(', ')})${inNats}`;
}
