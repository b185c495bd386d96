import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { text } from '../kit/puppets.ts';
import { exec, realSession, tool } from '../kit/real-agents.ts';
import { gate } from '../kit/waiting.ts';

test.each([
  ['claude', tool('Bash', { command: 'touch late' })],
  [
    'codex',
    exec('exec_command', { cmd: 'touch late', sandbox_permissions: 'require_escalated', justification: 'May I?' }),
  ],
])('a permission that %s raises while nobody is attached is approved by a later client', async (agent, touch) => {
  const { hub, model, a, id } = await realSession(agent);
  const left = gate();
  model.plays(() => left.opened.then(() => touch));
  await a.request('_acphub/send', { sessionId: id, prompt: [text('Go')] });
  a.close();
  await hub.shows(id, ({ attached }) => attached.length === 0);
  left.open();
  await hub.shows(id, ({ status }) => status === 'needs_action');

  const b = await hub.connect({ load: id });
  (await b.asks.next()).choose('allow');
  await b.sees('Done.');
  expect(existsSync(join(hub.cwd, 'late'))).toBe(true);
});
