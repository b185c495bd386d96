// Conversations that are shared with the agents' own terminals. The Claude Agent SDK is the oracle for Claude's.
import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isCall, isTextChunk, Transcript, textOf } from '@acphub/client';
import { describe, expect, test } from 'vitest';
import { codexAppServer } from '../kit/alone.ts';
import { testModules } from '../kit/binaries.mjs';
import { TestHub } from '../kit/hub.ts';
import { claudeSettings, inTerminal, put } from '../kit/lived-in.ts';
import { addClaude, addCodex, bash, lastRequest, realSession, tool } from '../kit/real-agents.ts';
import { gate } from '../kit/waiting.ts';

const claude = async (hub, ...args) =>
  JSON.parse((await inTerminal(hub, 'claude', ['-p', '--output-format', 'json', ...args], { reject: false })).stdout)
    .session_id;

async function sdk(hub, name, ...args) {
  const module = JSON.stringify(join(testModules, '@anthropic-ai/claude-agent-sdk/sdk.mjs'));
  const program = `console.log(JSON.stringify(await (await import(${module})).${name}(...${JSON.stringify(args)})))`;
  return JSON.parse((await inTerminal(hub, 'node', ['--input-type=module', '-e', program])).stdout);
}

const transcriptsIn = (folder) =>
  readdirSync(folder, { recursive: true }).flatMap((name) => (name.endsWith('.jsonl') ? join(folder, name) : []));

async function entriesOf(hub, id) {
  const [, ...events] = (await hub.cli(['export', id, '--json'])).stdout.split('\n').map((line) => JSON.parse(line));
  return new Transcript(events).entries;
}

const said = (entries) =>
  entries.flatMap((entry) => {
    if (entry.prompt) return textOf(entry.prompt.content);
    return isTextChunk(entry)
      ? entry.update.content.text
      : isCall(entry)
        ? `${entry.update.toolCallId} ${entry.update.status}`
        : [];
  });

/** The same, from the SDK's reading. */
async function saidBySdk(hub, nativeId) {
  const blocks = (await sdk(hub, 'getSessionMessages', nativeId)).flatMap(({ message }) => message.content);
  const answered = (id) => (blocks.some(({ tool_use_id }) => tool_use_id === id) ? 'completed' : 'failed');
  return blocks.flatMap((block) => {
    if (block.type === 'tool_use') return `${block.id} ${answered(block.id)}`;
    const [, name, argument] = /<command-name>(.*?)<.*<command-args>(.*?)</s.exec(block) ?? [];
    return name ? `${name} ${argument}`.trim() : (block.text ?? (typeof block === 'string' ? block : []));
  });
}

const endings = (entries) => entries.flatMap(({ outcome }) => outcome?.stopReason ?? []);

async function claudeHome() {
  const hub = new TestHub();
  return { hub, model: await addClaude(hub) };
}

describe("Claude's transcripts", () => {
  test('are listed as the SDK lists them, and one of slash commands is imported with those prompts', async () => {
    const { hub, model } = await claudeHome();
    put(join(hub.cwd, '.claude/commands/fix-issue.md'), 'Fix issue $ARGUMENTS');
    await claude(hub, '--resume', await claude(hub, 'In words'), '/rename A better name');
    model.plays([bash('echo one'), bash('echo two'), bash('echo three')], 'Fixed.');
    const nativeId = await claude(hub, '/fix-issue 4711');
    await claude(hub, '--resume', nativeId, '/fix-issue 4712');

    const listed = await hub.json(['import']);
    expect(listed.map(({ nativeId, cwd }) => [nativeId, cwd])).toEqual(
      (await sdk(hub, 'listSessions')).map(({ sessionId, cwd }) => [sessionId, cwd]),
    );
    expect(listed.map(({ title }) => title)).toEqual(['/fix-issue 4711', 'A better name']);
    const imported = said(await entriesOf(hub, (await hub.json(['import', nativeId])).id));
    expect(imported).toEqual(await saidBySdk(hub, nativeId));
    expect(imported).toHaveLength(7);
  });

  test('a rewound turn is left out, and what a compaction summarised is kept', async () => {
    const { hub, model } = await claudeHome();
    model.plays('Kept.', 'Abandoned.', 'Instead.');
    const nativeId = await claude(hub, 'first');
    const { uuid } = (await sdk(hub, 'getSessionMessages', nativeId)).at(-1);
    await claude(hub, '--resume', nativeId, 'second');
    await claude(hub, '--resume', nativeId, '--resume-session-at', uuid, 'third');
    const { id } = await hub.json(['import', nativeId]);
    const live = ['first', 'Kept.', 'third', 'Instead.'];
    expect([said(await entriesOf(hub, id)), await saidBySdk(hub, nativeId)]).toEqual([live, live]);

    await hub.json(['rm', id]);
    for (const prompt of ['/compact', 'fourth']) await claude(hub, '--resume', nativeId, prompt);
    const entries = await entriesOf(hub, (await hub.json(['import', nativeId])).id);
    expect(said(entries)).toEqual([...live, '/compact', expect.stringContaining('Compacted'), 'fourth', 'Done.']);
    expect(entries.filter(({ update }) => update?.sessionUpdate === 'compaction_update')).toHaveLength(1);
  });

  test('turns end as they did and when they did, with steers, stops and failures', async () => {
    const { hub, model, a, id } = await realSession('claude');
    model.plays(bash('touch a'), 'Steered.', { status: 429, headers: { 'x-should-retry': 'false' } }, bash('touch b'));
    const first = a.prompt(id, 'one');
    const ask = await a.asks.next();
    await hub.json(['send', id, '--steer', 'and more']);
    ask.choose('allow');
    await first;
    await a.prompt(id, 'two').catch(() => {});
    const third = a.prompt(id, 'three');
    await a.asks.next();
    a.cancel(id);
    await third;
    const { conversationId } = await hub.json(['sleep', id]);
    await hub.json(['rm', id]);

    // As if this had been yesterday, with an hour's pause before each prompt, and the file were being written.
    const [file] = transcriptsIn(join(hub.userHome, '.claude/projects'));
    let shift = 0;
    const rows = readFileSync(file, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    for (const row of rows.filter(({ uuid }) => uuid)) {
      if (row.type === 'user' && /"(two|three)"/.test(JSON.stringify(row.message))) shift += 3_600_000;
      row.timestamp = new Date(Date.parse(row.timestamp) + shift - 86_400_000).toISOString();
    }
    put(file, `${rows.map((row) => JSON.stringify(row)).join('\n')}\n{"type":"user","half a li`);

    const entries = await entriesOf(hub, (await hub.json(['import', conversationId])).id);
    expect(endings(entries)).toEqual(['end_turn', 'failed', 'cancelled']);
    expect(entries.flatMap(({ type, prompt }) => (prompt ? `${type} ${textOf(prompt.content)}` : []))).toEqual([
      'turn_started one',
      'prompt_steered and more',
      'turn_started two',
      'turn_started three',
    ]);
    const hours = entries.flatMap(({ type, at }) =>
      type.startsWith('turn_') ? Math.round((at - Date.now()) / 3_600_000) : [],
    );
    expect(hours).toEqual([-24, -24, -23, -23, -22, -22]);
  });

  test.each([
    ['awake', () => {}],
    ['asleep', (hub, id) => hub.json(['sleep', id])],
    ['gone with its hub', (hub) => hub.restart('SIGKILL')],
  ])("a terminal's turn is taken up, once, when the agent is %s", async (_, leave) => {
    const { hub, model, a, id } = await realSession('claude');
    await a.prompt(id, 'hub-one');
    await a.set(id, 'model', 'sonnet');
    await leave(hub, id);
    model.plays(tool('TaskCreate', { subject: 'From there', description: 'x' }), 'In the terminal.');
    const { conversationId } = await hub.json(['status', id]);
    await expect.poll(() => saidBySdk(hub, conversationId)).toContain('Done.');
    await inTerminal(hub, 'claude', ['-p', '--resume', conversationId, 'terminal-two'], {
      env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: '1' },
    });
    for (const words of ['hub-three', 'hub-four']) await hub.json(['send', id, '--wait', words]);

    expect(lastRequest(model).match(/(hub|terminal)-(one|two|three|four)/g)).toEqual([
      'hub-one',
      'terminal-two',
      'hub-three',
      'hub-four',
    ]);
    expect(said(await entriesOf(hub, id))).toEqual([
      'hub-one',
      'Done.',
      'terminal-two',
      'In the terminal.',
      'hub-three',
      'Done.',
      'hub-four',
      'Done.',
    ]);
    expect(await hub.json(['status', id])).toMatchObject({
      checklist: [{ content: 'From there' }],
      configOptions: expect.arrayContaining([expect.objectContaining({ currentValue: 'sonnet' })]),
    });
  });

  test("a turn that the hub's death cut off is not taken for a terminal's", async () => {
    const { hub, model, a, id } = await realSession('claude');
    model.plays(bash('touch a'));
    a.prompt(id, 'cut off').catch(() => {});
    await a.asks.next();
    // As it is ended, Claude may fail the request and ask the model once more. No answer comes while it lives.
    const restarted = gate();
    model.otherwise = () => restarted.opened.then(() => 'Done.');
    await hub.restart();
    restarted.open();
    await hub.json(['send', id, '--wait', 'next']);
    expect(said(await entriesOf(hub, id)).filter((text) => !text.startsWith('toolu'))).toEqual([
      'cut off',
      'next',
      'Done.',
    ]);
  });
});

describe("Codex's threads", () => {
  test('turns end as they did, and those of an old rollout have no times', async () => {
    const hub = new TestHub();
    const model = await addCodex(hub);
    const terminal = await codexAppServer(hub);
    const { thread } = await terminal.request('thread/start', { cwd: hub.cwd });
    model.plays([{ text: 'Fine.' }], { status: 429 }, async ({ body }) => {
      await terminal.request('turn/interrupt', {
        threadId: thread.id,
        turnId: JSON.parse(body.client_metadata['x-codex-turn-metadata']).turn_id,
      });
      return [];
    });
    for (const words of ['one', 'two', 'three']) await terminal.prompt(thread.id, words);
    await terminal.end();
    expect(endings(await entriesOf(hub, (await hub.json(['import', thread.id])).id))).toEqual([
      'end_turn',
      'failed',
      'cancelled',
    ]);

    const id = '0198a000-0000-7000-8000-000000000001';
    const timestamp = '2025-08-01T10:00:00.000Z';
    const rows = [
      [
        'session_meta',
        { id, timestamp, cwd: hub.cwd, originator: 'codex_cli_rs', cli_version: '0.40.0', source: 'cli' },
      ],
      ['event_msg', { type: 'user_message', message: 'Long ago' }],
      ['event_msg', { type: 'agent_message', message: 'Indeed.' }],
    ];
    put(
      join(hub.env.CODEX_HOME, `sessions/2025/08/01/rollout-2025-08-01T10-00-00-${id}.jsonl`),
      rows.map(([type, payload]) => `${JSON.stringify({ timestamp, type, payload })}\n`).join(''),
    );
    const old = await entriesOf(hub, (await hub.json(['import', id])).id);
    expect([said(old), old.flatMap(({ at, prompt }) => at ?? prompt?.at ?? [])]).toEqual([['Long ago', 'Indeed.'], []]);
  });
});

describe('the list of conversations', () => {
  test('says that Codex failed, and that a folder is gone', async () => {
    const { hub } = await claudeHome();
    const gone = join(hub.root, 'gone');
    mkdirSync(gone);
    await inTerminal(hub, 'claude', ['-p', 'Hi'], { cwd: gone });
    rmSync(gone, { recursive: true });
    put(join(hub.root, 'broken'), '#!/bin/sh\necho No such library >&2; exit 1\n', 0o755);
    hub.configure({ agents: { codex: { command: join(hub.root, 'broken') } } });
    const { stdout, stderr } = await hub.cli(['import']);
    expect([stdout, stderr]).toEqual([
      expect.stringContaining('(gone)'),
      expect.stringMatching(/codex's conversations are not listed.*No such library/s),
    ]);
    const [{ nativeId }] = await hub.json(['import']);
    expect(await hub.cli(['import', nativeId.slice(0, 8)])).toMatchObject({
      exitCode: 0,
      stderr: expect.stringContaining(`The folder ${gone} is gone`),
    });
  });

  test("has those of the caller's config folder, and none that a session was cleared of or deleted with", async () => {
    const { hub, a, id } = await realSession('claude');
    for (const words of ['before', '/clear', 'after']) await a.prompt(id, words);
    await hub.json(['rm', id]);
    expect([transcriptsIn(join(hub.userHome, '.claude/projects')).length, await hub.json(['import'])]).toEqual([2, []]);

    const env = { CLAUDE_CONFIG_DIR: join(hub.root, 'work-account') };
    await inTerminal(hub, 'claude', ['-p', 'At work'], { env });
    expect((await hub.cli(['import'], { env })).stdout).toContain('At work');
  });
});

describe.each([
  ['claude', (id, prompt) => ['-p', '--resume', id, prompt], (text) => text],
  ['codex', (id, prompt) => ['exec', '--skip-git-repo-check', 'resume', id, prompt], (text) => [{ text }]],
])("a turn in %s's terminal", (agent, resume, reply) => {
  async function leftForTheTerminal() {
    const session = await realSession(agent);
    await session.a.prompt(session.id, 'one');
    const { conversationId } = await session.hub.json(['sleep', session.id]);
    return {
      ...session,
      type: (prompt) => inTerminal(session.hub, agent, resume(conversationId, prompt), { reject: false }),
    };
  }

  test('is in a fork that is made straight after it', async () => {
    const { hub, model, id, type } = await leftForTheTerminal();
    await type('terminal-two');
    const fork = await hub.json(['fork', id]);
    await hub.json(['send', fork.id, '--wait', 'three']);
    expect(lastRequest(model)).toContain('terminal-two');
    expect(said(await entriesOf(hub, fork.id))).toEqual(['one', 'Done.', 'terminal-two', 'Done.', 'three', 'Done.']);
  });

  test('holds off a prompt while it runs, and is then taken up whole', async () => {
    const { hub, model, a, id, type } = await leftForTheTerminal();
    const [asked, answered] = [gate(), gate()];
    model.plays(() => asked.open() ?? answered.opened.then(() => reply('From the terminal.')));
    const terminal = type('terminal-two');
    await asked.opened;
    // The agents write their transcripts a moment later.
    await expect
      .poll(() =>
        transcriptsIn(hub.userHome).some((file) =>
          /"(content|text)":"terminal-two".*"uuid"|"input_text","text":"terminal-two/.test(readFileSync(file, 'utf8')),
        ),
      )
      .toBe(true);
    await expect(a.prompt(id, 'too early')).rejects.toThrow('turn under way in another');
    answered.open();
    await terminal;
    await a.prompt(id, 'three');
    const entries = await entriesOf(hub, id);
    expect(said(entries)).toEqual(['one', 'Done.', 'terminal-two', 'From the terminal.', 'three', 'Done.']);
    expect(endings(entries)).toEqual(['end_turn', 'end_turn', 'end_turn']);
  });
});

test("prompts that a hook ended in Claude's terminal are failed turns of their own", async () => {
  const { hub } = await claudeHome();
  const command = `case $(cat) in *BLOCK*) echo No secrets >&2; exit 2;; *HALT*) echo '{"continue":false,"stopReason":"By policy"}';; esac`;
  claudeSettings(hub, { hooks: { UserPromptSubmit: [{ hooks: [{ type: 'command', command }] }] } });
  const nativeId = await claude(hub, 'one');
  for (const prompt of ['BLOCK', 'HALT']) await claude(hub, '--resume', nativeId, prompt);
  const entries = await entriesOf(hub, (await hub.json(['import', nativeId])).id);
  expect(said(entries)).toEqual(['one', 'Done.', 'BLOCK', 'HALT']);
  expect(entries.flatMap(({ outcome }) => outcome?.error?.message ?? [])).toEqual([
    expect.stringContaining('No secrets'),
    expect.stringContaining('By policy'),
  ]);
});
