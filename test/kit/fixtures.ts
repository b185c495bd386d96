import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const readFixture = (name) =>
  readFileSync(join(import.meta.dirname, '../fixtures', name), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
