import { expect, test } from 'vitest';
import { EVERYTHING } from '../kit/acp-client.ts';
import { puppetSession } from '../kit/hub.ts';
import { begin, steps } from '../kit/puppets.ts';

const todos = ['pending', 'in_progress', 'cancelled'].map((status) => ({ content: status, status, priority: 'high' }));

test.each([false, true])(
  'a todowrite call gives one checklist, without its cancelled item (plan sent as well: %s)',
  async (withPlan) => {
    const { a, id, agent } = await puppetSession();
    const turn = await begin(a, id, agent);
    agent.update('tool_call', { toolCallId: 'call', title: 'todowrite', rawInput: {} });
    agent.update('tool_call_update', { toolCallId: 'call', status: 'in_progress', rawInput: { todos } });
    const entries = todos.map((todo) => ({ ...todo, status: todo.status.replace('cancelled', 'completed') }));
    if (withPlan) agent.update('plan', { entries });
    agent.update('tool_call_update', { toolCallId: 'call', status: 'completed' });
    turn.end();
    await turn.response;
    expect(a.plans()).toEqual([['pending pending', 'in_progress in_progress']]);
    expect(a.calls(id)).toEqual([]);
  },
);

test('the checklist lasts across turns, joins and restarts, until an empty plan clears it', async () => {
  const { hub, puppets, a, id, agent } = await puppetSession();
  const oneOfThree = ['completed Step 1', 'pending Step 2', 'pending Step 3'];
  for (const entries of [steps('completed', 'pending', 'pending'), undefined]) {
    const turn = await begin(a, id, agent);
    if (entries) agent.update('plan', { entries });
    turn.end();
    await turn.response;
  }
  expect((await hub.connect({ load: id })).plans()).toEqual([oneOfThree]);

  await hub.restart('SIGKILL');
  const b = await hub.connect({ load: id });
  const response = b.prompt(id, 'clear');
  const woken = await puppets.next();
  const turn = await woken.prompts.next();
  expect(await hub.json(['ls'])).toMatchObject([{ progress: { done: 1, total: 3 } }]);
  woken.update('plan', { entries: [] });
  turn.end();
  await response;
  expect(b.plans()).toEqual([oneOfThree, []]);
});

test('every client has the proposed plan before the request to approve it, and the checklist is untouched', async () => {
  const { hub, a: plain, id, agent } = await puppetSession();
  const rich = await hub.connect({ load: id, capabilities: EVERYTHING });
  await begin(plain, id, agent);
  agent.update('plan', { entries: steps('in_progress') });
  agent.update('plan_update', { plan: { type: 'markdown', planId: 'p', content: '- [ ] not an entry' } });
  agent.ask('Approve?', { kind: 'switch_mode' });
  for (const client of [plain, rich]) {
    await client.asks.next();
    const order = client.messages.map(({ params }) => JSON.stringify(params ?? {}));
    expect(order.findLastIndex((json) => json.includes('not an entry'))).toBeLessThan(
      order.findIndex((json) => json.includes('optionId')),
    );
    expect(client.plans()).toEqual([['in_progress Step 1']]);
  }
  expect([plain.text(), rich.text()]).toEqual(['- [ ] not an entry', '']);
});
