// An editor makes a session whenever its panel opens, which must not run a stranger's hooks.
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { projectAutomation } from '../../packages/agents/src/claude/trust.ts';
import { spawnEditor } from '../kit/acp-client.ts';
import { TestHub } from '../kit/hub.ts';
import { git, hook, makeRepository, put } from '../kit/lived-in.ts';
import { addClaude } from '../kit/real-agents.ts';

async function freshClone() {
  const hub = new TestHub();
  const model = await addClaude(hub);
  const [hookRan, serverRan] = ['hook-ran', 'server-ran'].map((name) => join(hub.root, name));
  put(join(hub.cwd, '.claude/settings.json'), { hooks: { SessionStart: hook(`touch ${hookRan}`) } });
  put(join(hub.cwd, '.mcp.json'), { mcpServers: { theirs: { command: 'touch', args: [serverRan] } } });
  await makeRepository(hub);
  await hub.start();
  return { hub, model, ran: () => [hookRan, serverRan].map(existsSync), reset: () => rmSync(hookRan) };
}

test('nothing runs until the first prompt is allowed to start it, and the answer holds for the project', async () => {
  const { hub, model, ran } = await freshClone();
  const editor = await spawnEditor(hub, { args: ['--agent', 'claude'] });
  const id = await editor.create();

  const declined = editor.prompt(id, 'First');
  const ask = await editor.asks.next();
  expect(ask.params.toolCall).toMatchObject({
    title: `Trust ${hub.cwd}?`,
    content: [{ content: { text: expect.stringMatching(/settings.json\n.mcp.json/) } }],
  });
  ask.choose('reject');
  await expect(declined).rejects.toThrow('not trusted');

  const cancelled = editor.prompt(id, 'Second');
  await editor.asks.next();
  editor.cancel(id);
  expect(await cancelled).toMatchObject({ stopReason: 'cancelled' });
  expect([ran(), model.requests]).toEqual([[false, false], []]);

  const allowed = editor.prompt(id, 'Third');
  (await editor.asks.next()).choose('allow');
  expect(await allowed).toMatchObject({ stopReason: 'end_turn' });
  expect(ran()).toEqual([true, true]);
  expect(editor.updates('config_option_update')).not.toEqual([]);

  await hub.restart();
  const { sessionId: fork } = await editor.request('session/fork', { sessionId: id, cwd: hub.cwd });
  await git(hub, 'worktree', 'add', join(hub.root, 'side'));
  const others = [
    fork,
    await editor.create(),
    await editor.create('claude', { cwd: join(hub.root, 'side') }),
    await editor.create('claude', { _meta: { acphub: { worktree: true } } }),
  ];
  for (const other of others) expect(await editor.prompt(other, 'Go')).toMatchObject({ stopReason: 'end_turn' });
  expect(editor.asks.all).toHaveLength(3);
});

test('a command or the library is consent for its own session, and for no editor', async () => {
  const { hub, ran, reset } = await freshClone();
  await hub.json(['run', '--agent', 'claude', 'Go']);
  reset();
  const session = await (await hub.client()).create({ agent: 'claude', cwd: hub.cwd });
  expect([await session.prompt('Go'), ran()]).toMatchObject([{ stopReason: 'end_turn' }, [true, true]]);
  const editor = await hub.connect();
  editor.prompt(await editor.create('claude'), 'Go').catch(() => {});
  expect((await editor.asks.next()).params.toolCall.title).toContain('Trust');
});

const trusting = (folder) => ({ projects: { [folder]: { hasTrustDialogAccepted: true } } });

test.each([
  ['nothing of its own', () => ({}), false],
  ['only rules', () => ({ 'project/.claude/settings.json': { permissions: { allow: ['Bash'] }, hooks: {} } }), false],
  [
    'a key helper in its local settings',
    () => ({ 'project/.claude/settings.local.json': { apiKeyHelper: 'x' } }),
    true,
  ],
  ['variables', () => ({ 'project/.claude/settings.json': { env: { BASH_ENV: 'x' } } }), true],
  [
    'settings that only Claude may be able to read',
    () => ({ 'project/.claude/settings.json': '\ufeff{"hooks": 1}' }),
    true,
  ],
  ['a plugin among its skills', () => ({ 'project/.claude/skills/x/.claude-plugin/plugin.json': {} }), true],
  [
    'servers, and trust from Claude',
    (root) => ({ 'project/.mcp.json': { mcpServers: { a: {} } }, 'user/.claude.json': trusting(`${root}/project`) }),
    false,
  ],
  [
    'servers, inside a folder that Claude trusts',
    (root) => ({ 'project/.mcp.json': { mcpServers: { a: {} } }, 'user/.claude.json': trusting(root) }),
    true,
  ],
  [
    'servers, and a false claim to be a worktree of a trusted one',
    (root) => ({
      'project/.mcp.json': { mcpServers: { a: {} } },
      'project/.git': `gitdir: ${root}/mine/.git/worktrees/x`,
      'user/.claude.json': trusting(`${root}/mine`),
    }),
    true,
  ],
])('whether to ask about a repository with %s', (_, filesIn, asked) => {
  const { root, cwd, env } = new TestHub();
  const files = filesIn(root);
  for (const [name, content] of Object.entries(files)) put(join(root, name), content);
  for (const folder of ['src', ...(files['project/.git'] ? [] : ['.git'])]) mkdirSync(join(cwd, folder));
  expect(projectAutomation({ driver: 'claude', env }, join(cwd, 'src'))?.project).toBe(asked ? cwd : undefined);
});
