import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ended } from '../../../../test/kit/processes.ts';
import { scratchFolder } from '../../../../test/kit/scratch.ts';
import { keepAwake } from './keep-awake.ts';

function on(platform: NodeJS.Platform) {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  const stub = vi.spyOn(process, 'platform', 'get').mockReturnValue(platform);
  onTestFinished(() => {
    stub.mockRestore();
    vi.useRealTimers();
  });
}

test('a Mac is kept awake by one caffeinate for as long as there is work, each time', async () => {
  on('darwin');
  const program = join(scratchFolder(), 'caffeinate');
  writeFileSync(program, '#!/bin/sh\necho $$ "$@" >> "$0.runs"\nexec sleep 60\n', { mode: 0o755 });
  const runs = () => {
    vi.advanceTimersByTime(60_000);
    return existsSync(`${program}.runs`) ? readFileSync(`${program}.runs`, 'utf8').split('\n').slice(0, -1) : [];
  };
  let working = false;
  keepAwake(() => working, { warn: vi.fn() }, program);
  for (const count of [1, 2]) {
    working = true;
    await expect.poll(runs).toHaveLength(count);
    const [pid, ...args] = runs().at(-1)?.split(' ') ?? [];
    expect(args).toEqual(['-i', '-w', String(process.pid)]);
    working = false;
    expect(runs()).toHaveLength(count);
    await ended(Number(pid));
  }
});

test('a missing caffeinate is logged once, and other systems look for none', async () => {
  const log = { warn: vi.fn() };
  on('linux');
  keepAwake(() => true, log, '/nowhere/caffeinate');
  expect(vi.getTimerCount()).toBe(0);
  on('darwin');
  keepAwake(() => true, log, '/nowhere/caffeinate');
  vi.advanceTimersByTime(60_000);
  await expect.poll(() => log.warn.mock.calls).toHaveLength(1);
  expect(vi.getTimerCount()).toBe(0);
});
