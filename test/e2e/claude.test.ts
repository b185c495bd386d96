import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { EVERYTHING } from '../kit/acp-client.ts';
import { claudeSettings } from '../kit/lived-in.ts';
import { bash, mcpServer, PIXEL, realSession, tool } from '../kit/real-agents.ts';
import { gate } from '../kit/waiting.ts';

const create = (subject, more) => tool('TaskCreate', { subject, description: subject, ...more });
const update = (taskId, change) => tool('TaskUpdate', { taskId, ...change });
const delegate = (background) =>
  tool('Agent', {
    description: 'Scout',
    prompt: 'Look around.',
    subagent_type: 'general-purpose',
    run_in_background: background,
  });

function taskFiles(hub) {
  const lists = join(hub.userHome, '.claude/tasks');
  return readdirSync(lists, { recursive: true })
    .filter((name) => name.endsWith('.json'))
    .map((name) => JSON.parse(readFileSync(join(lists, name), 'utf8')))
    .sort((a, b) => a.id - b.id)
    .map(({ status, subject }) => `${status} ${subject}`);
}

const valuesOf = ({ configOptions }) =>
  Object.fromEntries(configOptions.map(({ id, currentValue }) => [id, currentValue]));

describe('the checklist', () => {
  test("two clients get one plan per change, and the last equals Claude's task files, across a restart too", async () => {
    const { hub, model, a, id } = await realSession('claude');
    const b = await hub.connect({ load: id, capabilities: EVERYTHING });
    model.plays(
      create('Parse', { activeForm: 'Parsing' }),
      create('Test'),
      create('Ship'),
      update('1', { status: 'in_progress' }),
      update('1', { status: 'in_progress' }),
      update('1', { status: 'completed' }),
      update('2', { subject: 'Test well' }),
      update('3', { status: 'deleted' }),
      tool('TaskList'),
    );
    expect(await a.prompt(id, 'Work')).toMatchObject({ stopReason: 'end_turn' });
    await b.sync(id);

    expect(a.plans()).toEqual([
      ['pending Parse'],
      ['pending Parse', 'pending Test'],
      ['pending Parse', 'pending Test', 'pending Ship'],
      ['in_progress Parse', 'pending Test', 'pending Ship'],
      ['completed Parse', 'pending Test', 'pending Ship'],
      ['completed Parse', 'pending Test well', 'pending Ship'],
      ['completed Parse', 'pending Test well'],
    ]);
    expect(b.plans()).toEqual(a.plans());
    expect(a.plans().at(-1)).toEqual(taskFiles(hub));
    expect(a.updates('plan')[3].entries[0]._meta.acphub.activeForm).toBe('Parsing');
    expect(a.calls(id)).toEqual([]);

    await hub.restart('SIGKILL');
    const c = await hub.connect({ load: id });
    expect(c.plans()).toEqual([['completed Parse', 'pending Test well']]);
    model.plays(update('2', { status: 'completed' }), create('Release'));
    await c.prompt(id, 'Go on');
    expect(c.plans().at(-1)).toEqual(['completed Parse', 'completed Test well', 'pending Release']);
    expect(c.plans().at(-1)).toEqual(taskFiles(hub));
  });

  test('a failed or vetoed call changes nothing, and shows as a failed call', async () => {
    const veto = (command) => [{ hooks: [{ type: 'command', command }] }];
    const hooks = {
      TaskCreated: veto('grep -q Forbidden && exit 2; exit 0'),
      TaskCompleted: veto('echo tests are red >&2; exit 2'),
    };
    const { hub, model, a, id } = await realSession('claude', { prepare: (hub) => claudeSettings(hub, { hooks }) });
    model.plays(
      create('Allowed'),
      create('Forbidden'),
      update('1', { status: 'completed', subject: 'Renamed' }),
      update('99', { status: 'in_progress' }),
      update('1', { status: 'done' }),
    );
    await a.prompt(id, 'Work');
    expect(a.plans()).toEqual([['pending Allowed']]);
    expect(taskFiles(hub)).toEqual(['pending Allowed']);
    expect(a.calls(id).map(({ status }) => status)).toEqual(['failed', 'failed', 'failed', 'failed']);
  });

  test("a subagent's tasks show on its child session only, and it can tick its parent's", async () => {
    const { hub, model, a, id } = await realSession('claude');
    const b = await hub.connect({ load: id, capabilities: EVERYTHING });
    model.plays(create('Parent task'), delegate(false), tool('TaskList'));
    model.subagent.push(
      create('Child task'),
      create('Scrap'),
      update('3', { status: 'deleted' }),
      update('2', { status: 'in_progress' }),
      tool('TaskGet', { taskId: '2' }),
      tool('TaskList'),
      update('1', { status: 'completed' }),
      'Scouted.',
    );
    await a.prompt(id, 'Delegate');
    await b.sync(id);

    const child = b.updates('subagent_update')[0].sessionId;
    expect(a.plans()).toEqual([['pending Parent task'], ['completed Parent task']]);
    expect(b.plans(id)).toEqual(a.plans());
    expect(b.plans(child).at(-1)).toEqual(['in_progress Child task']);
    expect(b.calls(child)).toEqual([]);
    expect(b.text('agent_message_chunk', child)).toBe('Scouted.');
    expect(a.calls(id)).toMatchObject([{ title: 'Scout', status: 'completed' }]);
    expect(a.calls(id)[0].content[0].content.text).toMatch(/Child task.*Scouted\./s);

    await hub.restart();
    const c = await hub.connect({ load: id });
    model.plays(tool('TaskList'));
    await c.prompt(id, 'List them');
    expect(c.plans()).toEqual([['completed Parent task']]);
    const late = await hub.connect({ load: id, capabilities: EVERYTHING });
    expect([late.plans(child), (await late.sync(id)).state.subagents]).toEqual([[['in_progress Child task']], []]);
  });

  test('it lasts through /compact and empties on /clear, whose new conversation is the one resumed', async () => {
    const { hub, model, a, id } = await realSession('claude', { capabilities: EVERYTHING });
    model.plays(create('One'));
    await a.prompt(id, 'Before the clear');
    await a.prompt(id, '/compact');
    expect(a.updates('compaction_update').map(({ status }) => status)).toEqual(['in_progress', 'completed']);
    expect(a.plans()).toEqual([['pending One']]);

    await a.prompt(id, '/clear');
    expect(a.plans().at(-1)).toEqual([]);
    await a.prompt(id, 'After the clear');
    await hub.restart();
    await (await hub.connect({ load: id })).prompt(id, 'Again');
    const history = JSON.stringify(model.requests.at(-1).body.messages);
    expect(history).toContain('After the clear');
    expect(history).not.toContain('Before the clear');
  });
});

describe('daily work', () => {
  test('text, thinking, tool calls with diffs and output, usage and cost', async () => {
    const { hub, model, a, id } = await realSession('claude');
    const path = join(hub.cwd, 'a.txt');
    writeFileSync(path, 'one\n');
    await a.request('session/set_mode', { sessionId: id, modeId: 'acceptEdits' });
    model.plays(
      {
        content: [{ type: 'thinking', thinking: 'Let me see.' }, 'Reading.', tool('Read', { file_path: path })],
        chunkSize: 3,
      },
      tool('Edit', { file_path: path, old_string: 'one', new_string: 'two' }),
      bash('cat a.txt'),
    );
    const { usage } = await a.prompt(id, 'Edit it');

    expect(a.text('agent_thought_chunk')).toBe('Let me see.');
    expect(a.text()).toBe('Reading.Done.');
    expect(a.calls(id)).toMatchObject([
      { kind: 'read', title: 'Read a.txt', locations: [{ path }], status: 'completed' },
      { kind: 'edit', content: [{ type: 'diff', path, oldText: 'one', newText: 'two' }], status: 'completed' },
      { kind: 'execute', title: 'cat a.txt', content: [{ content: { text: '```\ntwo\n```' } }], status: 'completed' },
    ]);
    expect(usage.outputTokens).toBeGreaterThan(0);
    expect(a.updates('usage_update').at(-1)).toMatchObject({ size: 1_000_000, cost: { currency: 'USD' } });
    expect(a.updates('available_commands_update')[0].availableCommands.map(({ name }) => name)).toContain('compact');
    expect((await hub.connect({ load: id })).screen[id].items.slice(1)).toEqual(a.screen[id].items);
  });

  test('permissions: once, reject, and an always that grants only what it says', async () => {
    const { hub, model, a, id } = await realSession('claude');
    model.plays(bash('touch once'), bash('touch never'), bash('node -e 0'), bash('node -e 0'), bash('touch other'));
    const done = a.prompt(id, 'Go');
    (await a.asks.next()).choose('allow');
    (await a.asks.next()).choose('reject');
    const always = await a.asks.next();
    expect(always.params.options[1]).toMatchObject({
      kind: 'allow_always',
      name: 'Always allow Bash(node -e 0) in this project',
    });
    always.choose('allow_always');
    const last = await a.asks.next();
    expect(last.params.toolCall.title).toBe('touch other');
    last.choose('allow_always');
    await done;
    expect(readdirSync(hub.cwd).sort()).toEqual(['.claude', 'once', 'other']);
    expect(a.updates('current_mode_update')).toEqual([]);
  });

  test('a question is a form, or permission options for a client without forms', async () => {
    const { hub, model, a, id } = await realSession('claude');
    const b = await hub.connect({ load: id, capabilities: EVERYTHING });
    const options = ['SQLite', 'Postgres'].map((label) => ({ label, description: label }));
    const question = tool('AskUserQuestion', {
      questions: [{ question: 'Which database?', header: 'Database', multiSelect: false, options }],
    });
    model.plays(question, question);
    const done = a.prompt(id, 'Ask');
    (await a.asks.next()).choose('Postgres');
    await (await b.asks.next()).withdrawn;
    (await b.asks.next()).answer({ action: 'accept', content: { q1_other: 'DuckDB' } });
    await done;
    const results = model.requests.flatMap(({ toolResults }) => toolResults.map(({ content }) => content));
    expect(results).toEqual([expect.stringContaining('"Postgres"'), expect.stringContaining('"DuckDB"')]);
  });

  test('plan mode: the text comes before the request, and approval leaves the mode', async () => {
    const { hub, model, a, id } = await realSession('claude');
    const b = await hub.connect({ load: id, capabilities: EVERYTHING });
    await a.set(id, 'mode', 'plan');
    model.plays(
      ({ body }) => [
        tool('Write', {
          file_path: /\/[^\s"`]+\/plans\/[\w-]+\.md/.exec(JSON.stringify(body))[0],
          content: '# Plan\n',
        }),
        tool('ExitPlanMode'),
      ],
      tool('ExitPlanMode'),
    );
    const done = a.prompt(id, 'Plan it');
    const first = await a.asks.next();
    await b.asks.next();
    expect(a.text()).toBe('# Plan\n');
    expect(b.updates('plan_update')).toMatchObject([{ plan: { type: 'markdown', content: '# Plan\n' } }]);
    first.choose('reject');
    const second = await a.asks.next();
    expect(a.updates('current_mode_update').at(-1).currentModeId).toBe('plan');
    second.choose('allow_edits');
    await done;
    expect(a.updates('current_mode_update').at(-1).currentModeId).toBe('acceptEdits');
  });

  test('mode, model and effort reach the model, and are restored on waking', async () => {
    const { hub, model, a, id } = await realSession('claude');
    await a.set(id, 'model', 'sonnet');
    await a.set(id, 'effort', 'low');
    const chosen = { mode: 'acceptEdits', model: 'sonnet', effort: 'low' };
    expect(valuesOf(await a.set(id, 'mode', 'acceptEdits'))).toEqual(chosen);
    await a.prompt(id, 'First');

    await hub.restart();
    const b = await hub.connect({ load: id });
    model.plays(tool('Write', { file_path: join(hub.cwd, 'unasked'), content: 'x' }));
    await b.prompt(id, 'Second');
    expect(model.requests.at(-1).body).toMatchObject({
      model: expect.stringContaining('sonnet'),
      output_config: { effort: 'low' },
    });
    expect(JSON.stringify(model.requests.at(-1).body.messages)).toContain('First');
    expect(existsSync(join(hub.cwd, 'unasked'))).toBe(true);
    expect(valuesOf(await b.load(id))).toEqual(chosen);
    expect(b.updates('usage_update').at(-1).cost.amount).toBeGreaterThan(a.updates('usage_update').at(-1).cost.amount);

    await b.prompt(id, '/model opus');
    await b.until(() => b.updates('config_option_update').some((options) => valuesOf(options).model !== 'sonnet'));
  });

  test('images, file references and MCP servers, whose secrets reach no client and no log', async () => {
    const { hub, model, a, id } = await realSession('claude', {
      session: { mcpServers: [mcpServer('hunter2-secret')] },
    });
    model.plays(tool('mcp__vault__measure'));
    const done = a.prompt(id, [
      { type: 'text', text: 'Look' },
      PIXEL,
      { type: 'resource_link', name: 'a b.ts', uri: 'file:///src/a%20b.ts' },
      { type: 'resource', resource: { uri: 'file:///notes.md', text: 'embedded notes' } },
    ]);
    (await a.asks.next()).choose('allow');
    await done;
    const sent = JSON.stringify(model.requests.find(({ kind }) => kind === 'turn').body.messages);
    for (const part of ['"type":"image"', '/src/a b.ts', 'embedded notes']) expect(sent).toContain(part);
    expect(a.calls(id)).toMatchObject([
      { title: 'vault: measure', content: [{ content: { text: expect.stringContaining('length 14') } }] },
    ]);
    expect(JSON.stringify([a.messages, await a.sync(id), hub.log])).not.toContain('hunter2');
  });

  test('a steer lands in the running turn', async () => {
    const { model, a, id } = await realSession('claude');
    model.plays(bash('touch a'), ({ body }) =>
      JSON.stringify(body.messages).includes('Also b') ? 'Steered.' : 'Missed.',
    );
    const first = a.prompt(id, 'Do a');
    const ask = await a.asks.next();
    const steer = await a.request('_acphub/send', {
      sessionId: id,
      prompt: [{ type: 'text', text: 'Also b' }],
      steer: true,
    });
    expect(steer.disposition).toBe('steered');
    ask.choose('allow');
    await first;
    expect(a.text()).toBe('Steered.');
  });

  test('cancel ends the turn, its ask and its call, at any moment', async () => {
    const { model, a, id } = await realSession('claude');
    const early = a.prompt(id, 'At once');
    a.cancel(id);
    expect(await early).toMatchObject({ stopReason: 'cancelled' });

    model.plays(bash('touch a'));
    const asking = a.prompt(id, 'Ask');
    const ask = await a.asks.next();
    a.cancel(id);
    expect(await asking).toMatchObject({ stopReason: 'cancelled' });
    await ask.withdrawn;
    expect(a.calls(id)).toMatchObject([{ status: 'failed' }]);
    expect(await a.prompt(id, 'Again')).toMatchObject({ stopReason: 'end_turn' });
  });

  test('a background subagent outlives the turn, asks, and makes Claude start a turn by itself', async () => {
    const { hub, model, a, id } = await realSession('claude');
    const turnOver = gate();
    model.plays(delegate(true), 'Delegated.', 'The scout is back.');
    model.subagent.push(() => turnOver.opened.then(() => bash('touch child')));
    await a.prompt(id, 'Delegate');
    await hub.shows(id, ({ status }) => status === 'background');
    turnOver.open();
    const ask = await a.asks.next();
    expect(ask.params).toMatchObject({ sessionId: id, toolCall: { title: '[Scout] touch child' } });
    ask.choose('allow');
    await a.sees('The scout is back.');
    await hub.shows(id, ({ status }) => status === 'idle');
  });

  test("Claude is denied the hub's own files", async () => {
    const { hub, model, a, id } = await realSession('claude', { prepare: (hub) => hub.configure({}) });
    await a.set(id, 'mode', 'acceptEdits');
    model.plays(
      tool('Read', { file_path: join(hub.home, 'config.json') }),
      bash(`cat ${join(hub.home, 'config.json')}`),
      tool('Read', { file_path: join(hub.home, 'acphub.db-wal') }),
      tool('Write', { file_path: join(hub.home, 'proofs/forged'), content: '' }),
    );
    await a.prompt(id, 'Look at the hub');
    expect(a.calls(id).map(({ status }) => status)).toEqual(['failed', 'failed', 'failed', 'failed']);
  });
});

describe('failures', () => {
  test('logged out: the error names the remedy', async () => {
    const { a, id } = await realSession('claude', { prepare: (hub) => delete hub.env.ANTHROPIC_API_KEY });
    await expect(a.prompt(id, 'Hi')).rejects.toMatchObject({
      code: -32000,
      message: expect.stringContaining('claude auth login'),
    });
  });

  test('retries show while they happen, and a rate limit says what to do', async () => {
    const prepare = (hub) => Object.assign(hub.env, { CLAUDE_CODE_MAX_RETRIES: '1' });
    const { model, a, id } = await realSession('claude', { prepare, capabilities: EVERYTHING });
    const seen = a.until(() => a.updates('notice').some(({ title }) => title === 'Retrying (1 of 1)'));
    model.plays({ status: 429 }, () => seen.then(() => ({ status: 429 })));
    await expect(a.prompt(id, 'Hi')).rejects.toMatchObject({
      code: -32003,
      message: expect.stringContaining('Wait for the limit'),
    });
    expect(await a.prompt(id, 'Again')).toMatchObject({ stopReason: 'end_turn' });
  });

  test('text from a dropped stream is left out of the history and of what `run` prints', async () => {
    const { hub, model } = await realSession('claude');
    model.plays(
      { content: ['void void void void'], chunkSize: 5, chunkDelayMs: 20, dropAfterChunks: 2 },
      'Second attempt.',
    );
    expect((await hub.cli(['run', '--agent', 'claude', 'Hi'])).stdout).toBe('Second attempt.');
    const [{ id }] = await hub.json(['ls']);
    expect((await hub.connect({ load: id })).text()).toBe('Second attempt.');
  });

  test('when Claude has lost the conversation, clients are told and the prompt still runs', async () => {
    const { hub, model, a, id } = await realSession('claude');
    model.plays(create('One'));
    await a.prompt(id, 'First');
    await hub.restart();
    rmSync(join(hub.userHome, '.claude/projects'), { recursive: true });
    const b = await hub.connect({ load: id });
    expect(await b.prompt(id, 'Second')).toMatchObject({ stopReason: 'end_turn' });
    expect(b.calls(id)).toMatchObject([{ title: 'The agent lost its context' }]);
    expect(b.plans().at(-1)).toEqual([]);
  });
});
