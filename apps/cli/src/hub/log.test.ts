import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../../test/kit/scratch.ts';
import { openLog } from './log.ts';

test('the log rotates, keeping one older file and the latest lines', () => {
  const folder = scratchFolder();
  const log = openLog('hub', 20_000, folder);
  for (let index = 0; index < 2000; index++) log.info({ index }, '行'.repeat(40));
  const files = readdirSync(folder).sort().reverse();
  const text = files.map((name) => readFileSync(join(folder, name), 'utf8')).join('');
  expect(statSync(join(folder, 'hub.log.1')).size).toBeLessThan(20_500);
  expect(files).toEqual(['hub.log.1', 'hub.log']);
  expect(Buffer.byteLength(text)).toBeLessThan(41_000);
  expect(JSON.parse(text.trim().split('\n').at(-1)).index).toBe(1999);
});
