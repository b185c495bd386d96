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

test('a secret is hidden whole, although another variable has a part of it', async () => {
  const path = join(scratchFolder(), 'wire.jsonl');
  const env = { ACCOUNT: 'deployer', LOGIN: 'deployer:made-up-password' };
  const log = openWireLog(path, { profile: { env }, mcpServers: [] });
  log.write('out', JSON.stringify(env.LOGIN));
  log.close();
  await expect.poll(() => readFileSync(path, 'utf8')).toBe('{"dir":"out","msg":"(hidden)"}\n');
});

test("the keys in an agent's report of its own settings are hidden, and their names stay", async () => {
  const path = join(scratchFolder(), 'wire.jsonl');
  const settings = (secret) => ({
    effective: { model: 'opus', env: { ANTHROPIC_API_KEY: secret } },
    config: { mcp_servers: { vault: { http_headers: { Authorization: secret } } }, experimental_bearer_token: secret },
  });
  const log = openWireLog(path, { profile: { env: {} }, mcpServers: [] });
  log.write('out', JSON.stringify(settings('made-up-key')));
  log.close();
  await expect.poll(() => JSON.parse(readFileSync(path, 'utf8')).msg).toEqual(settings('(hidden)'));
});
