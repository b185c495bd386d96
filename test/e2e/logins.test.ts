import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { OLDEST_VERSIONS } from '../../packages/agents/src/versions.ts';
import { spawnEditor } from '../kit/acp-client.ts';
import { AGENTS, testModules, testNode } from '../kit/binaries.mjs';
import { puppetHub, puppetSession, TestHub } from '../kit/hub.ts';
import { inTerminal, put } from '../kit/lived-in.ts';
import { begin } from '../kit/puppets.ts';
import { addCodex, STUBS } from '../kit/real-agents.ts';

async function loggedOutCodex() {
  const hub = new TestHub();
  const model = await addCodex(hub);
  const file = join(hub.env.CODEX_HOME, 'config.toml');
  put(file, readFileSync(file, 'utf8').replace(/env_key = .*/, 'requires_openai_auth = true'));
  return { hub: await hub.start(), model, stored: join(hub.env.CODEX_HOME, 'auth.json') };
}

describe('versions', () => {
  test('the oldest that the tests install are the oldest that the hub takes', () => {
    const { dependencies } = JSON.parse(readFileSync(join(testModules, '../oldest/package.json'), 'utf8'));
    expect({ claude: dependencies['@anthropic-ai/claude-code'], codex: dependencies['@openai/codex'] }).toEqual(
      OLDEST_VERSIONS,
    );
  });

  // The real program, made to call itself older.
  const pretending = (agent, version) =>
    `#!/bin/sh\n${AGENTS[agent]} "$@" | sed -u 's/[0-9]\\.[0-9]\\{1,3\\}\\.[0-9]\\{1,3\\}/${version}/'\n`;
  const refusingArguments = `#!/bin/sh\n[ "$1" = --version ] && echo '2.0.9 (Claude Code)' || { echo 'unknown option' >&2; exit 1; }\n`;
  test.each([
    ['claude', '2.1.200', pretending('claude', '2.1.200'), 'claude update'],
    ['claude', '2.0.9', refusingArguments, 'claude update'],
    ['codex', '0.140.0', pretending('codex', '0.140.0'), 'npm install -g @openai/codex'],
  ])('%s %s is refused by name, at the start and by `doctor`', async (agent, version, script, update) => {
    const hub = new TestHub();
    await STUBS[agent](hub);
    rmSync(join(hub.root, 'bin/gemini'));
    put(join(hub.root, 'old'), script, 0o755);
    hub.configure({ agents: { [agent]: { command: join(hub.root, 'old') } } });
    const refusal = expect.stringMatching(
      new RegExp(`${agent} ${version} is too old.*${OLDEST_VERSIONS[agent]}.*${update}`),
    );
    expect(await hub.cli(['run', '--agent', agent, 'Hi'])).toMatchObject({ exitCode: 1, stderr: refusal });
    expect(await hub.cli(['doctor'])).toMatchObject({ exitCode: 1, stdout: refusal });
  });
});

describe("Codex's key", () => {
  test.each(['CODEX_API_KEY', 'OPENAI_API_KEY'])(
    'logged out, %s in "env" works, and is stored nowhere',
    async (name) => {
      const { hub, model, stored } = await loggedOutCodex();
      expect((await hub.cli(['run', '--agent', 'codex', 'Hi'])).stderr).toContain(
        'put CODEX_API_KEY in "agents.codex.env"',
      );
      hub.configure({ agents: { codex: { env: { [name]: 'made-up-key' } } } });
      expect(await hub.cli(['run', '--agent', 'codex', 'Hi'])).toMatchObject({ exitCode: 0, stdout: 'Done.' });
      expect([model.requests.at(-1).headers.authorization, existsSync(stored)]).toEqual(['Bearer made-up-key', false]);
    },
  );

  test("logged in, a key that is there for other programs does not replace the user's login", async () => {
    const { hub, model } = await loggedOutCodex();
    await inTerminal(hub, 'codex', ['login', '--with-api-key'], { stdin: 'pipe', input: 'made-up-login' });
    hub.configure({ agents: { codex: { env: { OPENAI_API_KEY: 'made-up-other' } } } });
    await hub.cli(['run', '--agent', 'codex', 'Hi'], { env: { CODEX_API_KEY: 'made-up-too' } });
    expect(model.requests.at(-1).headers.authorization).toBe('Bearer made-up-login');
  });
});

describe("ACP's authentication", () => {
  test('codex-acp is authenticated with its key; without one, the error says how to log in', async () => {
    const { hub, model } = await loggedOutCodex();
    const adapter = (env) => ({
      agents: {
        adapter: {
          driver: 'acp',
          command: testNode,
          args: [join(testModules, '@agentclientprotocol/codex-acp/dist/index.js')],
          env: { CODEX_PATH: AGENTS.codex, ...env },
        },
      },
    });
    hub.configure(adapter());
    expect((await hub.cli(['run', '--agent', 'adapter', 'Hi'])).stderr).toContain('Log in with `acphub login adapter`');
    expect(await hub.cli(['login', 'adapter'])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringMatching(/--method:\n {2}api-key: .*\n {2}chat-gpt: /),
    });
    const env = { OPENAI_API_KEY: 'made-up-key' };
    expect(await hub.cli(['run', '--agent', 'adapter', 'Hi'], { env })).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('Done.'),
    });
    expect(model.requests[0].headers.authorization).toBe('Bearer made-up-key');
  });

  test("a method that needs a person, or another vendor's key, is called only if the profile or `acphub login` names it", async () => {
    const authMethods = [
      { id: 'browser', name: 'Log in' },
      { id: 'acme-api-key', name: 'Acme API key' },
    ];
    const called = [];
    const { hub, puppets } = await puppetHub({
      env: { OTHER_API_KEY: 'made-up' },
      initialize: () => ({ protocolVersion: 1, authMethods }),
      authenticate: ({ methodId }) => called.push(methodId) && {},
      'session/new': (_, agent) =>
        agent.methods.includes('authenticate')
          ? { sessionId: 'native' }
          : Promise.reject({ code: -32000, message: 'Log in' }),
    });
    expect([(await (await hub.start()).cli(['new'])).exitCode, called]).toEqual([1, []]);
    await hub.json(['login', 'puppet', '--method', 'browser']);
    hub.configure({ agents: { puppet: { ...puppets.profile, authMethod: 'acme-api-key' } } });
    await hub.json(['new', '--agent', 'puppet']);
    expect(called).toEqual(['browser', 'acme-api-key']);
  });

  test("an editor is offered the agent's own login, in the form that it can run", async () => {
    const { hub } = await loggedOutCodex();
    const args = ['--agent', 'codex'];
    const plain = await spawnEditor(hub, { args });
    expect(plain.initialized.authMethods).toEqual([
      { id: 'codex', name: 'Log in to codex', description: expect.stringContaining('`codex login`') },
    ]);
    for (const attempt of [plain.create(), plain.request('authenticate', { methodId: 'codex' })])
      await expect(attempt).rejects.toMatchObject({ code: -32000, message: expect.stringContaining('codex login') });
    expect((await hub.connect()).initialized.authMethods.map(({ id }) => id)).toEqual(['claude', 'codex', 'gemini']);

    // The real login would open a browser, so a wrapper gives it a key instead.
    const wrapper = `#!/bin/sh\n[ "$*" = login ] && { echo made-up | ${AGENTS.codex} login --with-api-key; exit; }\nexec ${AGENTS.codex} "$@"\n`;
    put(join(hub.root, 'wrapper'), wrapper, 0o755);
    hub.configure({ agents: { codex: { command: join(hub.root, 'wrapper') } } });
    const rich = await spawnEditor(hub, { args, capabilities: { auth: { terminal: true } } });
    const [method] = rich.initialized.authMethods;
    expect(method.type).toBe('terminal');
    expect(await hub.cli(['acp', ...args, ...method.args])).toMatchObject({ exitCode: 0 });
    await plain.request('authenticate', { methodId: 'codex' });
    expect(await rich.prompt(await rich.create(), 'Hi')).toMatchObject({ stopReason: 'end_turn' });
  });
});

describe('other ACP agents', () => {
  test.each([
    [{ message: 'database is locked' }, false],
    [{ message: 'Internal error: config file not found' }, false],
    [{ message: 'Invalid session identifier "native"' }, true],
    [{ message: 'Session native not found' }, true],
    [{ code: -32002, message: 'Resource not found' }, true],
  ])('a resume that is answered with %j loses the conversation: %s', async (error, lost) => {
    const errors = [error];
    const { hub, puppets, a, id } = await puppetSession({
      'session/load': () => (errors.length > 0 ? Promise.reject(errors.shift()) : {}),
      'session/prompt': (_, agent) => agent.turn.end(),
    });
    await a.prompt(id, 'First');
    await hub.restart();
    expect((await hub.cli(['send', id, '--wait', 'Second'])).exitCode).toBe(lost ? 0 : 1);
    await hub.json(['send', id, '--wait', 'Third']);
    expect(puppets.all.at(-1).methods.includes('session/new')).toBe(lost);
  });

  test('a call that only takes `todos` is an ordinary call', async () => {
    const { a, id, agent } = await puppetSession();
    const turn = await begin(a, id, agent);
    agent.update('plan', { entries: [{ content: 'Step', priority: 'medium', status: 'pending' }] });
    agent.update('tool_call', {
      toolCallId: 'call',
      title: 'delete_todos',
      status: 'completed',
      rawInput: { todos: [] },
    });
    turn.end();
    await turn.response;
    expect([a.plans(), a.calls(id)]).toMatchObject([[['pending Step']], [{ title: 'delete_todos' }]]);
  });

  test('deleting a session twice succeeds, though `rm` says that there is none', async () => {
    const { hub, a, id } = await puppetSession();
    await Promise.all([1, 2].map(() => a.request('session/delete', { sessionId: id })));
    await a.request('session/delete', { sessionId: id });
    expect(await hub.cli(['rm', id])).toMatchObject({ exitCode: 3 });
  });

  test.each(['qwen', 'copilot'])('%s needs no configuration', async (name) => {
    const { hub, puppets } = await puppetHub();
    const { command, args } = puppets.profile;
    expect((await hub.cli(['new', '--agent', name])).stderr).toContain('npm install -g @');
    put(join(hub.root, 'bin', name), `#!/bin/sh\nGIVEN="$*" exec ${command} ${args.join(' ')}\n`, 0o755);
    await hub.json(['new', '--agent', name]);
    expect((await puppets.next()).env.GIVEN).toBe('--acp');
  });
});
