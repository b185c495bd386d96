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

export function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number of 1 or more.');
  return Number(text);
}

export const repeatable = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function label(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!key || value === undefined) throw new InvalidArgumentError('Give a label as KEY=VALUE.');
  return { ...earlier, [key]: value };
}
