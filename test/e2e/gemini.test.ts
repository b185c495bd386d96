import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { realSession } from '../kit/real-agents.ts';

test('a turn with an approved command completes, and the session resumes without its internal replay', async () => {
  const { hub, model, a, id } = await realSession('gemini');
  expect(a.created.configOptions.map((option) => option.id)).toEqual(['mode', 'model']);
  model.plays([{ thought: 'Hmm' }, { call: 'run_shell_command', args: { command: 'touch approved' } }]);
  const done = a.prompt(id, 'Touch it');
  const ask = await a.asks.next();
  ask.choose(ask.params.options.find(({ kind }) => kind === 'allow_once').optionId);
  expect(await done).toMatchObject({ stopReason: 'end_turn' });
  expect(existsSync(join(hub.cwd, 'approved'))).toBe(true);
  expect(a.calls(id)).toMatchObject([{ kind: 'execute', status: 'completed' }]);

  await expect(a.set(id, 'mode', 'yolo')).rejects.toThrow(/untrusted folder/);
  await a.set(id, 'mode', 'plan');
  await a.set(id, 'model', 'gemini-2.5-pro');
  expect(a.text()).toBe('Done.');

  await hub.restart();
  const b = await hub.connect({ load: id });
  await b.prompt(id, 'Again');
  expect(b.text()).toBe('Done.Done.');
  expect(b.text('user_message_chunk')).toBe('Touch it');
  expect(b.calls(id)).toHaveLength(1);
  expect(model.requests.at(-1).model).toBe('gemini-2.5-pro');
  expect(JSON.stringify(model.requests.at(-1).body.contents)).toContain('Touch it');
  expect((await b.load(id)).modes.currentModeId).toBe('plan');
});
