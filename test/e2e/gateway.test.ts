import { once } from 'node:events';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { EVERYTHING } from '../kit/acp-client.ts';
import { puppetHub, puppetSession } from '../kit/hub.ts';
import { begin, MODES, output, steps, text } from '../kit/puppets.ts';
import { Inbox } from '../kit/waiting.ts';

async function rawSocket(hub) {
  const socket = new WebSocket(hub.acp, { headers: { authorization: `Bearer ${hub.token}` } });
  const inbox = new Inbox();
  socket.on('message', (data) => inbox.put(JSON.parse(data)));
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  const exchange = (message) => {
    socket.send(typeof message === 'string' ? message : JSON.stringify({ jsonrpc: '2.0', id: 1, ...message }));
    return inbox.next();
  };
  return { socket, inbox, exchange };
}

describe('the authorizer', () => {
  test('no token, a revoked token, a foreign Origin and a foreign Host are refused and logged', async () => {
    const { hub, agent } = await puppetSession();
    const { token: revoked, invitation } = await hub.invite('approver');
    await (await hub.client()).request('_acphub/invitations/revoke', { id: invitation.id });
    const authorization = `Bearer ${hub.token}`;
    const attempts = [
      [hub.acp, {}, 401],
      [`${hub.acp}?token=${hub.token}`, { cookie: `token=${hub.token}` }, 401],
      [hub.acp, { authorization: `Bearer ${revoked}` }, 401],
      [hub.acp, { authorization, origin: 'https://evil.example' }, 403],
      [hub.acp, { authorization, origin: 'http://127.0.0.1:1' }, 403],
      [hub.acp, { authorization, origin: 'null' }, 403],
      [hub.acp, { authorization, host: 'evil.example' }, 403],
    ];
    for (const [url, headers, status] of attempts) {
      const [error] = await once(new WebSocket(url, { headers }), 'error');
      expect(error.message).toContain(String(status));
    }
    expect(hub.log.match(/refused/g)).toHaveLength(attempts.length);
    for (const token of [hub.token, revoked]) expect(hub.log).not.toContain(token);
    expect(agent.methods).toEqual(['initialize', 'session/new']);
  });

  test("the home's files are the owner's alone, and the agent's environment has no token", async () => {
    const { hub, puppets } = await puppetHub();
    hub.env.ACPHUB_TOKEN = 'made-up-token';
    await (await (await hub.start()).connect()).create();
    const { env } = await puppets.next();
    expect(
      Object.keys(env)
        .filter((name) => name.startsWith('ACPHUB_'))
        .sort(),
    ).toEqual(['ACPHUB_HOME', 'ACPHUB_LINEAGE']);
    for (const file of ['tokens', 'proofs', 'acphub.db', 'acphub.db-wal', 'hub.json', 'logs', 'logs/hub.log']) {
      expect(statSync(join(hub.home, file)).mode & 0o077, file).toBe(0);
    }
  });

  test('a malformed or unknown request gets the right error, and harms nothing', async () => {
    const { hub, a, id, agent } = await puppetSession();
    const { exchange } = await rawSocket(hub);
    const code = async (message) => (await exchange(message)).error?.code;
    const prompt = (params) => ({
      method: 'session/prompt',
      params: { sessionId: id, prompt: [text('x')], ...params },
    });

    expect(await code({ method: 'session/list' })).toBe(-32600);
    expect(await code({ method: 'initialize', params: { protocolVersion: 1 } })).toBeUndefined();
    expect(await code('{nope')).toBe(-32700);
    for (const message of ['[]', '7', 'null', '{"id":1}', '{"jsonrpc":"2.0","id":{},"method":"session/list"}'])
      expect(await code(message)).toBe(-32600);
    for (const method of ['session/close', 'nonsense', 'constructor', '__proto__'])
      expect(await code({ method })).toBe(-32601);
    for (const message of [
      prompt({ prompt: 'text' }),
      prompt({ prompt: [] }),
      prompt({ prompt: [{ type: 'text' }] }),
      `{"jsonrpc":"2.0","id":1,"method":"session/list","params":{"_meta":${'['.repeat(100_000)}${']'.repeat(100_000)}}}`,
      { method: 'session/new', params: { cwd: 'relative', mcpServers: [] } },
      { method: 'session/new', params: { cwd: '/no/such/folder', mcpServers: [] } },
      { method: 'session/new', params: { cwd: hub.cwd, _meta: { acphub: { agent: 'nobody' } } } },
      { method: 'session/set_mode', params: { sessionId: id, modeId: 'nonsense' } },
      { method: 'session/set_title', params: { sessionId: id, title: ' ' } },
      { method: 'session/list', params: { cursor: 'nonsense' } },
    ]) {
      expect(await code(message), JSON.stringify(message).slice(0, 200)).toBe(-32602);
    }
    expect(await code(prompt({ sessionId: 'missing' }))).toBe(-32002);

    const turn = await begin(a, id, agent);
    turn.end();
    expect(await turn.response).toMatchObject({ stopReason: 'end_turn' });
  });
});

describe('order', () => {
  test('commands and options sent before the agent answers session/new come after our response, and to later joiners', async () => {
    const availableCommands = [{ name: 'early', description: 'Early' }];
    const configOptions = [{ id: 'fast', name: 'Fast', type: 'boolean', currentValue: true }];
    const { hub, a, id } = await puppetSession({
      'session/new'(_, agent) {
        agent.update('available_commands_update', { availableCommands });
        agent.update('config_option_update', { configOptions });
        return { sessionId: 'native' };
      },
    });
    await a.until(() => a.updates('available_commands_update')[0]);
    expect(a.messages.slice(0, 2).map(({ to }) => to)).toEqual(['initialize', 'session/new']);
    const b = await hub.connect({ load: id, capabilities: EVERYTHING });
    expect(b.updates('available_commands_update')).toMatchObject([{ availableCommands }]);
    expect(b.loaded.configOptions).toEqual(configOptions);
  });

  test('a prompt shows once to everyone but its sender, whether or not the agent echoes it', async () => {
    const { hub, a, id, agent } = await puppetSession();
    const b = await hub.connect({ load: id });
    for (const echoes of [true, false]) {
      const turn = await begin(a, id, agent, 'same');
      if (echoes) agent.update('user_message_chunk', { content: text('same') });
      turn.end();
      await turn.response;
    }
    await b.sync(id);
    expect(a.updates('user_message_chunk')).toEqual([]);
    for (const client of [b, await hub.connect({ load: id })]) {
      expect(client.updates('user_message_chunk')).toMatchObject(
        Array(2).fill({ content: text('same'), _meta: { acphub: { author: 'owner' } } }),
      );
    }
  });

  test('clients that join at any moment of a long turn have everything once, in order', async () => {
    const { hub, a, id, agent } = await puppetSession();
    const turn = await begin(a, id, agent);
    const joining = [];
    let expected = '';
    for (let round = 0; round < 12; round++) {
      const joiner = await hub.connect();
      joining.push(joiner.load(id).then(() => joiner));
      for (let index = 0; index < 300; index++) {
        const words = `${round}.${index} ${'x'.repeat(200)}`;
        expected += words;
        agent.say(words);
        if (index % 50 === 0)
          agent.update('tool_call', { toolCallId: `${round}.${index}`, title: 'Call', status: 'in_progress' });
        if (index % 50 === 49)
          agent.update('tool_call_update', { toolCallId: `${round}.${index - 49}`, status: 'completed' });
      }
    }
    turn.end();
    await turn.response;
    for (const joiner of await Promise.all(joining)) {
      await joiner.until(
        () =>
          joiner.calls(id).filter(({ status }) => status === 'completed').length === 72 &&
          joiner.text().length >= expected.length,
      );
      expect(joiner.text() === expected).toBe(true);
    }
  });

  test('a client that stops reading holds nobody up, and catches up when it reads again', async () => {
    const { hub, a, id, agent } = await puppetSession();
    const slow = await rawSocket(hub);
    await slow.exchange({ method: 'initialize', params: { protocolVersion: 1 } });
    await slow.exchange({ method: 'session/load', params: { sessionId: id } });
    slow.socket.pause();
    const turn = await begin(a, id, agent);
    for (let index = 0; index < 400; index++) agent.say(String(index).padEnd(50_000));
    agent.say('end');
    turn.end();
    await turn.response;

    slow.socket.resume();
    await slow.inbox.until(() => slow.inbox.all.at(-1).params?.update.content?.text.endsWith('end'));
    const received = slow.inbox.all.flatMap(({ params }) =>
      params?.update.sessionUpdate === 'agent_message_chunk' ? params.update.content.text : [],
    );
    expect(received.join('') === a.text()).toBe(true);
  });
});

describe('replay', () => {
  test('it is folded, comes from the journal without waking the agent, and has positions only in its response', async () => {
    const { hub, puppets, a, id, agent } = await puppetSession();
    const turn = await begin(a, id, agent);
    for (const words of ['Hel', 'lo']) {
      agent.say(words);
      await a.sees(words);
    }
    agent.update('plan', { entries: steps('pending') });
    agent.update('tool_call', { toolCallId: 'call', title: 'Read', kind: 'read' });
    agent.update('notice', { severity: 'info', title: 'Live only' });
    agent.update('tool_call_update', { toolCallId: 'call', status: 'completed', content: output('text') });
    agent.update('plan', { entries: steps('completed') });
    agent.update('hologram', { depth: 3 });
    turn.end();
    await turn.response;

    await hub.restart();
    const b = await hub.connect({ load: id, capabilities: EVERYTHING });
    expect(b.notifications.map(({ update }) => update)).toMatchObject([
      { sessionUpdate: 'user_message_chunk' },
      { sessionUpdate: 'agent_message_chunk', content: text('Hello') },
      { sessionUpdate: 'tool_call', kind: 'read', status: 'completed', content: output('text') },
      { sessionUpdate: 'session_info_update', title: 'go' },
      { sessionUpdate: 'plan', entries: steps('completed') },
    ]);
    expect(b.notifications.filter(({ _meta }) => _meta)).toEqual([]);
    expect(b.loaded._meta.acphub.position.seq).toBeGreaterThan(0);
    expect(puppets.waiting).toBe(0);
    const { entries } = (await (await hub.client()).open(id)).view.get();
    expect(entries).toContainEqual({ type: 'unknown_update', update: { sessionUpdate: 'hologram', depth: 3 } });
  });

  test("after an agent restart, the agent's own replay is neither stored nor sent", async () => {
    const { hub, puppets, a, id, agent } = await puppetSession({
      'session/load'(_, agent) {
        agent.say('Text only');
        return { modes: MODES };
      },
    });
    const first = await begin(a, id, agent);
    agent.update('tool_call', { toolCallId: 'call', title: 'Read', status: 'completed' });
    first.end();
    await first.response;
    agent.order('exit', { code: 0 });
    await hub.shows(id, ({ status }) => status === 'asleep');

    const second = a.prompt(id, 'again');
    (await (await puppets.next()).prompts.next()).end();
    await second;
    const b = await hub.connect({ load: id });
    expect([b.text(), a.text()]).toEqual(['', '']);
    expect(b.calls(id)).toEqual(a.calls(id));
    expect(b.calls(id)).toHaveLength(1);
  });

  test('a resume gives the current plan, the plan to approve and the open ask, after its response', async () => {
    const { hub, a, id, agent } = await puppetSession();
    await begin(a, id, agent);
    agent.say('History');
    agent.update('plan', { entries: steps('in_progress') });
    agent.update('plan_update', { plan: { type: 'markdown', planId: 'p', content: '# Plan' } });
    agent.ask();
    await a.asks.next();

    const b = await hub.connect();
    await b.resume(id);
    await b.asks.next();
    expect(b.messages[1].to).toBe('session/resume');
    expect([b.plans(), b.text()]).toEqual([[['in_progress Step 1']], '# Plan']);
  });

  test('a position gives just what was missed; one from another journal causes an explicit reset', async () => {
    const { hub, a, id, agent } = await puppetSession();
    await begin(a, id, agent);
    agent.say('seen ');
    await a.sees('seen');
    const { journal } = a.created._meta.acphub.position;
    const { seq } = a.notifications.at(-1)._meta.acphub;
    agent.say('missed');
    await a.sees('missed');

    const b = await hub.connect();
    expect((await b.resume(id, { journal, seq }))._meta.acphub.reset).toBe(false);
    await b.sees('missed');
    expect(b.text()).toBe('missed');
    for (const foreign of [
      { journal: 'another', seq },
      { journal, seq: 1e9 },
    ]) {
      expect((await b.resume(id, foreign))._meta.acphub.reset).toBe(true);
    }
  });
});

describe('managing sessions', () => {
  test('a session is listed once prompted or named, by its exact folder, page by page', async () => {
    const { hub, a, id } = await puppetSession();
    expect((await a.request('session/list', {})).sessions).toEqual([]);
    expect(await a.request('session/set_title', { sessionId: id, title: ' Named ' })).toEqual({ title: 'Named' });
    expect((await a.request('session/list', { cwd: hub.cwd })).sessions).toMatchObject([
      { sessionId: id, title: 'Named', cwd: hub.cwd },
    ]);
    expect((await a.request('session/list', { cwd: hub.root })).sessions).toEqual([]);
    expect(await hub.json(['ls'])).toMatchObject([
      { id, name: 'Named', agent: 'puppet', cwd: hub.cwd, status: 'idle' },
    ]);
  });

  test("a person's title outranks the agent's", async () => {
    const { a, id, agent } = await puppetSession();
    agent.update('session_info_update', { title: "The agent's" });
    await a.until(() => a.updates('session_info_update')[0]);
    await a.request('session/set_title', { sessionId: id, title: 'Mine' });
    agent.update('session_info_update', { title: 'Another' });
    agent.say('done');
    await a.sees('done');
    expect(a.updates('session_info_update').map(({ title }) => title)).toEqual(["The agent's", 'Mine']);
  });

  test('deleting ends the agent, the turn and the queue, and tells those attached', async () => {
    const { hub, a, id, agent } = await puppetSession();
    const watched = await (await hub.client()).open(id);
    const turn = await begin(a, id, agent);
    const queued = a.prompt(id, 'queued').catch((error) => error);
    await a.request('session/delete', { sessionId: id });
    await agent.gone;
    await expect(turn.response).rejects.toMatchObject({ code: -32002 });
    expect(await queued).toMatchObject({ code: -32002 });
    await watched.view.until(({ ended }) => ended);
    await expect(a.load(id)).rejects.toMatchObject({ code: -32002 });
  });

  test('the URL may name the agent, and the hub does not advertise session/close', async () => {
    const { hub } = await puppetHub();
    await hub.start();
    const a = await hub.connect({ url: `${hub.acp}?agent=demo` });
    expect((await a.sync(await a.create())).summary.agent).toBe('demo');
    expect(a.initialized.agentCapabilities.sessionCapabilities.close).toBeUndefined();
  });
});

describe('a client that breaks the rules', () => {
  async function greeted(hub) {
    const raw = await rawSocket(hub);
    await raw.exchange({ method: 'initialize', params: { protocolVersion: 1 } });
    return raw;
  }
  const next = async (inbox, wanted) => {
    for (;;) {
      const message = await inbox.next();
      if (wanted(message)) return message;
    }
  };

  test('cannot name a session by an id that only SQLite takes for it', async () => {
    const { hub, a, id, agent } = await puppetSession();
    const turn = await begin(a, id, agent);
    const { exchange } = await greeted(hub);
    for (const method of ['session/cancel', 'session/delete'])
      expect((await exchange({ method, params: { sessionId: `${id}\0x` } })).error.message).toContain(
        'expected no NUL',
      );
    turn.end();
    expect(await turn.response).toMatchObject({ stopReason: 'end_turn' });
  });

  test('harms nobody with an error whose message is no text', async () => {
    const { hub, a, id, agent } = await puppetSession();
    await begin(a, id, agent);
    const { socket, inbox, exchange } = await greeted(hub);
    await exchange({ method: 'session/resume', params: { sessionId: id } });
    const answer = agent.ask();
    const request = await next(inbox, ({ method }) => method === 'session/request_permission');
    socket.send(JSON.stringify({ jsonrpc: '2.0', id: request.id, error: { message: { toString: 0 } } }));
    socket.send(JSON.stringify({ jsonrpc: '2.0', id: 'after', method: '_acphub/ping' }));
    await next(inbox, ({ id }) => id === 'after');
    (await a.asks.next()).choose('yes');
    expect(await answer).toBe('yes');
  });
});
