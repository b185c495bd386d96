import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { opencode } from '../kit/binaries.mjs';
import { TestHub } from '../kit/hub.ts';
import { put, startServer } from '../kit/lived-in.ts';
import { addClaude, lastRequest, tool } from '../kit/real-agents.ts';

test('opencode keeps a checklist, asks, resumes, and starts afresh once its conversation is gone', async () => {
  const hub = new TestHub();
  const model = await addClaude(hub);
  // It would fetch a list of models and install packages. Whatever it still tries goes to this server.
  const { url: nowhere } = await startServer((_, response) => response.writeHead(404).end());
  const off = ['MODELS_FETCH', 'AUTOUPDATE', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD'].map((name) => [
    `OPENCODE_DISABLE_${name}`,
    '1',
  ]);
  Object.assign(hub.env, Object.fromEntries(off), {
    HTTPS_PROXY: nowhere,
    NO_PROXY: '127.0.0.1',
    npm_config_registry: nowhere,
  });
  symlinkSync(opencode, join(hub.root, 'bin/opencode'));
  put(join(hub.userHome, '.config/opencode/opencode.json'), {
    model: 'stub/made-up',
    permission: { bash: 'ask' },
    provider: {
      stub: {
        npm: '@ai-sdk/anthropic',
        options: { baseURL: `${hub.env.ANTHROPIC_BASE_URL}/v1`, apiKey: 'made-up' },
        models: { 'made-up': {} },
      },
    },
  });
  const a = await (await hub.start()).connect();
  const id = await a.create('opencode');

  const todos = (status) => tool('todowrite', { todos: [{ content: 'Touch it', status, priority: 'high' }] });
  model.plays(
    todos('in_progress'),
    tool('bash', { command: 'touch approved', description: 'Touch it' }),
    todos('completed'),
  );
  const done = a.prompt(id, 'Remember the walrus');
  const ask = await a.asks.next();
  ask.choose(ask.params.options.find(({ kind }) => kind === 'allow_once').optionId);
  expect(await done).toMatchObject({ stopReason: 'end_turn' });
  expect([a.plans(), a.text(), existsSync(join(hub.cwd, 'approved'))]).toEqual([
    [['in_progress Touch it'], ['completed Touch it']],
    'Done.',
    true,
  ]);
  expect(a.calls(id)).toMatchObject([{ kind: 'execute', status: 'completed' }]);

  await hub.json(['sleep', id]);
  await a.prompt(id, 'Again');
  expect([a.text(), lastRequest(model)]).toEqual(['Done.Done.', expect.stringContaining('walrus')]);

  await hub.json(['sleep', id]);
  rmSync(join(hub.userHome, '.local/share/opencode'), { recursive: true });
  expect(await a.prompt(id, 'Once more')).toMatchObject({ stopReason: 'end_turn' });
  expect(a.calls(id).at(-1).title).toBe('The agent lost its context');
});
