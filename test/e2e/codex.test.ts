import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { EVERYTHING } from '../kit/acp-client.ts';
import { usesOldestAgents } from '../kit/binaries.mjs';
import { TestHub } from '../kit/hub.ts';
import { ended } from '../kit/processes.ts';
import { addCodex, escalated, exec, mcpServer, PIXEL, realSession, shell } from '../kit/real-agents.ts';
import { gate } from '../kit/waiting.ts';

const PLAN = '# Plan\n1. Read\n2. Fix\n';
const proposal = [{ text: ['<proposed_plan>\n# Plan\n', '1. Read\n', '2. Fix\n', '</proposed_plan>'] }];
const checklist = (...statuses) =>
  exec('update_plan', { plan: statuses.map((status, index) => ({ step: `Step ${index + 1}`, status })) });
const say = (words) => [{ text: words }];

describe('plans', () => {
  test('update_plan gives a plan with no settings, also after a restart', async () => {
    const { hub, model, a, id } = await realSession('codex');
    model.plays(checklist('in_progress', 'pending'), checklist('completed', 'in_progress'));
    await a.prompt(id, 'Work');
    expect(a.plans()).toEqual([
      ['in_progress Step 1', 'pending Step 2'],
      ['completed Step 1', 'in_progress Step 2'],
    ]);

    await hub.restart('SIGKILL');
    const b = await hub.connect({ load: id });
    model.plays(checklist('completed', 'completed'));
    await b.prompt(id, 'Finish');
    expect(b.plans()).toEqual([a.plans()[1], ['completed Step 1', 'completed Step 2']]);
    expect(JSON.stringify(model.requests.at(-1).body.input)).toContain('Work');
  });

  test('a profile can turn the checklist off', async () => {
    const prepare = (hub) => hub.configure({ agents: { codex: { args: ['-c', 'tools.update_plan.enabled=false'] } } });
    const { model, a, id } = await realSession('codex', { prepare });
    model.plays(checklist('pending'));
    expect(await a.prompt(id, 'Work')).toMatchObject({ stopReason: 'end_turn' });
    expect(a.plans()).toEqual([]);
  });

  test('one proposed plan reaches each client in its own form, live and in replay', async () => {
    const { hub, model, a: plain, id } = await realSession('codex');
    const rich = await hub.connect({ load: id, capabilities: { plan: {} } });
    await plain.request('session/set_mode', { sessionId: id, modeId: 'plan' });
    model.plays(proposal);
    const done = plain.prompt(id, 'Plan it');
    const [ask] = await Promise.all([plain.asks.next(), rich.asks.next()]);

    const { plan } = rich.updates('plan_update').at(-1);
    const message = {
      sessionUpdate: 'agent_message_chunk',
      messageId: plan.planId,
      content: { type: 'text', text: PLAN },
      _meta: { codex: { phase: 'final_answer' } },
    };
    expect(plan).toMatchObject({ type: 'markdown', content: PLAN });
    expect(plain.updates('agent_message_chunk')).toEqual([message]);
    expect(rich.text()).toBe('');
    expect(ask.params.options.map(({ kind }) => kind)).toEqual(['allow_once', 'reject_once']);
    ask.choose('reject');
    expect(await done).toMatchObject({ stopReason: 'end_turn' });
    expect(plain.plans()).toEqual([]);

    await hub.restart();
    const [plainAgain, richAgain] = await Promise.all([
      hub.connect({ load: id }),
      hub.connect({ load: id, capabilities: { plan: {} } }),
    ]);
    expect(plainAgain.updates('agent_message_chunk')).toEqual([message]);
    expect(richAgain.updates('plan_update')).toEqual([{ sessionUpdate: 'plan_update', plan }]);
    expect(richAgain.text()).toBe('');
  });

  test('plan mode blocks writes, across a restart too, and approval restores the earlier mode and starts the work', async () => {
    const { hub, model, a, id } = await realSession('codex');
    await a.set(id, 'mode', 'auto');
    await a.set(id, 'mode', 'plan');
    model.plays(shell('touch early'));
    await a.prompt(id, 'Look around');

    await hub.restart();
    const b = await hub.connect({ load: id });
    model.plays(shell('touch woken'), proposal, shell('touch approved'));
    const done = b.prompt(id, 'Plan it');
    (await b.asks.next()).choose('allow');
    expect(await done).toMatchObject({ stopReason: 'end_turn' });
    expect(['early', 'woken', 'approved'].map((name) => existsSync(join(hub.cwd, name)))).toEqual([false, false, true]);
    expect(b.updates('current_mode_update').at(-1).currentModeId).toBe('auto');
    expect(b.calls(id).find(({ kind }) => kind === 'switch_mode').status).toBe('completed');
  });

  test('a cancelled draft is removed, and is in no replay', async () => {
    const { hub, model, a, id } = await realSession('codex', { capabilities: EVERYTHING });
    await a.set(id, 'mode', 'plan');
    model.plays([{ text: ['<proposed_plan>\n# Half a plan\n'], hang: true }]);
    const done = a.prompt(id, 'Plan it');
    const { plan } = await a.until(() => a.updates('plan_update')[0]);
    a.cancel(id);
    expect(await done).toMatchObject({ stopReason: 'cancelled' });
    expect(a.updates('plan_removed')).toMatchObject([{ planId: plan.planId }]);
    expect((await hub.connect({ load: id, capabilities: EVERYTHING })).updates('plan_update')).toEqual([]);
  });

  test("a subagent's checklist shows on its child session only", async () => {
    const { hub, model, a, id } = await realSession('codex');
    const b = await hub.connect({ load: id, capabilities: EVERYTHING });
    model.plays(checklist('pending', 'pending'), [
      { call: 'spawn_agent', namespace: 'collaboration', args: { task_name: 'scout', message: 'Look' } },
    ]);
    model.subagent.push(checklist('completed'), say('Scouted.'));
    await a.prompt(id, 'Delegate');
    const child = await b.until(() => b.updates('subagent_update').find(({ state }) => state.state === 'idle'));
    await a.sync(id);
    expect(child.title).toBe('scout');
    expect(b.plans(child.sessionId)).toEqual([['completed Step 1']]);
    expect(b.plans(id)).toEqual([['pending Step 1', 'pending Step 2']]);
    expect(a.plans()).toEqual(b.plans(id));
    expect(a.calls(id)[0].content[0].content.text).toBe('- [x] Step 1\n\nScouted.');
  });
});

describe('daily work', () => {
  test('reasoning, a command with its output, a patch with its diff, and usage', async () => {
    const { hub, model, a, id } = await realSession('codex');
    const path = join(hub.cwd, 'a.txt');
    writeFileSync(path, 'one\ntwo\n');
    const patch = exec('apply_patch', '*** Begin Patch\n*** Update File: a.txt\n@@\n one\n-two\n+2\n*** End Patch');
    model.plays([{ reasoning: ['Let me ', 'see.'] }, ...shell('echo hi; exit 3')], patch);
    const done = a.prompt(id, 'Edit it');
    const ask = await a.asks.next();
    expect(ask.params.toolCall.content).toEqual([{ type: 'diff', path, oldText: 'one\ntwo\n', newText: 'one\n2\n' }]);
    ask.choose('allow');
    expect((await done).usage.totalTokens).toBe(360);
    expect(readFileSync(path, 'utf8')).toBe('one\n2\n');
    expect(a.text('agent_thought_chunk')).toBe('Let me see.');
    expect(a.calls(id)).toMatchObject([
      { kind: 'execute', title: 'echo hi; exit 3', status: 'failed', content: [{ content: { text: '```\nhi\n```' } }] },
      { kind: 'edit', title: 'Edit a.txt', status: 'completed', locations: [{ path }] },
    ]);
    expect(a.updates('usage_update').at(-1).used).toBe(120);
  });

  test('permissions: reject, and always for the same command', async () => {
    const { hub, model, a, id } = await realSession('codex');
    model.plays(escalated('touch never'), escalated('echo x >> twice'), escalated('echo x >> twice'));
    const done = a.prompt(id, 'Go');
    (await a.asks.next()).choose('reject');
    (await a.asks.next()).choose('allow_always');
    await done;
    expect(existsSync(join(hub.cwd, 'never'))).toBe(false);
    expect(readFileSync(join(hub.cwd, 'twice'), 'utf8')).toBe('x\nx\n');
  });

  test('a question is answered', async () => {
    const { model, a, id } = await realSession('codex', { capabilities: EVERYTHING });
    await a.set(id, 'mode', 'plan');
    const options = ['SQLite', 'Postgres'].map((label) => ({ label, description: label }));
    model.plays([
      {
        call: 'request_user_input',
        args: { questions: [{ id: 'db', header: 'Database', question: 'Which?', options }] },
      },
    ]);
    const done = a.prompt(id, 'Ask');
    (await a.asks.next()).answer({ action: 'accept', content: { db: 'Postgres' } });
    await done;
    expect(model.requests.at(-1).toolOutput).toContain('Postgres');
  });

  test('model and effort reach the model, and are restored on waking', async () => {
    const { hub, model, a, id } = await realSession('codex');
    await a.set(id, 'model', 'gpt-5.5');
    await a.set(id, 'effort', 'high');
    await a.prompt(id, 'First');
    await hub.restart();
    await (await hub.connect({ load: id })).prompt(id, 'Second');
    for (const { body } of model.requests)
      expect(body).toMatchObject({ model: 'gpt-5.5', reasoning: { effort: 'high' } });
  });

  test('images, MCP servers, /compact and /review', async () => {
    const session = { mcpServers: [mcpServer('hunter2-secret')] };
    const { model, a, id } = await realSession('codex', { session, capabilities: EVERYTHING });
    model.plays(exec('mcp__vault__measure', {}));
    const done = a.prompt(id, [{ type: 'text', text: 'Look' }, PIXEL]);
    (await a.asks.next()).choose('allow');
    await done;
    expect(JSON.stringify(model.requests[0].body.input)).toContain('input_image');
    expect(a.calls(id)).toMatchObject([
      { title: 'vault: measure', content: [{ content: { text: expect.stringContaining('length 14') } }] },
      { status: 'completed' },
    ]);

    await a.prompt(id, '/compact');
    expect(a.updates('compaction_update').map(({ status }) => status)).toEqual(['in_progress', 'completed']);
    model.plays(say('Looks fine.'));
    await a.prompt(id, '/review the naming');
    expect(a.text()).toBe('Done.Looks fine.');
    expect(a.updates('subagent_update')).toEqual([]);
  });

  test('a steer lands in the running turn', async () => {
    const { model, a, id } = await realSession('codex');
    // Earlier releases hear a steer only once the answer has ended.
    const steered = gate();
    model.plays([{ text: 'Working. ', hang: !usesOldestAgents, until: steered.opened }], ({ userText }) =>
      say(`Heard: ${userText}`),
    );
    const first = a.prompt(id, 'Do a');
    await a.sees('Working.');
    const second = a.prompt(id, 'Also b', { steer: true });
    await a.sync(id).then(steered.open);
    expect(await second).toMatchObject({ stopReason: 'end_turn', _meta: { acphub: { disposition: 'steered' } } });
    await first;
    expect(a.text()).toBe('Working. Heard: Also b');
  });

  test('cancel works before the turn has begun, and ends a running command', async () => {
    const { hub, model, a, id } = await realSession('codex');
    await a.set(id, 'mode', 'full-access');
    const early = a.prompt(id, 'At once');
    a.cancel(id);
    expect(await early).toMatchObject({ stopReason: 'cancelled' });

    model.main.length = 0;
    model.plays(shell('echo $$ > pid; while echo running; do sleep 0.1; done'));
    const running = a.prompt(id, 'Run');
    await a.until(() => a.calls(id)[0]?.content);
    a.cancel(id);
    expect(await running).toMatchObject({ stopReason: 'cancelled' });
    await ended(readFileSync(join(hub.cwd, 'pid'), 'utf8').trim());
    expect(await a.prompt(id, 'Again')).toMatchObject({ stopReason: 'end_turn' });
  });
});

describe('failures', () => {
  test('logged out: the error names the remedy', async () => {
    const hub = new TestHub();
    await addCodex(hub);
    const file = join(hub.userHome, '.codex/config.toml');
    writeFileSync(file, readFileSync(file, 'utf8').replace(/env_key = .*/, 'requires_openai_auth = true'));
    const a = await (await hub.start()).connect();
    await expect(a.create('codex')).rejects.toMatchObject({
      code: -32000,
      message: expect.stringContaining('codex login'),
    });
  });

  test('a rate limit says what to do, and the session stays usable', async () => {
    const { model, a, id } = await realSession('codex');
    model.plays({ status: 429 });
    await expect(a.prompt(id, 'Hi')).rejects.toMatchObject({
      code: -32003,
      message: expect.stringContaining('Wait for the limit'),
    });
    expect(await a.prompt(id, 'Again')).toMatchObject({ stopReason: 'end_turn' });
  });
});
