import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { spawnEditor } from '../kit/acp-client.ts';
import { testModules, testNode } from '../kit/binaries.mjs';
import { puppetHub } from '../kit/hub.ts';
import { proxyTo } from '../kit/proxy.ts';
import { begin, text } from '../kit/puppets.ts';

async function editorSession({ running = true, ...options } = {}) {
  const { hub, puppets } = await puppetHub({ config: { port: 0 } });
  if (running) await hub.start();
  const editor = await spawnEditor(hub, options);
  const id = await editor.create();
  return { hub, puppets, editor, id, agent: await puppets.next() };
}

async function promptNewAgent({ editor, id, puppets }, words) {
  const response = editor.prompt(id, 'again');
  const agent = await puppets.next();
  const turn = await agent.prompts.next();
  agent.say(words);
  turn.end();
  expect(await response).toMatchObject({ stopReason: 'end_turn' });
  return agent;
}

test('the bridge starts the hub, and an unprompted session stays out of the lists', async () => {
  const { hub, editor } = await editorSession({ running: false });
  expect(editor.messages.slice(0, 2).map(({ to }) => to)).toEqual(['initialize', 'session/new']);
  expect(await hub.json(['ls'])).toEqual([]);
  expect(JSON.stringify(editor.initialized.agentCapabilities.sessionCapabilities)).not.toContain('true');
});

test('--agent names the agent for new sessions', async () => {
  const { hub } = await puppetHub({ config: { port: 0 } });
  const editor = await spawnEditor(hub, { args: ['--agent', 'demo'] });
  expect((await editor.sync(await editor.create())).summary.agent).toBe('demo');
});

test('it outlives a dead agent and a dead hub: the turn fails, its call and ask close, and the next prompt works', async () => {
  const session = await editorSession();
  const { hub, editor, id } = session;
  let { agent } = session;
  for (const [name, die, cause] of [
    ['agent', () => agent.order('exit', { code: 9 }), 'exit code 9'],
    ['hub', () => hub.restart('SIGKILL', '0'), 'The hub stopped unexpectedly'],
  ]) {
    const turn = await begin(editor, id, agent);
    agent.say(`${name} dies. `);
    agent.ask(name);
    const ask = await editor.asks.next();
    await die();
    await expect(turn.response).rejects.toThrow(cause);
    await ask.withdrawn;
    expect(editor.calls(id).find(({ title }) => title === name).status).toBe('failed');
    agent = await promptNewAgent(session, 'Back. ');
  }
  expect(editor.text()).toBe('agent dies. Back. hub dies. Back. ');
  expect(editor.updates('user_message_chunk')).toEqual([]);
});

test('a broken link repeats nothing: no text, no prompt and no ask, and an answer given meanwhile counts', async () => {
  const { hub, puppets } = await puppetHub();
  const proxy = await proxyTo(await hub.start());
  hub.env.ACPHUB_TOKEN = hub.token;
  const editor = await spawnEditor(hub, { args: ['--url', proxy.url] });
  const id = await editor.create();
  const agent = await puppets.next();
  const turn = await begin(editor, id, agent);
  agent.say('one ');
  const answer = agent.ask();
  const ask = await editor.asks.next();

  proxy.refusing = true;
  proxy.cut();
  await hub.shows(id, ({ attached }) => attached.length === 0);
  agent.say('two');
  ask.choose('yes');
  proxy.refusing = false;
  expect(await answer).toBe('yes');
  turn.end();
  expect(await turn.response).toMatchObject({ stopReason: 'end_turn' });
  expect([editor.text(), editor.asks.all.length, agent.prompts.all.length]).toEqual(['one two', 1, 1]);
});

test('after `acphub stop` only a request starts the hub again, and that request waits for it', async () => {
  const session = await editorSession({ running: false });
  const { hub, editor, id, agent } = session;
  const turn = await begin(editor, id, agent);
  expect(await hub.json(['stop'])).toEqual({ stopped: true });
  await expect(turn.response).rejects.toThrow('The hub was stopped');
  await editor.cancel(id);
  // Each of these takes longer than the bridge waits between its first attempts.
  for (let look = 0; look < 10; look++) expect(await hub.json(['stop'])).toEqual({ stopped: false });

  await promptNewAgent(session, 'Back.');
  expect(existsSync(join(hub.home, 'hub.json'))).toBe(true);
});

test('closing the editor leaves the turn running, and an ask that an editor ignores can be answered elsewhere', async () => {
  const { hub, editor, id, agent } = await editorSession();
  const turn = await begin(editor, id, agent);
  const answer = agent.ask();
  await editor.asks.next();
  editor.bridge.stdin.end();
  expect((await editor.bridge).exitCode).toBe(0);

  const phone = await hub.connect({ load: id });
  (await phone.asks.next()).choose('yes');
  expect(await answer).toBe('yes');
  turn.end();
  expect((await hub.shows(id, ({ lastTurn }) => lastTurn)).lastTurn.stopReason).toBe('end_turn');
});

test('bad lines get errors, and a hub that cannot start says why in the response', async () => {
  const { hub } = await puppetHub({ config: { port: 'many' } });
  const input = [
    'nonsense',
    '[]',
    JSON.stringify({ jsonrpc: '2.0', id: 'a', method: 'initialize', params: { protocolVersion: 1 } }),
  ].join('\r\n');
  const { stdout } = await hub.cli(['acp'], { stdin: 'pipe', input });
  expect(stdout.split('\n').map((line) => JSON.parse(line))).toMatchObject([
    { error: { code: -32700 } },
    { error: { code: -32600 } },
    { id: 'a', error: { message: expect.stringContaining('"port" is wrong') } },
  ]);
});

test('acpx completes a turn with a permission through the bridge while a second client watches', async () => {
  const { hub, puppets } = await puppetHub();
  await hub.start();
  const acpx = execa(
    testNode,
    [join(testModules, '.bin/acpx'), '--agent', 'acphub acp', '--approve-all', 'exec', 'Hello'],
    {
      cwd: hub.cwd,
      env: hub.env,
      extendEnv: false,
      stdin: 'ignore',
    },
  );
  const agent = await puppets.next();
  const turn = await agent.prompts.next();
  const [{ id }] = await hub.json(['ls']);
  const watcher = await hub.connect({ load: id });

  agent.say(`You said ${await agent.ask('Touch it?', { kind: 'execute' })}.`);
  turn.end();
  expect((await acpx).stdout).toContain('You said yes.');
  await watcher.sees('You said yes.');
  expect(watcher.updates('user_message_chunk')).toMatchObject([{ content: text('Hello') }]);
});
