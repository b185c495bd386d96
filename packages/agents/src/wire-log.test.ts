import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../test/kit/scratch.ts';
import { openWireLog } from './wire-log.ts';

test("a wire log's limit counts bytes, over all starts of the agent", async () => {
  const path = join(scratchFolder(), 'wire.jsonl');
  for (const start of ['first', 'second']) {
    const log = openWireLog(path, { profile: { env: {} }, mcpServers: [] }, 10_000);
    log.write('in', JSON.stringify(start));
    log.write('out', JSON.stringify('語'.repeat(2000)));
    log.close();
    await expect.poll(() => readFileSync(path, 'utf8')).toContain(start);
  }
  expect(statSync(path).size).toBeLessThan(10_000);
});
