import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { anchorOf } from '@acphub/client';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { puppetHub, puppetSession, TestHub } from '../kit/hub.ts';
import { begin, output, steps } from '../kit/puppets.ts';
import { addClaude, addCodex, exec, lastRequest, realSession, tool } from '../kit/real-agents.ts';

const inScratch = (hub, cwd = hub.cwd) => ({ cwd, env: hub.env, extendEnv: false, stdin: 'ignore' });

const contentsOf = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => statSync(join(folder, name)).isFile())
    .map((name) => [name, readFileSync(join(folder, name), 'utf8')]);

describe('import', () => {
  async function adoptOnly(hub, originals) {
    const before = contentsOf(originals);
    const [conversation, ...others] = await (await hub.start()).json(['import']);
    expect([conversation, others]).toMatchObject([{ title: 'Remember the walrus', cwd: hub.cwd }, []]);
    const { id } = await hub.json(['import', conversation.nativeId.slice(0, 13)]);
    expect(contentsOf(originals)).toEqual(before);
    expect(await hub.json(['import'])).toEqual([]);
    await expect((await hub.client()).request('_acphub/imports/adopt', conversation)).rejects.toThrow(
      `already the session ${id}`,
    );
    return { id, a: await hub.connect({ load: id }) };
  }

  test('a conversation from bare `claude -p` comes with its history and checklist, and goes on natively', async () => {
    const hub = new TestHub();
    const model = await addClaude(hub);
    hub.env.CLAUDE_CODE_ENABLE_TODO_TOOLS = '1';
    model.plays(
      tool('TaskCreate', { subject: 'Feed it', description: 'x' }),
      tool('Bash', { command: 'echo fish' }),
      'Noted.',
    );
    await execa('claude', ['-p', 'Remember the walrus'], inScratch(hub));

    const { id, a } = await adoptOnly(hub, join(hub.userHome, '.claude/projects'));
    expect([a.text('user_message_chunk'), a.text(), a.plans()]).toEqual([
      'Remember the walrus',
      'Noted.',
      [['pending Feed it']],
    ]);
    expect(a.calls(id)).toMatchObject([{ title: 'echo fish', status: 'completed' }]);
    await a.set(id, 'mode', 'plan');
    model.plays(tool('TaskUpdate', { taskId: '1', status: 'completed' }));
    await a.prompt(id, 'Go on');
    expect(lastRequest(model)).toContain('Remember the walrus');
    expect(a.plans().at(-1)).toEqual(['completed Feed it']);
  });

  test('a conversation from bare `codex` comes with its history, and goes on natively', async () => {
    const hub = new TestHub();
    const model = await addCodex(hub);
    model.plays(exec('exec_command', { cmd: 'echo fish' }), [{ text: 'Noted.' }]);
    await execa('codex', ['exec', '--skip-git-repo-check', 'Remember the walrus'], inScratch(hub));

    const { id, a } = await adoptOnly(hub, join(hub.userHome, '.codex/sessions'));
    expect([a.text('user_message_chunk'), a.text()]).toEqual(['Remember the walrus', 'Noted.']);
    expect(a.calls(id)).toMatchObject([{ title: 'echo fish', status: 'completed' }]);
    await a.prompt(id, 'Go on');
    expect(lastRequest(model)).toContain('Remember the walrus');
  });
});

describe('fork', () => {
  test.each([
    ['claude', tool('TaskCreate', { subject: 'Step', description: 'x' }), []],
    ['codex', exec('update_plan', { plan: [{ step: 'Step', status: 'pending' }] }), [['pending Step']]],
  ])(
    "%s's fork has the shared history, diverges, and has the checklist that its agent has",
    async (agent, makeStep, forkPlans) => {
      const { hub, model, a, id } = await realSession(agent);
      model.plays(makeStep);
      await a.prompt(id, 'shared-turn');
      const { sessionId: forkId } = await a.request('session/fork', { sessionId: id, cwd: hub.cwd });
      await a.prompt(id, 'parent-only');

      // The fork has had no turn of its own when its agent is stopped.
      await hub.restart();
      const b = await hub.connect({ load: forkId });
      expect([b.text('user_message_chunk'), b.plans()]).toEqual(['shared-turn', forkPlans]);
      await b.prompt(forkId, 'fork-only');
      expect(lastRequest(model).match(/shared-turn|parent-only|fork-only/g)).toEqual(['shared-turn', 'fork-only']);
      await b.prompt(id, 'parent-again');
      expect(lastRequest(model).match(/shared-turn|parent-only|fork-only/g)).toEqual(['shared-turn', 'parent-only']);
    },
  );

  test('it is refused during a turn, and for an agent that cannot fork, leaving nothing behind', async () => {
    const { hub, a, id, agent } = await puppetSession();
    const turn = await begin(a, id, agent);
    expect(await hub.cli(['fork', id])).toMatchObject({ exitCode: 6 });
    turn.end();
    await turn.response;
    expect((await hub.cli(['fork', id])).stderr).toContain('puppet cannot fork');
    expect(await hub.json(['ls'])).toHaveLength(1);
  });

  test("an ACP agent's own fork is used", async () => {
    const { hub, puppets, a, id, agent } = await puppetSession({
      initialize: () => ({ protocolVersion: 1, agentCapabilities: { sessionCapabilities: { fork: {} } } }),
      'session/fork': ({ sessionId }) => ({ sessionId: `${sessionId}-forked` }),
    });
    const turn = await begin(a, id, agent);
    turn.end();
    await turn.response;
    await hub.json(['fork', id, '--name', 'other']);
    await hub.json(['send', 'other', 'diverge']);
    expect((await (await puppets.next()).prompts.next()).params.sessionId).toBe('native-forked');
  });
});

describe('worktrees', () => {
  async function makeRepository(hub) {
    const git = (...args) =>
      execa('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], inScratch(hub));
    mkdirSync(join(hub.cwd, 'src'));
    writeFileSync(join(hub.cwd, 'src/a.txt'), 'base\n');
    writeFileSync(join(hub.cwd, '.gitignore'), '.env\n');
    for (const args of [['init'], ['add', '.'], ['commit', '-m', 'base']]) await git(...args);
    return git;
  }

  test("Claude Code and Codex edit the same file independently, and are listed under the project's folder", async () => {
    const hub = new TestHub();
    const [claude, codex] = [await addClaude(hub), await addCodex(hub)];
    await makeRepository(await hub.start());
    claude.plays(tool('Bash', { command: 'echo claude > src/a.txt' }));
    codex.plays(exec('exec_command', { cmd: 'echo codex > src/a.txt' }));
    await Promise.all([
      hub.json(['run', '--agent', 'claude', '--worktree', '--on-ask', 'allow', 'Edit']),
      hub.json(['run', '--agent', 'codex', '--worktree', '--mode', 'auto', 'Edit']),
    ]);
    const sessions = await hub.json(['ls']);
    for (const { agent, cwd } of sessions) expect(readFileSync(join(cwd, 'src/a.txt'), 'utf8')).toBe(`${agent}\n`);
    expect(readFileSync(join(hub.cwd, 'src/a.txt'), 'utf8')).toBe('base\n');
    expect((await (await hub.connect()).request('session/list', { cwd: hub.cwd })).sessions).toMatchObject([
      { cwd: hub.cwd },
      { cwd: hub.cwd },
    ]);
  });

  test('removing a session keeps edited, untracked and ignored files, and unmerged commits; only a clean worktree goes', async () => {
    const { hub } = await puppetHub();
    expect((await (await hub.start()).cli(['new', '--worktree'])).stderr).toContain('must be in a git repository');
    const git = await makeRepository(hub);
    for (const files of [['a.txt', 'new.txt'], ['.env']]) {
      const { id, cwd, worktree } = await hub.json(['new', '--worktree', '--cwd', 'src']);
      expect(cwd).toBe(join(hub.home, 'worktrees', `project-${id.slice(0, 8)}`, 'src'));
      for (const file of files) writeFileSync(join(cwd, file), 'work');
      expect(await hub.json(['rm', id])).toEqual([
        { id, kept: worktree.root, because: expect.stringContaining(files[0]) },
      ]);
      for (const file of files) expect(readFileSync(join(cwd, file), 'utf8')).toBe('work');
    }

    const { id, cwd, worktree } = await hub.json(['new', '--worktree']);
    await git('-C', cwd, 'commit', '--allow-empty', '-m', 'unmerged');
    expect(await hub.json(['rm', id])).toEqual([{ id, unmerged: worktree.branch }]);
    expect(existsSync(cwd)).toBe(false);
    expect((await git('log', '-1', '--format=%s', worktree.branch)).stdout).toBe('unmerged');

    const parent = await hub.json(['new', '--worktree']);
    await hub.json(['rm', (await hub.json(['fork', parent.id])).id]);
    expect(existsSync(parent.cwd)).toBe(true);
  });
});

describe('search and export', () => {
  const marked = ({ snippet }) => snippet.map(({ text, match }) => (match ? `[${text}]` : text)).join('');

  test('it finds prompts, replies and output in any script, takes no syntax, and opens at the match', async () => {
    const { hub, a, id, agent } = await puppetSession();
    const find = async (query) => (await a.request('_acphub/search', { query })).hits.map(marked);
    await begin(a, id, agent, 'Fix the Café menu');
    for (const [index, words] of [
      '数据库连接失败了',
      'Ошибка Подключения',
      'การเชื่อมต่อล้มเหลว',
      'कनेक्शन विफल',
      'a "NEAR" OR * miss',
      'before\0walrus',
      `q${'\u20d0'.repeat(200)}`,
      `q${' \u20d0'.repeat(10)} z`,
    ].entries()) {
      agent.update('tool_call', { toolCallId: `call-${index}`, title: 'Run', content: output(words) });
    }
    agent.say('A word split: hippo');
    await a.sees('hippo');
    expect(await find('cafe')).toEqual(['Fix the [Café] menu']);
    agent.say('potamus');
    for (let index = 0; index < 20; index++)
      agent.update('tool_call', { toolCallId: `filler-${index}`, title: 'Run', content: output('x '.repeat(20_000)) });
    agent.say('end');
    await a.sees('end');

    expect(await find('hippopotamus')).toEqual(['A word split: [hippopotamus]']);
    expect(await find('连接')).toEqual(['Run 数据库[连接]失败了']);
    expect(await find('подключ')).toEqual(['Run Ошибка [Подключ]ения']);
    for (const query of [
      'walrus',
      `"q${' \u20d0'.repeat(10)} z"`,
      'ล้มเหลว',
      'विफल',
      '"near or"',
      'NEAR( OR *',
      '"miss',
    ])
      expect(await find(query), query).toHaveLength(1);
    for (const query of ['', '***', '"', 'text:cafe', '接连']) expect(await find(query), query).toEqual([]);

    const [hit] = await hub.json(['search', 'ошибка']);
    const session = await (await hub.client()).open(id);
    const found = () => session.view.get().entries.some((entry) => anchorOf(entry) === hit.anchor);
    expect(found()).toBe(false);
    await session.loadBackTo(hit.seq);
    expect(found()).toBe(true);
  });

  test('it is limited to what the caller may see, forgets a deleted session, and is rebuilt if damaged', async () => {
    const { hub, a, id } = await puppetSession({ 'session/prompt': (_, agent) => agent.turn.end() });
    const other = await a.create();
    for (const sessionId of [id, other])
      await a.prompt(sessionId, `walrus ${sessionId === id ? 'mine' : 'confidential'}`);
    const guest = await hub.client({ token: (await hub.invite('viewer', id)).token });
    expect((await guest.request('_acphub/search', { query: 'walrus' })).hits).toMatchObject([{ sessionId: id }]);
    expect(await hub.json(['search', 'walrus'])).toHaveLength(2);

    await hub.json(['rm', other]);
    expect(await hub.json(['search', 'confidential'])).toEqual([]);
    await hub.kill('SIGTERM');
    for (const suffix of ['-wal', '-shm']) rmSync(join(hub.home, `search.db${suffix}`), { force: true });
    writeFileSync(join(hub.home, 'search.db'), 'garbage'.repeat(1000));
    expect(await (await hub.start()).json(['search', 'walrus'])).toMatchObject([{ sessionId: id }]);
  });

  test('export gives Markdown and JSON Lines, with nothing shortened', async () => {
    const { hub, a, id, agent } = await puppetSession();
    const long = `start${'x'.repeat(100_000)}`;
    const turn = await begin(a, id, agent, 'Dump it');
    agent.update('plan', { entries: steps('completed', 'pending') });
    agent.update('tool_call', { toolCallId: 'call', title: 'Dump', status: 'completed', content: output(long) });
    agent.say('Here it is.');
    turn.end();
    await turn.response;

    const { stdout: markdown } = await hub.cli(['export', id]);
    expect(markdown.replace(long, 'LONG')).toMatch(
      /^# Dump it\n.*> Dump it\n\n\*\*Dump\*\*\n\n```\nLONG\n```\n\nHere it is\.\n.*- \[x\] Step 1\n- \[ \] Step 2$/s,
    );
    const [header, ...events] = (await hub.cli(['export', id, '--format', 'jsonl'])).stdout
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(header).toMatchObject({ type: 'session', id });
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
    expect(events.find(({ update }) => update?.toolCallId).update.content).toEqual(output(long));
  });
});
