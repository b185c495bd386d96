import { describe, expect, test } from 'vitest';
import { EVERYTHING } from '../kit/acp-client.ts';
import { puppetSession } from '../kit/hub.ts';
import { begin, output, steps, text } from '../kit/puppets.ts';

const send = (client, sessionId, words, more) =>
  client.request('_acphub/send', { sessionId, prompt: [text(words)], ...more });
const queueOf = ({ state }) => state.queue.map(({ content }) => content[0].text);

describe('asks', () => {
  test('the first valid answer wins and is recorded with its author; errors, cancels and leaving decide nothing', async () => {
    const { hub, a, id, agent } = await puppetSession();
    await begin(a, id, agent);
    const answer = agent.ask();
    const others = await Promise.all([1, 2, 3, 4].map(() => hub.connect({ load: id })));
    const asks = await Promise.all(others.map((client) => client.asks.next()));
    asks[0].fail(new Error('No window'));
    asks[1].answer({ outcome: { outcome: 'cancelled' } });
    asks[2].choose('not-an-option');
    others[3].close();
    for (const client of others.slice(0, 3)) await client.sync(id);

    const phone = await hub.connect({ load: id, token: (await hub.invite('approver', id, { name: 'phone' })).token });
    (await phone.asks.next()).choose('no');
    expect(await answer).toBe('no');
    await (await a.asks.next()).withdrawn;
    const { entries } = (await (await hub.client()).open(id)).view.get();
    expect(entries.find(({ type }) => type === 'ask_opened').closed).toMatchObject({
      answer: { optionId: 'no' },
      by: { name: 'phone' },
    });
  });

  test('background work asks after the turn with nobody there; a later client is asked, and what follows is stored', async () => {
    const { hub, a, id, agent } = await puppetSession();
    const turn = await begin(a, id, agent);
    turn.end();
    await turn.response;
    a.close();
    const answer = agent.ask();
    await hub.shows(id, ({ status }) => status === 'needs_action');
    const b = await hub.connect({ load: id });
    (await b.asks.next()).choose('yes');
    agent.say(`Got ${await answer}`);
    await b.sees('Got yes');
    expect((await hub.connect({ load: id })).text()).toBe('Got yes');
  });

  test('a form with several choices is put to a plain client one at a time, and a secret is not recorded', async () => {
    const { hub, a, id, agent } = await puppetSession();
    const properties = { colour: { type: 'string', enum: ['red', 'blue'] }, sure: { type: 'boolean' } };
    const ask = (properties) =>
      agent.request('elicitation/create', {
        sessionId: 'native',
        mode: 'form',
        message: 'Well?',
        requestedSchema: { properties },
      });
    const answer = ask(properties);
    (await a.asks.next()).choose('blue');
    (await a.asks.next()).choose('true');
    expect(await answer).toEqual({ action: 'accept', content: { colour: 'blue', sure: true } });

    const secret = ask({ password: { type: 'string', _meta: { acphub: { secret: true } } } });
    const session = await (await hub.client()).open(id);
    const { state } = await session.view.until(({ state }) => state.asks[0]);
    await expect(
      session.answer(state.asks[0].id, { action: 'accept', content: { password: 7 } }),
    ).rejects.toMatchObject({ code: -32602 });
    await session.answer(state.asks[0].id, { action: 'accept', content: { password: 'hunter2' } });
    expect((await secret).content.password).toBe('hunter2');
    expect(JSON.stringify(session.view.get().entries)).not.toContain('hunter2');
  });
});

describe('subagents', () => {
  test.each(['rich', 'plain'])(
    "a grandchild's ask reaches both kinds of client, and the %s one can answer",
    async (answerer) => {
      const { hub, a: plain, id, agent } = await puppetSession();
      const rich = await hub.connect({ load: id, capabilities: EVERYTHING });
      await begin(plain, id, agent);
      agent.update('plan', { entries: steps('in_progress') });
      agent.update('subagent_update', { sessionId: 'child', title: 'Child' });
      agent.update('subagent_update', { sessionId: 'grandchild', title: 'Grandchild' }, 'child');
      agent.update('plan', { entries: steps('completed', 'pending') }, 'grandchild');
      const answer = agent.ask('Delete it?', { sessionId: 'grandchild' });

      const asks = { rich: await rich.asks.next(), plain: await plain.asks.next() };
      expect(asks.rich.params).toMatchObject({ sessionId: `${id}:grandchild`, toolCall: { title: 'Delete it?' } });
      expect(asks.plain.params).toMatchObject({ sessionId: id, toolCall: { title: '[Grandchild] Delete it?' } });
      expect(rich.updates('subagent_update', `${id}:child`).at(-1).state).toEqual({ state: 'requires_action' });
      asks[answerer].choose('yes');
      expect(await answer).toBe('yes');

      expect(rich.plans(`${id}:grandchild`)).toEqual([['completed Step 1', 'pending Step 2']]);
      expect([rich.plans(id), plain.plans()]).toEqual(Array(2).fill([['in_progress Step 1']]));
      expect(plain.calls(id)[0].content[0].content.text).toMatch(/Grandchild.*- \[x\] Step 1/s);
      await Promise.all([rich.sync(id), plain.sync(id)]);
      expect((await hub.connect({ load: id, capabilities: EVERYTHING })).screen).toEqual(rich.screen);
      expect((await hub.connect({ load: id })).calls(id)).toEqual(plain.calls(id));
    },
  );
});

test("a plain client gets a busy subagent's latest steps without a redraw for each, and loses a cleared checklist", async () => {
  const { hub, a, id, agent } = await puppetSession();
  const turn = await begin(a, id, agent);
  agent.update('subagent_update', { sessionId: 'child', title: 'Child' });
  agent.update('plan', { entries: steps('pending') }, 'child');
  await a.until(() => a.calls(id)[0]?.content);
  agent.update('plan', { entries: [] }, 'child');
  await a.until(() => a.calls(id)[0].content.length === 0);

  const step = (index) => ({
    sessionUpdate: 'tool_call',
    toolCallId: `${index}`,
    title: `Read ${index}`,
    status: 'completed',
  });
  const line = (index) =>
    `${JSON.stringify({ method: 'session/update', params: { sessionId: 'child', update: step(index) } })}\n`;
  agent.order('write', { stream: 'stdout', text: Array.from({ length: 200 }, (_, index) => line(index)).join('') });
  turn.end();
  await turn.response;
  expect(a.calls(id)[0].content[0].content.text).toMatch(/Read 192.*Read 199$/s);
  expect(a.updates('tool_call_update').length).toBeLessThan(50);
  expect((await hub.connect({ load: id })).calls(id)).toEqual(a.calls(id));
});

describe('projection', () => {
  test('notices, compaction and boolean options each take a form that the client has', async () => {
    const fast = (currentValue) => [{ id: 'fast', name: 'Fast', type: 'boolean', currentValue }];
    const {
      hub,
      a: plain,
      id,
      agent,
    } = await puppetSession({
      'session/new': () => ({ sessionId: 'native', configOptions: fast(false) }),
      'session/set_config_option': ({ value }) => ({ configOptions: fast(value) }),
    });
    const rich = await hub.connect({ load: id, capabilities: EVERYTHING });
    expect((await plain.set(id, 'fast', 'true')).configOptions).toMatchObject([
      { type: 'select', currentValue: 'true' },
    ]);
    agent.update('notice', { severity: 'warning', title: 'Retrying' });
    for (const status of ['in_progress', 'completed']) agent.update('compaction_update', { compactionId: 'c', status });
    agent.say('done');
    await Promise.all([plain.sees('done'), rich.sees('done')]);

    expect(rich.updates('config_option_update').at(-1).configOptions).toEqual(fast(true));
    expect([rich.updates('notice').length, rich.updates('compaction_update').length, rich.calls(id).length]).toEqual([
      1, 2, 0,
    ]);
    expect([plain.text(), plain.remarks]).toEqual(['done', ['Retrying']]);
    expect(plain.calls(id)).toMatchObject([{ title: 'Compact the conversation', status: 'completed' }]);
    const late = await hub.connect({ load: id });
    expect([late.calls(id), late.remarks]).toEqual([plain.calls(id), ['Retrying']]);
  });
});

describe('the queue', () => {
  test('everyone sees it; its author and approvers may edit, reorder and withdraw a prompt', async () => {
    const { hub, a, id, agent } = await puppetSession();
    const invited = async (name) =>
      (await hub.client({ token: (await hub.invite('contributor', id, { name })).token })).open(id);
    const [laptop, tablet] = [await invited('laptop'), await invited('tablet')];
    const turn = await begin(a, id, agent);
    const one = await laptop.send('one', { steer: true });
    const [two, three] = [await tablet.send('two'), await tablet.send('three')];
    expect(one.disposition).toBe('queued');

    await expect(laptop.editPrompt(two.promptId, 'mine now')).rejects.toMatchObject({ code: -32040 });
    await expect(laptop.editPrompt(one.promptId, '/config')).rejects.toMatchObject({ code: -32040 });
    await laptop.editPrompt(one.promptId, 'edited');
    await tablet.movePrompt(three.promptId, 0);
    await a.request('_acphub/queue/withdraw', { sessionId: id, promptId: two.promptId });
    await laptop.view.until((view) => queueOf(view).join() === 'three,edited');

    turn.end();
    (await agent.prompts.next()).end();
    await agent.prompts.next();
    expect(agent.prompts.all.map(({ text }) => text)).toEqual(['go', 'three', 'edited']);
    await expect(laptop.withdrawPrompt(one.promptId)).rejects.toMatchObject({ code: -32041 });
  });

  test("cancel withdraws the sender's queued prompts, and stops another's turn only if there were none", async () => {
    const { hub, a, id, agent } = await puppetSession();
    const b = await hub.connect({ load: id });
    const turn = await begin(a, id, agent);
    const queued = b.prompt(id, 'queued');
    b.cancel(id);
    expect(await queued).toMatchObject({ stopReason: 'cancelled' });
    expect(agent.methods).not.toContain('session/cancel');
    b.cancel(id);
    expect(await turn.response).toMatchObject({ stopReason: 'cancelled' });
  });

  test('after SIGKILL the turn is interrupted, the queue is held in its order, and a resent key runs nothing', async () => {
    const { hub, puppets, a, id, agent } = await puppetSession();
    await begin(a, id, agent, 'running', { key: 'first' });
    agent.update('tool_call', { toolCallId: 'call', title: 'Build', status: 'in_progress', content: output('so far') });
    await a.until(() => a.calls(id)[0]);
    await send(a, id, 'second', { key: 'second' });
    await send(a, id, 'third');

    await hub.restart('SIGKILL');
    const b = await hub.connect({ load: id });
    await expect(b.prompt(id, 'running', { key: 'first' })).rejects.toThrow('stopped unexpectedly');
    await expect(b.prompt(id, 'second', { key: 'second' })).rejects.toMatchObject({ code: -32043 });
    await b.request('_acphub/queue/resume', { sessionId: id });
    const again = b.prompt(id, 'second', { key: 'second' });
    const woken = await puppets.next();
    (await woken.prompts.next()).end();
    (await woken.prompts.next()).end();
    expect(await again).toMatchObject({ stopReason: 'end_turn' });
    await hub.shows(id, ({ status }) => status === 'idle');
    expect(woken.prompts.all.map(({ text }) => text)).toEqual(['second', 'third']);
    expect(b.calls(id)).toMatchObject([{ title: 'Build', status: 'failed' }, { title: 'The turn was interrupted' }]);
  });
});

test('the overview tells status, step, progress, cost and who is attached, as they change', async () => {
  const { hub, a, id, agent } = await puppetSession();
  const turn = await begin(a, id, agent);
  agent.update('plan', { entries: steps('completed', 'in_progress') });
  agent.update('usage_update', { used: 1, size: 10, cost: { amount: 0.5, currency: 'USD' } });
  await hub.connect({ load: id, token: (await hub.invite('viewer', id)).token });
  expect(await hub.shows(id, ({ cost }) => cost)).toMatchObject({
    status: 'working',
    step: 'Step 2',
    progress: { done: 1, total: 2 },
    cost: { amount: 0.5 },
    attached: ['owner', 'viewer'],
  });

  const overview = (await hub.client()).overview();
  await overview.until(Boolean);
  turn.fail({ code: -32603, message: 'Broken' });
  await overview.until(([{ status, lastTurn }]) => status === 'failed' && lastTurn.error.includes('Broken'));
  await begin(a, id, agent);
  await hub.restart('SIGKILL');
  await overview.until(([{ status }]) => status === 'interrupted');
});
