import { describe, expect, test } from 'vitest';
import { puppetHub, puppetSession } from '../kit/hub.ts';
import { ended, isRunning } from '../kit/processes.ts';
import { begin, MODES } from '../kit/puppets.ts';
import { gate } from '../kit/waiting.ts';

async function promptNewAgent(client, id, puppets) {
  const response = client.prompt(id, 'again');
  const agent = await puppets.next();
  (await agent.prompts.next()).end();
  expect(await response).toMatchObject({ stopReason: 'end_turn' });
  return agent;
}

describe('an agent that goes wrong', () => {
  test('a missing binary names the command and the remedy, and leaves no session', async () => {
    const { hub } = await puppetHub({ config: { agents: { claude: { command: '/no/such/claude' } } } });
    const { stderr, exitCode } = await hub.cli(['run', '--agent', 'claude', 'hi']);
    expect(exitCode).toBe(1);
    expect(stderr).toMatch(/"\/no\/such\/claude" was not found.*npm install -g @anthropic-ai\/claude-code/);
    expect(await hub.json(['ls'])).toEqual([]);
  });

  test('one that never gets ready is given up on, with what it said on stderr', async () => {
    const initialize = (_, agent) => agent.order('write', { stream: 'stderr', text: 'Open a browser to log in\n' });
    const { hub, puppets } = await puppetHub({ initialize, config: { timeouts: { start: 2 } } });
    const a = await (await hub.start()).connect();
    await expect(a.create()).rejects.toThrow(/did not get ready in time.*Open a browser to log in/s);
    await (await puppets.next()).gone;
  });

  test('a line that is not JSON is logged and skipped, and the turn goes on', async () => {
    const { hub, a, id, agent } = await puppetSession();
    const turn = await begin(a, id, agent);
    agent.order('write', { stream: 'stdout', text: 'Warning: not JSON\n\n42\n' });
    agent.say('line\u2028separator');
    turn.end();
    await turn.response;
    expect(a.text()).toBe('line\u2028separator');
    expect(hub.log).toContain('"bytes":17,"reason":"not JSON"');
    expect(hub.log).not.toContain('Warning');
  });

  test('a crash fails the turn with the cause, closes its call and its ask, and the next prompt works', async () => {
    const { puppets, a, id, agent } = await puppetSession();
    const turn = await begin(a, id, agent);
    agent.ask();
    const ask = await a.asks.next();
    agent.order('exit', { code: 3, stderr: 'panic: out of cheese\n' });
    await expect(turn.response).rejects.toThrow(/exit code 3.*use Retry.*out of cheese/s);
    await ask.withdrawn;
    expect(a.calls(id)[0].status).toBe('failed');
    expect((await promptNewAgent(a, id, puppets)).methods).toContain('session/load');
  });

  test('one that cannot resume gets its mode and model again before the prompt, and clients are told', async () => {
    const models = {
      currentModelId: 'small',
      availableModels: ['small', 'large'].map((modelId) => ({ modelId, name: modelId })),
    };
    let refuseMode = false;
    const { hub, puppets, a, id, agent } = await puppetSession({
      'session/new': () => ({ sessionId: 'native', modes: MODES, models }),
      'session/load': () => Promise.reject(new Error('No such session')),
      'session/set_mode': () => (refuseMode ? Promise.reject(new Error('Not today')) : {}),
    });
    await a.set(id, 'mode', 'plan');
    await a.set(id, 'model', 'large');
    const turn = await begin(a, id, agent);
    agent.order('exit', { code: 1 });
    await turn.response.catch(() => {});

    const second = await promptNewAgent(a, id, puppets);
    expect(second.methods).toEqual([
      'initialize',
      'session/load',
      'session/new',
      'session/set_model',
      'session/set_mode',
      'session/prompt',
    ]);
    expect(a.calls(id).map(({ title }) => title)).toContain('The agent lost its context');

    refuseMode = true;
    second.order('exit', { code: 1 });
    await hub.shows(id, ({ status }) => status === 'asleep');
    await expect(a.prompt(id, 'risky')).rejects.toThrow(/could not be put back in the mode "plan".*Not today/);
    expect((await puppets.next()).methods).not.toContain('session/prompt');
    await a.set(id, 'mode', 'default');
    await promptNewAgent(a, id, puppets);
  });

  test('a resume that does not repeat the modes still gets the mode set', async () => {
    const { hub, puppets, a, id, agent } = await puppetSession({ 'session/load': () => ({}) });
    await a.set(id, 'mode', 'plan');
    (await begin(a, id, agent)).end();
    await hub.restart();
    const woken = await promptNewAgent(await hub.connect(), id, puppets);
    expect(woken.received.at(-2)).toMatchObject({ method: 'session/set_mode', params: { modeId: 'plan' } });
  });
});

describe('cancel', () => {
  test('while the agent is starting, the prompt never reaches it', async () => {
    const loading = gate();
    const { hub, puppets, a, id, agent } = await puppetSession({
      'session/load': () => loading.opened.then(() => ({ modes: MODES })),
    });
    (await begin(a, id, agent)).end();
    await hub.restart();
    const b = await hub.connect();
    const cancelled = b.prompt(id, 'cancelled');
    b.cancel(id);
    expect(await cancelled).toMatchObject({ stopReason: 'cancelled' });
    loading.open();
    expect((await promptNewAgent(b, id, puppets)).prompts.all.map(({ text }) => text)).toEqual(['again']);
  });

  test('an agent that answers end_turn has still been cancelled, and its request is answered as cancelled', async () => {
    const { a, id, agent } = await puppetSession({ 'session/cancel': (_, agent) => agent.turn.end('end_turn') });
    const turn = await begin(a, id, agent);
    const answer = agent.ask();
    await a.asks.next();
    a.cancel(id);
    expect([(await turn.response).stopReason, await answer]).toEqual(['cancelled', 'cancelled']);
    expect(a.calls(id)[0].status).toBe('failed');
  });

  test('a deaf agent is replaced, and the next prompt works', async () => {
    const { puppets, a, id, agent } = await puppetSession({
      'session/cancel': () => {},
      config: { timeouts: { cancel: 0.1 } },
    });
    const turn = await begin(a, id, agent);
    agent.order('ignoreSigterm');
    a.cancel(id);
    expect(await turn.response).toMatchObject({ stopReason: 'cancelled' });
    await promptNewAgent(a, id, puppets);
    expect(await isRunning(agent.pid)).toBe(false);
  });
});

describe('no process is left', () => {
  async function spawnHelpers(agent) {
    agent.order('spawn', { script: "process.on('SIGTERM', () => {})" });
    agent.order('spawn', { script: '', detached: true });
    agent.order('spawn', { script: '', detached: true, env: {} });
    return [agent.pid, await agent.spawned.next(), await agent.spawned.next(), await agent.spawned.next()];
  }

  test.each([
    ['the session is deleted', ({ a, id }) => a.request('session/delete', { sessionId: id })],
    ['the hub is stopped', ({ hub }) => hub.cli(['stop'])],
    ['the hub is killed', ({ hub }) => hub.kill('SIGKILL')],
  ])("when %s, and another hub's agent is not touched", async (_, stop) => {
    const [session, bystander] = [await puppetSession(), await puppetSession()];
    const pids = await spawnHelpers(session.agent);
    await stop(session);
    for (const pid of pids) await ended(pid);
    expect(await isRunning(bystander.agent.pid)).toBe(true);
  });

  test('when the agent crashes and its helpers hold its pipes open', async () => {
    const { a, id, agent } = await puppetSession();
    const turn = await begin(a, id, agent);
    agent.order('spawn', { script: '', detached: true, stdio: ['ignore', 'pipe', 'inherit'] });
    const helper = await agent.spawned.next();
    agent.order('exit', { code: 1 });
    await expect(turn.response).rejects.toThrow('exit code 1');
    expect(await isRunning(helper)).toBe(false);
  });
});
