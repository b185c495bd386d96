// Whatever an agent would tell a person in its own terminal reaches the session, and stays in its history.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { EVERYTHING } from '../kit/acp-client.ts';
import { puppetSession, TestHub } from '../kit/hub.ts';
import { claudeSettings, codexConfig, codexHooks, hook, put, startServer } from '../kit/lived-in.ts';
import { ended } from '../kit/processes.ts';
import { begin } from '../kit/puppets.ts';
import { bash, escalated, exec, realSession, STUBS, shell, tool } from '../kit/real-agents.ts';

const shownIn = ({ params }) => params.toolCall.content.map(({ content }) => content.text).join();
const optionOf = (client, id) =>
  client
    .updates('config_option_update')
    .at(-1)
    .configOptions.find((option) => option.id === id);

async function raised({ a, id, model }, ...calls) {
  model.plays(...calls);
  const done = a.prompt(id, 'Go');
  const asks = [];
  for (const _ of calls) {
    asks.push(await a.asks.next());
    asks.at(-1).choose('reject');
  }
  await done;
  return asks.map(shownIn);
}

describe('requests', () => {
  test("Claude's show a hook's reason, and its own", async () => {
    const asking = JSON.stringify({
      hookSpecificOutput: {
        hookEventName: 'PreToolUse',
        permissionDecision: 'ask',
        permissionDecisionReason: 'This is production',
      },
    });
    const prepare = (hub) =>
      claudeSettings(hub, { hooks: { PreToolUse: hook(`grep -q deploy && echo '${asking}'; exit 0`, 'Bash') } });
    const session = await realSession('claude', { prepare });
    expect(await raised(session, bash('echo deploy'), bash(`rm -rf ${session.hub.cwd}`))).toEqual([
      expect.stringMatching(/Run it\nThis is production/),
      expect.stringMatching(/Dangerous rm/i),
    ]);
  });

  test("Codex's show another folder, and the permissions that a command would get", async () => {
    const prepare = ({ env }) => {
      const file = join(env.CODEX_HOME, 'config.toml');
      put(file, readFileSync(file, 'utf8').replace('[features]', '$&\nexec_permission_approvals = true'));
    };
    const session = await realSession('codex', { prepare });
    const { userHome } = session.hub;
    const additional_permissions = { network: { enabled: true }, file_system: { write: [userHome] } };
    const [elsewhere, widened] = await raised(
      session,
      escalated('ls', { workdir: userHome }),
      shell('ls', { sandbox_permissions: 'with_additional_permissions', additional_permissions }),
    );
    expect(elsewhere).toContain(`May I?\nIn the folder ${userHome}`);
    expect(widened).toContain(`It may use the network\nIt may write ${userHome}`);
    expect(session.a.calls(session.id)).toHaveLength(2);
  });

  // The model stub has no safety check, so auto mode refuses every call that needs one.
  test.each([
    ['goes on to reply', 1],
    ['gives up', 12],
  ])('when auto mode refuses calls and Claude %s, the turn fails for that reason', async (_, calls) => {
    const prepare = (hub) => claudeSettings(hub, { permissions: { defaultMode: 'auto' } });
    const { model, a, id } = await realSession('claude', { prepare });
    model.plays(...Array.from({ length: calls }, (_, index) => bash(`node -e "${index}"`)), 'An ordinary reply.');
    const { message } = await a.prompt(id, 'Work').catch((error) => error);
    expect(message).toMatch(/^claude failed: Auto mode .* another permission mode\. .*`acphub retry SESSION`/);
    expect(message).not.toMatch(/ordinary reply|\[/);
  });

  test("approving Claude's plan goes back to the mode from before, across a restart too", async () => {
    const prepare = (hub) => claudeSettings(hub, { permissions: { defaultMode: 'auto' } });
    const { hub, model, a, id } = await realSession('claude', { prepare });
    async function approvePlan(client) {
      model.plays(tool('ExitPlanMode'));
      const done = client.prompt(id, 'Plan it');
      const ask = await client.asks.next();
      ask.choose('allow');
      await done;
      return [ask.params.options[0].name, client.updates('current_mode_update').at(-1).currentModeId];
    }
    await a.set(id, 'mode', 'plan');
    expect(await approvePlan(a)).toEqual(['Approve, and go back to auto mode', 'auto']);
    await a.set(id, 'mode', 'acceptEdits');
    await a.set(id, 'mode', 'plan');
    await hub.restart();
    expect(await approvePlan(await hub.connect({ load: id }))).toEqual(['Approve, and accept edits', 'acceptEdits']);
  });
});

describe('warnings', () => {
  test.each([
    [
      'claude',
      'a stray comma in its settings',
      '.claude/settings.json',
      '{"permissions": {"deny": ["Bash(rm *)",]}}',
      /mistake in \S+project\/.claude\/settings.json.*deny rules/,
    ],
    [
      'claude',
      'an MCP server that fails',
      '../user/.claude.json',
      { mcpServers: { broken: { command: '/nonexistent' } } },
      /"broken" did not start.*nonexistent/,
    ],
    [
      'claude',
      'a hook that fails',
      '../user/.claude/settings.json',
      { hooks: { UserPromptSubmit: hook('echo No jq here >&2; exit 1') } },
      /UserPromptSubmit failed: No jq here/,
    ],
    [
      'codex',
      'a stray comma in its rules',
      '../user/.codex/rules/own.rules',
      'prefix_rule(pattern=["rm"],, decision="forbidden")',
      /rules not applied.*own\.rules/,
    ],
    [
      'codex',
      "an untrusted project's settings",
      '.codex/config.toml',
      'model = "gpt-5.5"',
      /until the project is trusted.*project\/.codex/s,
    ],
    [
      'codex',
      'hooks that nobody has reviewed',
      '../user/.codex/hooks.json',
      { hooks: { Stop: hook('true') } },
      /hooks.json do not run until they are reviewed/,
    ],
  ])('%s tells of %s: in `run`, and once in the history of every client', async (agent, _, path, content, pattern) => {
    const hub = new TestHub();
    await STUBS[agent](hub);
    put(join(hub.cwd, path), content);
    await hub.start();
    expect((await hub.cli(['run', '--agent', agent, '--name', 'it', 'Hi'])).stderr).toMatch(pattern);
    await hub.restart();
    const { sessionId } = await hub.json(['send', 'it', '--wait', 'Again']);
    for (const capabilities of [{}, EVERYTHING]) {
      const told = (await hub.connect({ load: sessionId, capabilities })).remarks.join('\n');
      expect(told.match(new RegExp(pattern.source.split('.*')[0], 'g'))).toHaveLength(1);
    }
    for (const command of ['log', 'export'])
      expect((await hub.cli([command, 'it'])).stdout.replaceAll('\\', '')).toMatch(pattern);
  });

  test("one of Claude's MCP servers that needs a login comes with its link", async () => {
    const { url } = await startServer((request, response) => {
      const documents = {
        'protected-resource': { resource: `${url}/mcp`, authorization_servers: [url] },
        'authorization-server': {
          issuer: url,
          authorization_endpoint: `${url}/authorize`,
          token_endpoint: `${url}/token`,
          registration_endpoint: `${url}/register`,
          response_types_supported: ['code'],
        },
        register: { client_id: 'made-up', redirect_uris: ['http://localhost/callback'] },
      };
      const [, document] = Object.entries(documents).find(([name]) => request.url.includes(name)) ?? [];
      if (document) response.setHeader('content-type', 'application/json').end(JSON.stringify(document));
      else response.writeHead(401, { 'www-authenticate': 'Bearer' }).end();
    });
    const prepare = (hub) =>
      put(join(hub.userHome, '.claude.json'), { mcpServers: { tickets: { type: 'http', url: `${url}/mcp` } } });
    const { a, id } = await realSession('claude', { prepare });
    await a.prompt(id, 'Hi');
    expect(await a.isTold(/"tickets" needs a login/)).toContain(`${url}/authorize?`);
  });

  test("an ACP agent's warning stays too, once", async () => {
    const { hub, a, id, agent } = await puppetSession();
    const turn = await begin(a, id, agent);
    for (const severity of ['warning', 'warning', 'info']) agent.update('notice', { severity, title: `A ${severity}` });
    turn.end();
    await turn.response;
    expect((await hub.connect({ load: id })).remarks).toEqual(['A warning']);
  });
});

describe('what does not happen', () => {
  const veto = hook('grep -q secret && { echo No secrets >&2; exit 2; }; exit 0');
  test.each([
    ['claude', (hub) => claudeSettings(hub, { hooks: { UserPromptSubmit: veto } })],
    ['codex', (hub) => codexHooks(hub, { UserPromptSubmit: veto })],
  ])('a prompt that a hook of %s blocks fails with the reason, and the next one runs', async (agent, prepare) => {
    const { hub, id } = await realSession(agent, { prepare });
    expect(await hub.cli(['send', id, '--wait', 'A secret'])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/hooks stopped the prompt.*No secrets/s),
    });
    for (const command of ['log', 'export'])
      expect((await hub.cli([command, id])).stdout.match(/^.*No secrets.*$/gm)).toHaveLength(1);
    expect(await hub.cli(['send', id, '--wait', 'Hello'])).toMatchObject({ exitCode: 0, stdout: 'Done.' });
  });

  test('a command that a rule of Codex forbids, and a patch that does not apply, are failed calls, after a restart too', async () => {
    const prepare = (hub) =>
      put(
        join(hub.env.CODEX_HOME, 'rules/own.rules'),
        'prefix_rule(pattern=["touch"], decision="forbidden", justification="Hands off")',
      );
    const { hub, model, a, id } = await realSession('codex', { prepare });
    model.plays(shell('touch a'));
    await a.prompt(id, 'Go');
    await hub.restart();
    const b = await hub.connect({ load: id });
    model.plays(exec('apply_patch', '*** Begin Patch\n*** Update File: absent\n@@\n-a\n+b\n*** End Patch'));
    await b.prompt(id, 'Go');
    expect(b.calls(id)).toMatchObject([
      {
        title: 'touch a',
        status: 'failed',
        content: [{ content: { text: expect.stringContaining('rejected: Hands off') } }],
      },
      { status: 'failed', content: [{ content: { text: expect.stringContaining('absent') } }] },
    ]);
  });
});

describe('models, cost and limits', () => {
  test('opusplan stays the choice, and the session shows the model that plans', async () => {
    const { hub, a, id } = await realSession('claude', {
      prepare: (hub) => claudeSettings(hub, { model: 'opusplan' }),
    });
    await a.set(id, 'mode', 'plan');
    await a.prompt(id, 'Plan');
    expect(a.remarks).toEqual([expect.stringMatching(/answering with claude-opus/)]);
    expect((await hub.cli(['status', id])).stdout).toMatch(/model: +opusplan \(now claude-opus/);
    await a.set(id, 'mode', 'default');
    await a.prompt(id, 'Work');
    expect(optionOf(a, 'model')).toMatchObject({
      currentValue: 'opusplan',
      options: expect.arrayContaining([expect.objectContaining({ name: 'Opus Plan Mode' })]),
    });
  });

  test('after a refusal, the session says which model took over, and loses the refused text', async () => {
    const { hub, model, a, id } = await realSession('claude');
    await a.set(id, 'model', 'fable');
    const refusal = (words) => ({
      content: [words],
      stopReason: 'refusal',
      stopDetails: { type: 'refusal', category: 'cyber' },
    });
    model.plays(refusal('Kept. '), refusal('Taken back. '), 'A whole one.');
    await a.prompt(id, 'Go');
    const other = model.requests.at(-1).body.model;
    const b = await hub.connect({ load: id });
    expect([other, b.text(), b.remarks]).toEqual([
      expect.not.stringContaining('fable'),
      'Kept. A whole one.',
      [expect.stringContaining('safeguards'), expect.stringContaining(`${other} answers instead`)],
    ]);
    expect((await hub.cli(['status', id])).stdout).toMatch(/model: .*opus/);
  });

  test("Claude's fast mode reaches the API, and is restored on waking", async () => {
    const { hub, model, a, id } = await realSession('claude');
    await a.set(id, 'model', 'fable');
    await a.set(id, 'fast', 'true');
    await a.prompt(id, 'First');
    await hub.restart();
    await hub.json(['send', id, '--wait', 'Second']);
    await hub.json(['set', id, 'fast', 'false']);
    await hub.json(['send', id, '--wait', 'Third']);
    expect(model.requests.flatMap(({ kind, body }) => (kind === 'turn' ? [body.speed] : []))).toEqual([
      'fast',
      'fast',
      undefined,
    ]);
  });

  test('the cost is that of the turns, whether Claude is stopped, killed or cleared between them', async () => {
    const prepare = (hub) => claudeSettings(hub, { hooks: { SessionStart: hook('echo $PPID > pid') } });
    const { hub, model, id } = await realSession('claude', { prepare });
    const kill = async () => {
      const pid = Number(readFileSync(join(hub.cwd, 'pid'), 'utf8'));
      process.kill(pid, 'SIGKILL');
      await ended(pid);
      await hub.shows(id, ({ status }) => status === 'asleep');
    };
    const costs = [];
    for (const then of [
      () => {},
      () => hub.restart(),
      () => {},
      kill,
      () => hub.json(['send', id, '--wait', '/clear']),
      () => {},
    ]) {
      model.plays({ content: ['Done.'], usage: { input_tokens: 10_000, output_tokens: 1000 } });
      await hub.json(['send', id, '--wait', 'Go']);
      costs.push((await hub.json(['status', id])).cost.amount);
      await then();
    }
    expect(costs.map((cost) => (cost / costs[0]).toFixed(3))).toEqual(
      [1, 2, 3, 4, 5, 6].map((turns) => turns.toFixed(3)),
    );
  });

  test.each([
    ['', 'auto'],
    ['model_reasoning_summary = "none"', undefined],
    ['model_reasoning_summary = "detailed"', 'detailed'],
  ])('with %j in its settings, Codex asks for reasoning summaries: %s', async (top, summary) => {
    const { model, a, id } = await realSession('codex', { prepare: (hub) => codexConfig(hub, { top }) });
    for (const words of ['First', 'Second']) await a.prompt(id, words);
    expect(model.requests.map(({ body }) => body.reasoning.summary)).toEqual([summary, summary]);
  });

  test("Codex's checklist stays off where the user's own settings turn it off", async () => {
    const { model, a, id } = await realSession('codex', {
      prepare: (hub) => codexConfig(hub, { tables: '[tools.update_plan]\nenabled = false' }),
    });
    model.plays(exec('update_plan', { plan: [{ step: 'Step', status: 'pending' }] }));
    await a.prompt(id, 'Work');
    expect(a.plans()).toEqual([]);
  });

  test('a usage limit comes with its reset time, as data', async () => {
    const { hub, model, id } = await realSession('codex');
    const resets = Math.floor(Date.now() / 1000) + 3600;
    const headers = {
      'x-codex-primary-used-percent': '100',
      'x-codex-primary-window-minutes': '300',
      'x-codex-primary-reset-at': String(resets),
    };
    model.plays({ status: 429, headers, body: { error: { type: 'usage_limit_reached', resets_at: resets } } });
    const { error } = JSON.parse((await hub.cli(['send', id, '--wait', '--json', 'Go'])).stdout);
    expect(error).toMatchObject({ code: -32003, resetsAt: resets * 1000 });
    expect((await hub.json(['status', id])).limits).toEqual([
      { name: '5 hour', usedPercent: 100, resetsAt: resets * 1000, reached: true },
    ]);
  });
});

describe('titles', () => {
  test.each(['claude', 'codex'])("%s's /rename names the session, until a person does again", async (agent) => {
    const { hub, a, id } = await realSession(agent);
    await a.prompt(id, 'Hi');
    await hub.json(['rename', id, 'first']);
    await a.prompt(id, '/rename second name');
    expect((await hub.json(['status', id])).name).toBe('second name');
    await hub.json(['rename', id, 'third']);
    await hub.restart();
    await hub.json(['send', 'third', '--wait', 'Again']);
    expect((await hub.json(['status', id])).name).toBe('third');
  });

  test('Claude gives a title, unless the user has turned that off', async () => {
    const { url } = await startServer((_, response) => response.writeHead(403).end());
    const prepare = (hub) => {
      delete hub.env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC;
      // Whatever else it would now send goes to this proxy, and no further.
      Object.assign(hub.env, {
        DISABLE_TELEMETRY: '1',
        DISABLE_AUTOUPDATER: '1',
        DISABLE_ERROR_REPORTING: '1',
        HTTPS_PROXY: url,
        NO_PROXY: '127.0.0.1',
      });
    };
    const [titled, quiet] = [await realSession('claude', { prepare }), await realSession('claude')];
    for (const { a, id } of [titled, quiet]) await a.prompt(id, 'Fix the flaky login test');
    await titled.hub.shows(titled.id, ({ name }) => name === 'Stub title');
    expect(quiet.model.requests.filter(({ kind }) => kind === 'side')).toEqual([]);
  });
});

test('a settings file that breaks while Claude runs is told of, and again each time that it breaks anew', async () => {
  const { hub, a, id } = await realSession('claude');
  const file = join(hub.userHome, '.claude/settings.json');
  const told = () => a.remarks.filter((text) => text.includes('found a mistake')).length;
  await a.prompt(id, 'First');
  put(file, '{"permissions": {,');
  await expect.poll(() => a.prompt(id, 'Broken').then(told)).toBe(1);
  for (const [content, count] of [
    ['{"permissions": {,', 1],
    ['{}', 1],
    ['{"permissions": {,', 2],
  ]) {
    await hub.json(['sleep', id]);
    put(file, content);
    await a.prompt(id, 'Again');
    expect(told()).toBe(count);
  }
  expect((await hub.cli(['doctor'])).stdout).toMatch(/claude.*warns: Claude found a mistake/);
});
