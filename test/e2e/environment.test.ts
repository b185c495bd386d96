import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { spawnEditor } from '../kit/acp-client.ts';
import { puppetHub } from '../kit/hub.ts';
import { inTerminal, put } from '../kit/lived-in.ts';
import { ended, isRunning } from '../kit/processes.ts';
import { findProgram } from '../kit/programs.mjs';
import { bash, escalated, realSession, shell, tool } from '../kit/real-agents.ts';
import { tmuxPath } from '../kit/terminal.ts';

const direnv = findProgram('direnv', 'apt-get install direnv, or brew install direnv');
const answering = (more) => puppetHub({ 'session/prompt': (_, agent) => agent.turn.end(), ...more });
const everythingIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => statSync(join(folder, name)).isFile())
    .map((name) => readFileSync(join(folder, name), 'latin1'))
    .join();

describe('the three layers', () => {
  test("an agent has the login shell's, its caller's and its profile's, and nothing of the command that started the hub", async () => {
    const { hub, puppets } = await answering();
    hub.profileEnd = 'echo "Welcome! A=b"\nexport LOGIN="two\nlines=" KEY=login BOTH=login\n';
    hub.configure({ defaultAgent: 'puppet', agents: { puppet: { ...puppets.profile, env: { BOTH: 'profile' } } } });
    await hub.cli(['ls'], { env: { PROD_DB: 'x' } });
    const env = {
      KEY: 'caller-secret',
      BOTH: 'caller',
      GIT_DIR: '/elsewhere',
      GIT_SSH_COMMAND: 'ssh -v',
      ACPHUB_TOKEN: 't',
      NATS_URL: 'n',
    };
    expect(await hub.cli(['run', '--wire-log', 'caller-'], { env })).toMatchObject({ exitCode: 0, stderr: '' });

    const agent = await puppets.next();
    expect(agent.env).toMatchObject({
      LOGIN: 'two\nlines=',
      KEY: 'caller-secret',
      BOTH: 'profile',
      GIT_SSH_COMMAND: 'ssh -v',
      PWD: hub.cwd,
    });
    expect(
      Object.keys(agent.env)
        .filter((name) => /^(PROD_DB|GIT_DIR|NATS_|ACPHUB_)/.test(name))
        .sort(),
    ).toEqual(['ACPHUB_HOME', 'ACPHUB_LINEAGE']);
    await hub.json(['stop']);
    expect(everythingIn(hub.home)).not.toContain('caller-secret');
  });

  test("an editor's environment goes with its sessions and their forks, and a guest's is ignored", async () => {
    const { hub, puppets } = await answering({
      initialize: () => ({ protocolVersion: 1, agentCapabilities: { sessionCapabilities: { fork: {} } } }),
      'session/fork': () => ({ sessionId: 'forked' }),
    });
    await hub.start();
    hub.env.KEY = 'editor';
    const editor = await spawnEditor(hub);
    delete hub.env.KEY;
    const id = await editor.create();
    await editor.prompt(id, 'Go');
    await hub.json(['fork', id]);
    expect([(await puppets.next()).env.KEY, (await puppets.next()).env.KEY]).toEqual(['editor', 'editor']);

    const guest = await hub.client({ token: (await hub.invite('approver', id)).token, env: { KEY: 'guest' } });
    await expect(guest.request('_acphub/set_env', { sessionId: id })).rejects.toMatchObject({ code: -32040 });
    const remote = await hub.cli(['set', id, 'env', '--url', hub.url], { env: { ACPHUB_TOKEN: hub.token } });
    expect(remote).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("only from the session's own machine"),
    });
  });

  test('after a stop, a notice names what is missing, until a local caller supplies it', async () => {
    const { hub, puppets } = await answering();
    const PATH = `${hub.env.PATH}:/venv/bin`;
    await (await hub.start()).cli(['run', '--name', 'it', 'Go'], { env: { KEY: 'first', PATH, TERM: 'xterm' } });
    await puppets.next();
    await hub.restart();
    const [{ id }] = await hub.json(['ls']);
    const a = await hub.connect({ load: id });
    await a.prompt(id, 'From a phone');
    const lacking = await puppets.next();
    expect([lacking.env.KEY, lacking.env.PATH]).toEqual([undefined, PATH]);
    expect(a.remarks).toEqual([expect.stringMatching(/^The agent lacks this session's KEY: .*acphub set \w+ env/)]);

    await hub.cli(['send', 'it', '--wait', 'Go'], { env: { KEY: 'second', OTHER: 'x' } });
    const supplied = await puppets.next();
    expect([supplied.env.KEY, supplied.env.OTHER, supplied.env.PATH]).toEqual(['second', undefined, PATH]);
    await hub.cli(['send', 'it', '--wait', 'Go'], { env: { KEY: 'third' } });
    expect(supplied.prompts.all).toHaveLength(2);
  });

  test('`set SESSION env` replaces it, from the next prompt on', async () => {
    const { hub, puppets } = await answering();
    await hub.cli(['run', '--name', 'it', 'Go'], { env: { KEY: 'old', GONE: 'x' } });
    const first = await puppets.next();
    expect(await hub.cli(['set', 'it', 'env'], { env: { KEY: 'rotated' } })).toMatchObject({ exitCode: 0 });
    await hub.json(['send', 'it', '--wait', 'Again']);
    const second = await puppets.next();
    expect([second.env.KEY, second.env.GONE, second.methods, first.prompts.all.length]).toEqual([
      'rotated',
      undefined,
      ['initialize', 'session/load', 'session/prompt'],
      1,
    ]);
    expect(await hub.cli(['set', 'it', 'env', 'KEY=x'])).toMatchObject({ exitCode: 2 });
  });

  test.skipIf(!direnv)('a session from elsewhere has what direnv gives, or is told why not', async () => {
    const { hub, puppets } = await answering();
    put(join(hub.cwd, '.envrc'), 'export KEY=from-direnv\nunset DEMO_PACE_MS\n');
    const a = await (await hub.start()).connect();
    await a.create();
    expect((await puppets.next()).env.KEY).toBeUndefined();
    await a.isTold(/direnv gave no environment.*direnv allow/);
    await inTerminal(hub, direnv, ['allow']);
    await a.create();
    const { env } = await puppets.next();
    expect([env.KEY, env.DEMO_PACE_MS, env.ACPHUB_HOME]).toEqual(['from-direnv', undefined, hub.home]);
  });

  test.skipIf(!direnv)('what a caller had from direnv is there again after a stop', async () => {
    const { hub, puppets } = await answering();
    put(join(hub.cwd, '.envrc'), 'export KEY=from-direnv\n');
    await inTerminal(hub, direnv, ['allow']);
    await hub.start();
    await inTerminal(hub, direnv, ['exec', '.', 'acphub', 'run', '--name', 'it', 'Go']);
    await hub.restart();
    expect(await hub.cli(['send', 'it', '--wait', 'Again'])).toMatchObject({ exitCode: 0, stderr: '' });
    expect([(await puppets.next()).env.KEY, (await puppets.next()).env.KEY]).toEqual(['from-direnv', 'from-direnv']);
  });

  test.each([
    ['fails', 'exit 3', 'exited with 3'],
    ['is slow', 'while [ ! -e "$HOME/go" ] && [ -d "$HOME" ]; do sleep 0.1; done', 'took over 5 seconds'],
  ])('a login shell that %s costs a notice, not the session', async (_, lines, reason) => {
    const { hub, puppets } = await answering();
    hub.profileEnd = `${lines}\n`;
    const { exitCode, stderr } = await hub.cli(['run', 'Go'], { env: { KEY: 'y' } });
    expect([exitCode, stderr]).toEqual([
      0,
      expect.stringMatching(new RegExp(`^The login shell /bin/sh gave no environment: it ${reason}`)),
    ]);
    expect((await puppets.next()).env).toMatchObject({ KEY: 'y', PATH: hub.env.PATH });
  });
});

test("an agent's own `acphub ls` reaches its hub", async () => {
  const { hub, model, a, id } = await realSession('codex');
  // Its login shell must not be what tells it.
  put(join(hub.userHome, '.bash_profile'), '');
  model.plays(escalated('acphub ls --json', { yield_time_ms: 60_000 }));
  const done = a.prompt(id, 'List');
  (await a.asks.next()).choose('allow');
  await done;
  expect(model.requests.at(-1).toolOutput).toContain(id);
  expect(existsSync(join(hub.userHome, '.acphub'))).toBe(false);
});

describe('reopening a session', () => {
  const server = (name) => ({ name, command: '/bin/true', args: [], env: [] });
  test("an editor's MCP servers and folders apply from the next start, unless they are empty or it may not say", async () => {
    const { hub, puppets } = await answering({
      initialize: () => ({
        protocolVersion: 1,
        agentCapabilities: { loadSession: true, sessionCapabilities: { additionalDirectories: {} } },
      }),
    });
    const a = await (await hub.start()).connect();
    const sessionId = await a.create(undefined, {
      mcpServers: [server('old')],
      additionalDirectories: [hub.root, hub.userHome],
    });
    await a.prompt(sessionId, 'Go');
    const first = await puppets.next();
    const reopen = (client, method, more) =>
      client.request(method, { sessionId, cwd: hub.cwd, mcpServers: [], ...more });

    await reopen(a, 'session/load');
    await reopen(a, 'session/resume', { mcpServers: [server('old')] });
    const guest = await hub.connect({ token: (await hub.invite('approver', sessionId)).token });
    await reopen(guest, 'session/load', { mcpServers: [server('guests')] });
    const proxied = await hub.connect({ headers: { 'x-forwarded-for': '192.0.2.1' } });
    await reopen(proxied, 'session/load', { mcpServers: [server('remote')] });
    await a.prompt(sessionId, 'Go');
    expect(first.prompts.all).toHaveLength(2);

    await reopen(a, 'session/resume', { mcpServers: [server('new')], additionalDirectories: [hub.userHome] });
    await a.prompt(sessionId, 'Go');
    await hub.restart();
    await (await hub.connect()).prompt(sessionId, 'Go');
    for (const agent of [await puppets.next(), await puppets.next()])
      expect(agent.received[1].params).toMatchObject({
        mcpServers: [{ name: 'new' }],
        additionalDirectories: [hub.userHome],
      });
  });
});

describe.skipIf(!tmuxPath)('leftovers', () => {
  const SCRIPT = `
    tmux -S tmux.sock -f /dev/null new-session -d 'echo $$ > pane; exec sleep 600'
    tmux -S tmux.sock new-window 'nohup sleep 600 > /dev/null 2>&1 & echo $! > closed-pane; sleep 0.2'
    tmux -S tmux.sock display -p '#{pid}' > tmux
    ssh-agent -a ssh.sock | sed -n 's/SSH_AGENT_PID=\\([0-9]*\\).*/\\1/p' > ssh
    setsid -f sh -c 'echo $$ > setsid; exec sleep 600' > log 2>&1
    ACPHUB_HOME=$PWD/other acphub ls; sed 's/.*"pid":\\([0-9]*\\).*/\\1/' other/hub.json > hub
    nohup sleep 600 > /dev/null 2>&1 & echo $! > nohup
    (sleep 600; true) > /dev/null 2>&1 & echo $! > subshell
    until [ -s pane ] && [ -s setsid ] && [ $(tmux -S tmux.sock list-windows | wc -l) = 1 ]; do sleep 0.05; done`;
  const RUNNING = 'echo $$ > running; sleep 600';

  test.each([
    ['claude', 'is put to sleep', ({ hub, id }) => hub.json(['cancel', id]).then(() => hub.json(['sleep', id]))],
    ['claude', 'is killed', ({ pidOf }) => process.kill(pidOf('agent'), 'SIGKILL')],
    ['claude', 'loses its hub', ({ hub }) => hub.kill('SIGKILL')],
    ['codex', 'is stopped with its hub', ({ hub }) => hub.json(['stop'])],
    ['codex', 'is killed', ({ pidOf }) => process.kill(pidOf('agent'), 'SIGKILL')],
  ])('when %s %s, its commands end, and tmux, ssh-agent and another hub stay', async (agent, _, end) => {
    const { hub, model, a, id } = await realSession(agent);
    put(join(hub.cwd, 'start.sh'), SCRIPT);
    const pidOf = (name) => Number(readFileSync(join(hub.cwd, name), 'utf8'));
    const staying = ['tmux', 'pane', 'closed-pane', 'ssh', 'setsid', 'hub'];
    onTestFinished(async () => {
      for (const name of staying) if (await isRunning(pidOf(name))) process.kill(pidOf(name));
      await ended(pidOf('hub'));
    });
    const commands = ['echo $PPID > agent; sh start.sh', RUNNING];
    if (agent === 'codex') await a.set(id, 'mode', 'full-access');
    model.plays(
      ...commands.map((command) => (agent === 'claude' ? bash(command) : shell(command, { yield_time_ms: 60_000 }))),
    );
    a.prompt(id, 'Go').catch(() => {});
    if (agent === 'claude') for (const _ of commands) (await a.asks.next()).choose('allow');
    await expect.poll(() => existsSync(join(hub.cwd, 'running')) && pidOf('running')).toBeTruthy();

    await end({ hub, id, pidOf });
    for (const name of ['agent', 'running', 'nohup', 'subshell']) await ended(pidOf(name));
    for (const name of staying) expect(await isRunning(pidOf(name)), name).toBe(true);
  });
});

test('Claude stays awake while it has a job scheduled, keeps that through a new environment, and sleeps once it has none', async () => {
  const prepare = (hub) => hub.configure({ timeouts: { idle: 0.05 } });
  const { hub, model, a, id } = await realSession('claude', { prepare });
  model.plays(tool('CronCreate', { cron: '0 0 1 1 *', prompt: 'Happy new year' }));
  await a.prompt(id, 'Schedule it');
  const jobId = /job (\w+)/.exec(model.requests.at(-1).toolResults[0].content)[1];
  // An agent that was started later has gone to sleep since.
  await hub.shows(
    (await hub.json(['new', '--agent', 'claude', '--name', 'later'])).id,
    ({ status }) => status === 'asleep',
  );
  expect(await hub.json(['status', id])).toMatchObject({ status: 'idle', scheduledJobs: 1 });
  expect(await hub.cli(['sleep', id])).toMatchObject({ exitCode: 6 });

  await hub.cli(['set', id, 'env'], { env: { KEY: 'rotated' } });
  model.plays(bash('printenv KEY'));
  await hub.json(['send', id, '--wait', '--on-ask', 'allow', 'Which key?']);
  expect(model.requests.at(-1).toolResults[0].content).toBe('rotated');
  expect(await hub.json(['status', id])).toMatchObject({ status: 'idle', scheduledJobs: 1 });

  model.plays(tool('CronDelete', { id: jobId }));
  await a.prompt(id, 'Never mind');
  await hub.shows(id, ({ status }) => status === 'asleep');
  expect(a.remarks).toEqual([]);
});
