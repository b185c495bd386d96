import { existsSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { describe, expect, test } from 'vitest';
import { puppetHub, TestHub } from '../kit/hub.ts';
import { output, steps } from '../kit/puppets.ts';
import { addClaude, addCodex, PIXEL } from '../kit/real-agents.ts';

const HOSTILE = 'a\u001b]52;c;ZXZpbA==\u0007\u001b[2J\u009b31m\rb\u202e';
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what must not get through
const CONTROL = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u202e]/;

async function named(options) {
  const { hub, puppets } = await puppetHub(options);
  await hub.start();
  const { id } = await hub.json(['new', '--name', 'work']);
  return { hub, puppets, id, agent: await puppets.next() };
}

async function lineMatching(stream, pattern) {
  for await (const line of createInterface({ input: stream })) if (pattern.test(line)) return line;
  throw new Error(`No line matched ${pattern}`);
}

test('a script drives a session from start to finish', async () => {
  const { hub, id, agent } = await named();
  expect(await hub.json(['set', 'work', 'mode', 'plan'])).toMatchObject([{ id: 'mode', currentValue: 'plan' }]);
  expect(await hub.json(['send', 'work', 'first', '--key', 'once'])).toMatchObject({ disposition: 'started' });
  expect(await hub.json(['send', id.slice(0, 4), 'second'])).toMatchObject({ disposition: 'queued' });
  const turn = await agent.prompts.next();
  agent.update('plan', { entries: steps('completed', 'in_progress') });
  const answers = Promise.all([agent.ask('one'), agent.ask('two')]);

  expect((await hub.cli(['wait', 'work', '--for', 'action'])).stdout).toBe('needs_action');
  expect((await hub.cli(['plan', 'work'])).stdout).toBe('[x] Step 1\n[>] Step 2');
  expect((await hub.cli(['ls'])).stdout).toMatch(/work +puppet +project +needs action +1\/2 +one/);
  expect((await hub.cli(['status', 'work'])).stdout).toMatch(
    /mode: +plan.*Queue:\n +owner: second.*--option yes: Yes/s,
  );
  await hub.json(['approve', 'work']);
  await hub.json(['deny', 'work']);
  expect(await answers).toEqual(['yes', 'no']);
  agent.say('Reply');
  turn.end();
  await agent.prompts.next();
  expect(await hub.json(['cancel', 'work'])).toMatchObject({ cancelled: true });
  expect(await hub.json(['wait', 'work'])).toMatchObject({ status: 'idle', outcome: { stopReason: 'cancelled' } });
  expect(await hub.json(['send', 'work', 'first', '--key', 'once'])).toMatchObject({ disposition: 'ended' });
  expect((await hub.cli(['log', 'work'])).stdout).toMatch(
    /^owner> first.*owner: Yes · one.*Reply\n\nowner> second\n.*\[cancelled\]$/s,
  );

  await hub.json(['rename', 'work', 'done']);
  expect(await hub.json(['rm', 'done'])).toEqual([{ id }]);
  expect(await hub.json(['status'])).toMatchObject({ url: hub.url, sessions: 0 });
});

test('a prompt may come from stdin, with text and images attached', async () => {
  const { hub, agent } = await named({
    initialize: () => ({
      protocolVersion: 1,
      agentCapabilities: { promptCapabilities: { image: true, embeddedContext: true } },
    }),
  });
  writeFileSync(join(hub.cwd, 'notes.ts'), '\ufeffconst a = 1;');
  writeFileSync(join(hub.cwd, 'shot.PNG'), Buffer.from(PIXEL.data, 'base64'));
  await hub.cli(['send', 'work', 'Review:', '-', '--attach', 'notes.ts', '--attach', 'shot.PNG'], {
    stdin: 'pipe',
    input: 'the diff',
  });
  expect((await agent.prompts.next()).params.prompt).toMatchObject([
    { text: 'Review: \nthe diff' },
    { resource: { text: 'const a = 1;' } },
    PIXEL,
  ]);
});

test('a question is answered by its choice', async () => {
  const { hub, agent } = await named();
  const requestedSchema = { properties: { db: { type: 'string', enum: ['SQLite', 'Postgres'] } } };
  const answer = agent.request('elicitation/create', {
    sessionId: 'native',
    mode: 'form',
    message: 'Which?',
    requestedSchema,
  });
  await hub.cli(['wait', 'work', '--for', 'action']);
  expect((await hub.cli(['approve', 'work', '--answer', 'Oracle'])).stderr).toContain('db (SQLite, Postgres)');
  await hub.json(['approve', 'work', '--answer', 'Postgres']);
  expect((await answer).content).toEqual({ db: 'Postgres' });
});

describe('run', () => {
  async function running(args) {
    const { hub, puppets } = await puppetHub();
    const run = (await hub.start()).cli(['run', 'go', ...args]);
    const agent = await puppets.next();
    return { hub, run, agent, turn: await agent.prompts.next() };
  }

  test.each([
    [[], 'no'],
    [['--on-ask', 'allow'], 'yes'],
  ])('without a terminal and with %j, an ask is answered "%s"', async (args, expected) => {
    const { run, agent, turn } = await running([...args, '--json']);
    agent.say(await agent.ask());
    turn.end();
    const { stdout, exitCode } = await run;
    expect([JSON.parse(stdout), exitCode]).toMatchObject([{ reply: expected, stopReason: 'end_turn' }, 0]);
  });

  test('--on-ask wait leaves the ask to another client', async () => {
    const { hub, run, agent, turn } = await running(['--on-ask', 'wait']);
    const answer = agent.ask();
    await lineMatching(run.stderr, /Waiting for an answer/);
    await hub.json(['approve', 'go']);
    expect(await answer).toBe('yes');
    turn.end();
    expect((await run).exitCode).toBe(0);
  });

  test('Ctrl-C cancels the turn', async () => {
    const { run, agent } = await running([]);
    run.kill('SIGINT');
    expect((await run).exitCode).toBe(130);
    expect(agent.methods).toContain('session/cancel');
  });
});

test('exit codes tell what went wrong, and errors go to stderr, as JSON if asked', async () => {
  const { hub, puppets, agent } = await named();
  // Only titles that are made from prompts can repeat.
  for (let count = 0; count < 2; count++) await hub.json(['send', (await hub.json(['new'])).id, 'twin']);
  const viewer = { env: { ACPHUB_TOKEN: (await hub.invite('viewer')).token } };
  await hub.json(['send', 'work', 'go']);
  for (const [args, code, words, options] of [
    [['frobnicate'], 2, 'unknown command'],
    [['run'], 2, 'The prompt is empty'],
    [['status', 'twin'], 2, 'fits several'],
    [['set', 'work', 'mode', 'wild'], 2, 'Choose from: default, plan'],
    [['new', '--mode', 'wild'], 2, 'Choose from'],
    [['send', 'work', 'x', '--attach', 'missing'], 2, 'cannot be attached'],
    [['ls', '--url', hub.url], 2, 'ACPHUB_TOKEN'],
    [['send', 'work', 'x', '--on-ask', 'allow'], 2, 'needs --wait'],
    [['new', '--worker', 'one'], 2, 'has no workers'],
    [['rm', ''], 2, 'name is empty'],
    [['log', 'nothing'], 3, 'No session is named'],
    [['ls', '--url', 'http://127.0.0.1:1'], 4, 'cannot be reached', viewer],
    [['send', 'work', 'x', '--url', hub.url], 5, 'needs the role contributor', viewer],
    [['approve', 'work'], 6, 'no open request'],
    [['new', '--name', 'work'], 6, 'Choose another name'],
    [['fork', 'work', '--name', 'twin'], 6, 'Choose another name'],
    [['rename', 'work', 'twin'], 6, 'Choose another name'],
    [['serve', '--port', '0'], 7, 'already running'],
    [['wait', 'work', '--timeout', '0.1s'], 124, 'the status is working'],
  ]) {
    const { exitCode, stdout, stderr } = await hub.cli([...args, '--json'], options);
    expect([exitCode, stdout, JSON.parse(stderr).error], args.join(' ')).toEqual([
      code,
      '',
      { code, message: expect.stringContaining(words) },
    ]);
  }
  (await agent.prompts.next()).fail({ code: -32603, message: 'Broken' });
  expect(await hub.cli(['wait', 'work'])).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('Broken') });
  expect(puppets.all).toHaveLength(4);
});

test('`log -f` and `ls --watch` stay live, and a closed pipe is no error', async () => {
  const { hub, agent } = await named();
  await hub.json(['send', 'work', 'go']);
  const [log, list] = [hub.cli(['log', '-f', 'work', '--json']), hub.cli(['ls', '--watch'])];
  await agent.prompts.next();
  await Promise.all([lineMatching(log.stdout, /turn_started/), lineMatching(list.stdout, /working/)]);
  agent.update('plan', { entries: steps('in_progress') });
  await Promise.all([lineMatching(log.stdout, /Step 1/), lineMatching(list.stdout, /0\/1 +Step 1/)]);

  for (const command of [log, list]) command.stdout.destroy();
  agent.update('plan', { entries: steps('completed') });
  for (const command of [log, list]) expect(await command).toMatchObject({ exitCode: 0, stderr: '' });
});

test('commands that wait say when the hub has gone, and go on once it is back', async () => {
  const { hub, id, agent } = await named();
  await hub.json(['send', 'work', 'go']);
  await agent.prompts.next();
  const [log, sending] = [hub.cli(['log', '-f', 'work']), hub.cli(['send', 'work', 'next', '--wait'])];
  await lineMatching(log.stdout, /go/);
  await hub.shows(id, ({ queued }) => queued === 1);
  const warned = [
    lineMatching(log.stderr, /link to the hub is lost/),
    lineMatching(sending.stderr, /link to the hub is lost/),
  ];
  await hub.killBoth();
  await Promise.all(warned);
  await hub.start();
  expect((await sending).exitCode).toBe(8);
  await hub.json(['rm', 'work']);
  expect((await log).exitCode).toBe(3);
});

test('control sequences in agent text reach no terminal', async () => {
  const { hub, id, agent } = await named();
  const sending = hub.cli(['send', 'work', HOSTILE, '--wait', '--on-ask', 'wait']);
  const turn = await agent.prompts.next();
  agent.say(`findable ${HOSTILE}`);
  agent.update('plan', { entries: [{ content: HOSTILE, status: 'in_progress' }] });
  agent.update('tool_call', { toolCallId: 'call', title: HOSTILE, content: output(HOSTILE) });
  agent.update('config_option_update', {
    configOptions: [{ type: 'boolean', id: HOSTILE, name: 'x', currentValue: true }],
  });
  agent.ask(HOSTILE);
  await hub.cli(['wait', 'work', '--for', 'action']);
  await hub.cli(['rename', 'work', HOSTILE]);
  const results = [];
  for (const args of [['ls'], ['status', id], ['plan', id], ['log', id], ['search', 'findable'], ['export', id]]) {
    results.push(await hub.cli(args), await hub.cli([...args, '--json']));
  }
  turn.fail({ code: -32603, message: HOSTILE });
  for (const { stdout, stderr, command } of [...results, await sending]) {
    expect(stdout, command).not.toBe('');
    expect(stdout + stderr, command).not.toMatch(CONTROL);
  }
});

test('a change to config.json applies to the next session; a mistake is reported and the file left alone', async () => {
  const { hub, puppets } = await named();
  const file = join(hub.home, 'config.json');
  const broken = `{\r\n  "agents": {\r\n    "late": { "driver": "acp", "comand": "node" }\r\n  }\r\n}`;
  writeFileSync(file, broken);
  expect((await hub.cli(['new'])).stderr).toContain('config.json, line 3: "agents.late.comand" is not a setting');
  expect(readFileSync(file, 'utf8')).toBe(broken);
  writeFileSync(file, `\ufeff// Mine\r\n{ "agents": { "late": ${JSON.stringify(puppets.profile)}, }, }`);
  expect(await hub.json(['new', '--agent', 'late'])).toMatchObject({ agent: 'late' });
});

test("the wire log is opt-in, has the recordings' format, and hides secrets", async () => {
  const { hub, puppets, id: unlogged } = await named();
  const client = await hub.client();
  const mcpServers = [
    { name: 'vault', command: '/bin/true', args: [], env: [{ name: 'KEY', value: 'hunter2"quoted' }] },
  ];
  const { id } = await client.create({ cwd: hub.cwd, wireLog: true, mcpServers });
  await puppets.next();
  await hub.kill('SIGTERM');
  const read = (session) => readFileSync(join(hub.home, `logs/wire/${session}.jsonl`), 'utf8');
  expect(
    read(id)
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { dir: 'in', msg: { method: 'initialize' } },
    { dir: 'out' },
    { dir: 'in', msg: { params: { mcpServers: [{ env: [{ value: '(hidden)' }] }] } } },
    { dir: 'out' },
  ]);
  expect(() => read(unlogged)).toThrow('ENOENT');
});

test('doctor checks each agent, with a remedy for each problem', async () => {
  const hub = new TestHub();
  await Promise.all([addClaude(hub), addCodex(hub)]);
  hub.configure({
    port: 0,
    agents: { gemini: { command: 'no-such-gemini' }, opencode: { command: 'no-such-opencode' } },
  });
  const examine = async () =>
    Object.fromEntries(
      JSON.parse((await hub.cli(['doctor', '--json'])).stdout).map(({ name, status, detail }) => [
        name,
        `${status}: ${detail}`,
      ]),
    );
  expect(await examine()).toMatchObject({
    node: `ok: ${process.version}`,
    home: expect.stringContaining('chmod 700'),
    claude: expect.stringMatching(/^ok: \d+\.\d+/),
    codex: expect.stringMatching(/^ok: codex-cli \d/),
    gemini: expect.stringMatching(/^problem: .*npm install -g @google\/gemini-cli/),
  });
  delete hub.env.ANTHROPIC_API_KEY;
  expect((await examine()).claude).toMatch(/^problem: .*claude auth login/);
});

test('doctor notices a hub whose login shell has a shorter PATH', async () => {
  const hub = new TestHub();
  await addCodex(hub);
  hub.profileEnd = 'PATH=/nowhere\n';
  await hub.cli(['ls']);
  const findings = JSON.parse((await hub.cli(['doctor', '--json'])).stdout);
  expect(findings.find(({ name }) => name === 'hub')).toMatchObject({
    status: 'problem',
    detail: expect.stringContaining('codex'),
  });
});

test('a request shows its whole command, and --answer does not allow it', async () => {
  const { hub, agent } = await named();
  await hub.json(['send', 'work', 'go']);
  await agent.prompts.next();
  const answer = agent.ask('npm test', { rawInput: { command: 'npm test && git push -f' } });
  await hub.cli(['wait', 'work', '--for', 'action']);
  expect((await hub.cli(['status', 'work'])).stdout).toContain('$ npm test && git push -f');
  expect(await hub.cli(['approve', 'work', '--answer', 'no'])).toMatchObject({ exitCode: 2 });
  await hub.json(['deny', 'work']);
  expect(await answer).toBe('no');
});

test('a request and an export show an edit as a diff, with lines that only moved or repeat', async () => {
  const { hub, agent } = await named();
  const diff = { type: 'diff', path: '/a.sh', oldText: 'check\nrun\n', newText: 'run\ncheck\nrun\n' };
  agent.ask('Edit', { content: [diff] });
  await hub.cli(['wait', 'work', '--for', 'action']);
  expect((await hub.cli(['status', 'work'])).stdout).toContain('  @@ /a.sh\n  +run\n   check\n   run\n');
  expect((await hub.cli(['export', 'work'])).stdout).toContain('```diff\n--- /a.sh\n+run\n check\n run\n```');
});

test('`send --wait` with a key takes over the turn that an earlier command began', async () => {
  const { hub, agent } = await named();
  await hub.json(['send', 'work', 'go', '--key', 'nightly']);
  const turn = await agent.prompts.next();
  const answer = agent.ask();
  await hub.cli(['wait', 'work', '--for', 'action']);
  const again = hub.cli(['send', 'work', 'go', '--key', 'nightly', '--wait', '--on-ask', 'allow']);
  expect(await answer).toBe('yes');
  agent.say('Done.');
  turn.end();
  expect(await again).toMatchObject({ exitCode: 0, stdout: 'Done.', stderr: expect.stringContaining('sent before') });
});

test('a request is rejected when the input that would answer it ends', async () => {
  const { hub, agent } = await named();
  const sending = hub.cli(['send', 'work', 'go', '--wait', '--on-ask', 'ask']);
  const turn = await agent.prompts.next();
  expect([await agent.ask('one'), await agent.ask('two')]).toEqual(['no', 'no']);
  turn.end();
  expect((await sending).stderr).toContain('Rejected: two');
});

test('an attachment is refused if it would be damaged, and announced if the agent cannot take it', async () => {
  const { hub, agent } = await named();
  writeFileSync(join(hub.cwd, 'latin.txt'), 'café', 'latin1');
  expect((await hub.cli(['send', 'work', 'Read', '--attach', 'latin.txt'])).stderr).toContain('is not UTF-8 text');
  const input = Buffer.from('\ufeffhello', 'utf16le');
  expect((await hub.cli(['send', 'work'], { stdin: 'pipe', input })).stderr).toContain('The input is not UTF-8 text');
  writeFileSync(join(hub.cwd, 'paper.pdf'), '%PDF');
  const sending = hub.cli(['send', 'work', 'Read', '--attach', 'paper.pdf', '--wait']);
  (await agent.prompts.next()).end();
  expect((await sending).stderr).toContain('An attachment was left out');
});

test.skipIf(!existsSync('/dev/full'))('an export that cannot be written fails', async () => {
  const { hub } = await named();
  expect(await hub.cli(['export', 'work'], { stdout: openSync('/dev/full', 'w') })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('The output is incomplete'),
  });
});

test('`status` shows a plan for as long as it waits for approval', async () => {
  const { hub, agent } = await named();
  await hub.json(['send', 'work', 'Plan it']);
  await agent.prompts.next();
  agent.update('plan_update', { plan: { type: 'markdown', planId: 'p', content: '# Plan\n1. Hide \u001b[8mthis' } });
  agent.ask('Approve?', { kind: 'switch_mode' });
  await hub.cli(['wait', 'work', '--for', 'action']);
  expect((await hub.cli(['status', 'work'])).stdout).toContain('Proposed plan:\n  # Plan\n  1. Hide \\u001b[8mthis\n');
  expect((await hub.json(['status', 'work'])).proposal).toContain('# Plan');
  await hub.json(['approve', 'work']);
  expect((await hub.cli(['status', 'work'])).stdout).not.toContain('Proposed plan');
});

test('`rm` reports what it has deleted before a failure', async () => {
  const { hub, id } = await named();
  const { exitCode, stdout } = await hub.cli(['rm', 'work', crypto.randomUUID(), '--json']);
  expect([exitCode, JSON.parse(stdout)]).toEqual([3, [{ id }]]);
});

test('an invitation may last for a time that is not a whole number of seconds', async () => {
  const hub = await new TestHub().start();
  const { createdAt, expiresAt } = await hub.json(['share', '--hub', '--name', 'wall', '--expires', '90.5s']);
  expect(expiresAt - createdAt).toBe(91_000);
});

test('`acp` exits with 5 when the hub refuses its token', async () => {
  const hub = await new TestHub().start();
  const env = { ACPHUB_TOKEN: 'not-the-token' };
  expect((await hub.cli(['acp', '--url', hub.url], { stdin: 'pipe', env })).exitCode).toBe(5);
});
