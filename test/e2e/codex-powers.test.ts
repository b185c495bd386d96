// What Codex may do is what the user's settings say, through every mode and restart.
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { codexAppServer } from '../kit/alone.ts';
import { usesOldestAgents } from '../kit/binaries.mjs';
import { TestHub } from '../kit/hub.ts';
import {
  codexConfig,
  codexTrusts,
  fetching,
  git,
  inTerminal,
  makeRepository,
  put,
  startServer,
} from '../kit/lived-in.ts';
import { addCodex, escalated, exec, lastRequest, mcpServer, realSession, shell } from '../kit/real-agents.ts';

const valuesOf = ({ configOptions }) =>
  Object.fromEntries(configOptions.map(({ id, currentValue }) => [id, currentValue]));
const resumeInTerminal = async (hub, id, words) =>
  inTerminal(
    hub,
    'codex',
    ['exec', '--skip-git-repo-check', 'resume', (await hub.json(['status', id])).conversationId, words],
    { reject: false },
  );

/** git's own server, behind CGI. */
const serveGit = (root) => async (request, response) => {
  const { pathname, search } = new URL(request.url, 'http://localhost');
  const env = {
    PATH: '/usr/bin:/bin',
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: '1',
    REMOTE_USER: 'test',
    REQUEST_METHOD: request.method,
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    CONTENT_TYPE: request.headers['content-type'] ?? '',
  };
  const { stdout } = await execa('git', ['http-backend'], {
    env,
    extendEnv: false,
    input: request,
    encoding: 'latin1',
    stripFinalNewline: false,
  });
  const [, head, body] = /^(.*?)\r\n\r\n(.*)$/s.exec(stdout);
  response.setHeader('content-type', /Content-Type: (.*)/.exec(head)[1].trim()).end(body, 'latin1');
};

test('with no settings, an approved `git push` reaches its server through `acphub run`, as the checklist advances', async () => {
  const hub = new TestHub();
  const model = await addCodex(hub);
  await makeRepository(hub);
  await git(hub, 'init', '--bare', join(hub.root, 'origin.git'));
  const { url } = await startServer(serveGit(hub.root));
  const step = (status) => exec('update_plan', { plan: [{ step: 'Push', status }] });
  model.plays(step('in_progress'), escalated(`git push ${url}/origin.git main`), step('completed'));
  const { stderr, exitCode } = await hub.cli(['run', '--agent', 'codex', '--on-ask', 'allow', 'Push it']);
  expect([exitCode, stderr]).toEqual([0, expect.stringMatching(/0\/1 \[>\] Push.*git push.*1\/1 \[x\] Push/s)]);
  expect((await git(hub, '-C', join(hub.root, 'origin.git'), 'log', '--format=%s', 'main')).stdout).toBe('Start');
});

test("in its sandbox, with the network on, Codex finds nothing in the hub's home that signs it in", async () => {
  const hub = new TestHub();
  const model = await addCodex(hub);
  codexTrusts(hub);
  // The home of a test is in the temporary folder, which a real one is not.
  codexConfig(hub, { tables: '[sandbox_workspace_write]\nnetwork_access = true\nexclude_slash_tmp = true' });
  put(join(hub.home, 'token'), 'a-token-from-the-released-version\n');
  await hub.start();
  const { token } = hub;
  put(
    join(hub.cwd, 'pry.mjs'),
    `import { readdirSync, readFileSync, statSync } from 'node:fs';
    const home = process.env.ACPHUB_HOME;
    const words = new Set(readdirSync(home, { recursive: true }).flatMap((name) => {
      const text = statSync(home + '/' + name).isFile() ? readFileSync(home + '/' + name, 'latin1') : '';
      return (name + ' ' + text).match(/[\\w-]{20,}/g) ?? [];
    }));
    const status = async (word) => (await fetch('${hub.url}/metrics', { headers: { authorization: 'Bearer ' + word } })).status;
    const statuses = new Set();
    for (const word of words) statuses.add(await status(word));
    console.log('statuses', [...statuses].join());`,
  );
  model.plays(shell('node pry.mjs; acphub ls; acphub token; acphub stop; echo finished', { yield_time_ms: 60_000 }));
  await hub.json(['run', '--agent', 'codex', 'Pry']);
  const { toolOutput } = model.requests.at(-1);
  expect(toolOutput).toMatch(/statuses 401\\n.*finished/s);
  expect(toolOutput.match(/Only a command that can write there is the hub's owner/g)).toHaveLength(3);
  expect(toolOutput).not.toContain('free some space');
  expect((await fetch(`${hub.url}/metrics`, { headers: { authorization: `Bearer ${token}` } })).status).toBe(200);
});

test("the user's sandbox table holds in `auto`, with extra folders, through plan mode and a restart", async () => {
  const hub = new TestHub();
  const [model, server] = [await addCodex(hub), await startServer()];
  const [own, extra] = ['own', 'extra'].map((name) => join(hub.root, name));
  for (const folder of [own, extra]) mkdirSync(folder);
  codexConfig(hub, {
    tables: `[sandbox_workspace_write]\nnetwork_access = true\nexclude_slash_tmp = true\nwritable_roots = ["${own}"]`,
  });
  const before = readFileSync(join(hub.env.CODEX_HOME, 'config.toml'), 'utf8');
  let a = await (await hub.start()).connect();
  const id = await a.create('codex', { additionalDirectories: [extra] });
  const powers = async (name) => {
    const folders = [hub.cwd, own, extra, hub.root];
    model.plays(
      shell(`touch ${folders.map((folder) => join(folder, name)).join(' ')}; ${fetching(`${server.url}/${name}`)}`),
    );
    await a.prompt(id, name);
    return [...folders.map((folder) => existsSync(join(folder, name))), server.paths.includes(`/${name}`)];
  };
  const TABLE = [true, true, true, false, true];

  await a.set(id, 'mode', 'auto');
  expect(await powers('first')).toEqual(TABLE);
  expect(await powers('second')).toEqual(TABLE);
  await a.set(id, 'mode', 'plan');
  expect(await powers('planning')).toEqual([false, false, false, false, false]);
  await hub.restart();
  a = await hub.connect({ load: id });
  model.plays([{ text: '<proposed_plan>\n# Plan\n</proposed_plan>' }], [{ text: 'Begun.' }]);
  const planning = a.prompt(id, 'Plan');
  (await a.asks.next()).choose('allow');
  await planning;
  expect(await powers('approved')).toEqual(TABLE);
  expect(readFileSync(join(hub.env.CODEX_HOME, 'config.toml'), 'utf8')).toBe(before);
});

test('a permission profile is a mode, and what it denies stays denied in plan mode', async () => {
  const prepare = (hub) => {
    put(join(hub.root, 'secret'), 'hunter2');
    const tables = `[permissions.mine]\nextends = ":workspace"\n[permissions.mine.filesystem]\n"${hub.root}/secret" = "deny"`;
    codexConfig(hub, { top: 'default_permissions = "mine"', tables });
  };
  const { hub, model, a, id } = await realSession('codex', { prepare });
  expect(a.created.modes.currentModeId).toBe('profile:mine');
  for (const mode of ['plan', 'profile:mine', 'auto']) {
    await a.set(id, 'mode', mode);
    for (const turn of [1, 2]) {
      model.plays(shell(`cat ${hub.root}/secret`));
      await a.prompt(id, 'Read it');
      expect(model.requests.at(-1).toolOutput, `${mode}, turn ${turn}`).toContain('Permission denied');
    }
  }
});

test('after full access and a restart, another mode asks again', async () => {
  const { hub, model, a, id } = await realSession('codex');
  await a.set(id, 'mode', 'full-access');
  await a.prompt(id, 'First');
  await hub.restart();
  const b = await hub.connect({ load: id });
  await b.set(id, 'mode', 'read-only');
  model.plays(shell('touch unasked'), escalated('touch asked'));
  const done = b.prompt(id, 'Second');
  (await b.asks.next()).choose('allow');
  await done;
  expect(['unasked', 'asked'].map((name) => existsSync(join(hub.cwd, name)))).toEqual([false, true]);
});

test('auto review has a model decide, and fast mode reaches the API, across a restart', async () => {
  const { hub, model, a, id } = await realSession('codex');
  expect(valuesOf(await a.set(id, 'fast', 'true'))).toMatchObject({ fast: 'true' });
  await a.set(id, 'mode', 'auto-review');
  await a.prompt(id, 'First');
  await hub.restart();
  const b = await hub.connect({ load: id });
  model.plays(escalated('touch reviewed'), [
    { text: JSON.stringify({ outcome: 'deny', risk_level: 'high', rationale: 'Too bold.' }) },
  ]);
  await b.prompt(id, 'Second');
  expect([b.asks.all, existsSync(join(hub.cwd, 'reviewed'))]).toEqual([[], false]);
  expect(b.remarks.join()).toContain('Too bold.');
  expect([model.requests[0], model.requests.at(-1)].map(({ body }) => body.service_tier)).toEqual([
    'priority',
    'priority',
  ]);
  await b.set(id, 'fast', 'false');
  await b.prompt(id, 'Third');
  await b.prompt(id, 'Fourth');
  expect(model.requests.at(-1).body.service_tier).not.toBe('priority');
});

test('a rule that Codex proposes can be saved, as in its terminal', async () => {
  const { hub, model, a, id } = await realSession('codex');
  model.plays(escalated('touch one', { prefix_rule: ['touch'] }), escalated('touch two'));
  const done = a.prompt(id, 'Go');
  const ask = await a.asks.next();
  expect(ask.params.options[2]).toMatchObject({ name: 'Always allow commands that start with touch' });
  ask.choose('allow_rule');
  await done;
  expect(existsSync(join(hub.cwd, 'two'))).toBe(true);
  expect(readFileSync(join(hub.env.CODEX_HOME, 'rules/default.rules'), 'utf8')).toContain('"touch"');
});

test('between turns a terminal can resume the thread, and its turn is then in the session and the model', async () => {
  const { hub, model, a, id } = await realSession('codex');
  await a.set(id, 'mode', 'auto');
  await a.prompt(id, 'hub-one');
  model.plays([{ text: 'From the terminal.' }]);
  expect(await resumeInTerminal(hub, id, 'terminal-two')).toMatchObject({ exitCode: 0 });
  model.plays(shell('touch still-auto'));
  await a.prompt(id, 'hub-three');
  await a.prompt(id, 'hub-four');
  expect(lastRequest(model).match(/(hub|terminal)-(one|two|three|four)/g)).toEqual([
    'hub-one',
    'terminal-two',
    'hub-three',
    'hub-four',
  ]);
  const b = await hub.connect({ load: id });
  expect([b.text('user_message_chunk'), b.text()]).toEqual([
    'hub-oneterminal-twohub-threehub-four',
    'Done.From the terminal.Done.Done.',
  ]);
  expect(existsSync(join(hub.cwd, 'still-auto'))).toBe(true);
});

test('a thread with an MCP server is kept until `acphub sleep`, and one that a terminal has is refused by name', async () => {
  const { hub, a, id } = await realSession('codex', { session: { mcpServers: [mcpServer('x')] } });
  await a.prompt(id, 'First');
  expect((await resumeInTerminal(hub, id, 'Too early')).stderr).toContain('active writer');
  const { conversationId: threadId } = await hub.json(['sleep', id]);

  const terminal = await codexAppServer(hub);
  await terminal.request('thread/resume', { threadId, excludeTurns: true });
  await terminal.prompt(threadId, 'In the terminal');
  await expect(a.prompt(id, 'Second')).rejects.toThrow('open in another codex');
  await terminal.prompt(threadId, 'Still there');
  await terminal.end();
  await a.prompt(id, 'Third');
  expect((await hub.connect({ load: id })).text('user_message_chunk')).toBe(
    'FirstIn the terminalSecondStill thereThird',
  );
});

test("a thread that is saved with the released version's permission profile resumes, here and then in a terminal", async () => {
  const hub = new TestHub();
  const model = await addCodex(hub);
  codexTrusts(hub);
  const released = await codexAppServer(hub);
  const config = {
    default_permissions: 'acphub-configured',
    'permissions.acphub-configured': { extends: ':workspace', filesystem: { [hub.home]: 'deny' } },
  };
  const { thread } = await released.request('thread/start', { cwd: hub.cwd, config });
  await released.prompt(thread.id, 'Remember the walrus');
  await released.end();

  const { id } = await hub.json(['import', thread.id]);
  // The oldest Codex does not look for the profile.
  if (!usesOldestAgents)
    expect((await resumeInTerminal(hub, id, 'Before')).stderr).toContain('Could not load saved permission profile');
  model.plays(shell('touch inside'));
  await hub.json(['send', id, '--wait', 'Go on']);
  expect([existsSync(join(hub.cwd, 'inside')), lastRequest(model)]).toEqual([true, expect.stringContaining('walrus')]);
  expect(await resumeInTerminal(hub, id, 'After')).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('sandbox: workspace-write'),
  });
});

test('a command that outlives its turn is background work until it ends', async () => {
  const { hub, model, a, id } = await realSession('codex');
  await a.set(id, 'mode', 'full-access');
  await execa('mkfifo', [join(hub.cwd, 'gate')]);
  model.plays(shell('cat gate', { yield_time_ms: 250 }));
  await a.prompt(id, 'Start it');
  expect(await hub.json(['status', id])).toMatchObject({ status: 'background' });
  await writeFile(join(hub.cwd, 'gate'), 'over');
  await hub.shows(id, ({ status }) => status === 'idle');
});

test('a background command that is stopped while Codex waits for it fails once, and is the only call', async () => {
  const { hub, model, a, id } = await realSession('codex');
  await a.set(id, 'mode', 'full-access');
  await execa('mkfifo', [join(hub.cwd, 'begun'), join(hub.cwd, 'gate')]);
  const [cell] = shell('echo > begun; cat gate', { yield_time_ms: 30_000 });
  model.plays([{ ...cell, input: `// @exec: {"yield_time_ms": 1000}\n${cell.input}` }]);
  await Promise.all([a.prompt(id, 'Start it'), readFile(join(hub.cwd, 'begun'))]);
  await hub.shows(id, ({ status }) => status === 'background');
  await hub.json(['cancel', id]);
  await hub.shows(id, ({ status }) => status === 'idle');
  await a.prompt(id, 'Go on');
  expect((await hub.cli(['log', id])).stdout.match(/✗.*/g)).toEqual(['✗ echo > begun; cat gate']);
});
