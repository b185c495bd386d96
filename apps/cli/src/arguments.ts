import { InvalidArgumentError } from 'commander';

const SECONDS = { s: 1, m: 60, h: 3600, d: 86_400 };

/** In seconds, which is also what a bare number means. */
export function duration(text: string): number {
  const [, amount, unit = 's'] = /^(\d+(?:\.\d+)?) ?([smhd])?$/.exec(text) ?? [];
  if (!Number(amount)) throw new InvalidArgumentError('Give a time such as 90s, 15m, 12h or 7d.');
  return Number(amount) * SECONDS[unit as keyof typeof SECONDS];
}

export function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Give a number from 0 to 65535.');
  return Number(text);
}
