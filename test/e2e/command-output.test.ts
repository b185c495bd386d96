import { expect, test } from 'vitest';
import { puppetSession } from '../kit/hub.ts';
import { begin, output } from '../kit/puppets.ts';
import { bash, realSession, shell } from '../kit/real-agents.ts';

const TERMINAL = { _meta: { terminal_output: true } };
const BUILD = { toolCallId: 'build', title: 'make', kind: 'execute', status: 'in_progress' };

/** A client's terminals, kept as Zed does: a call's start makes one, and only updates write to it or end it. */
function terminalsOf({ notifications }, key = 'terminal_output') {
  const terminals = {};
  for (const { update } of notifications) {
    const { terminal_info: info, [key]: printed, terminal_exit: exit } = update._meta ?? {};
    if (update.sessionUpdate === 'tool_call' && info) terminals[info.terminal_id] = { text: '' };
    if (update.sessionUpdate !== 'tool_call_update') continue;
    if (printed) terminals[printed.terminal_id].text += printed.data;
    if (exit) terminals[exit.terminal_id].exitCode = exit.exit_code;
  }
  return Object.values(terminals);
}

const shownBy = (client, id) => client.calls(id)[0].content[0].content.text;

/** Prints as codex-acp does. */
const print = (agent, data) =>
  agent.update('tool_call_update', {
    toolCallId: 'build',
    _meta: { terminal_output_delta: { terminal_id: 'build', data } },
  });

test('4,000 lines cost any editor under ten times their size, and it always has the latest', async () => {
  const { hub, a: plain, id, agent } = await puppetSession();
  const rich = await hub.connect({ load: id, capabilities: TERMINAL });
  const lines = Array.from({ length: 4000 }, (_, index) => `${`line ${index} `.padEnd(79, '.')}\n`);
  const all = lines.join('');
  const turn = await begin(plain, id, agent);
  agent.update('tool_call', BUILD);
  for (const line of lines) print(agent, line);
  agent.say('Printed.');
  await plain.sees('Printed.');
  expect(shownBy(plain, id)).toBe(`\`\`\`\n…\n${lines.slice(-3).join('')}\`\`\``);

  agent.update('tool_call_update', { toolCallId: 'build', status: 'completed' });
  turn.end();
  await turn.response;
  await rich.sync(id);
  expect(shownBy(plain, id)).toContain(all.slice(-65_536));
  expect(terminalsOf(rich)).toEqual([{ text: all, exitCode: null }]);
  for (const { messages } of [plain, rich])
    expect(Buffer.byteLength(JSON.stringify(messages))).toBeLessThan(10 * all.length);
  expect((await hub.connect({ load: id })).calls(id)).toEqual(plain.calls(id));
});

test('a terminal gets each piece once, whether its editor was there, loads, resumes or comes afterwards', async () => {
  const { hub, a, id, agent } = await puppetSession({ capabilities: TERMINAL });
  const turn = await begin(a, id, agent);
  agent.update('tool_call', { ...BUILD, content: output('one\n') });
  agent.update('tool_call_update', { toolCallId: 'build', content: output('one\ntwo\n') });
  await a.until(() => terminalsOf(a)[0]?.text === 'one\ntwo\n');
  const loader = await hub.connect({ load: id, capabilities: TERMINAL });
  const resumer = await hub.connect({ capabilities: TERMINAL });
  await resumer.resume(id);
  print(agent, 'three\n');
  const _meta = { terminal_exit: { terminal_id: 'build', exit_code: 2 } };
  agent.update('tool_call_update', { toolCallId: 'build', status: 'failed', _meta });
  turn.end();
  await turn.response;

  const expected = [{ text: 'one\ntwo\nthree\n', exitCode: 2 }];
  for (const client of [a, loader, resumer, await hub.connect({ load: id, capabilities: TERMINAL })]) {
    await client.sync(id);
    expect(terminalsOf(client)).toEqual(expected);
    expect(client.calls(id)).toMatchObject([
      { status: 'failed', content: [{ type: 'terminal', terminalId: 'build' }] },
    ]);
  }
  const other = await hub.connect({ load: id, capabilities: { _meta: { terminal_output_delta: true } } });
  expect(terminalsOf(other, 'terminal_output_delta')).toEqual(expected);
  const plain = await hub.connect({ load: id });
  expect(shownBy(plain, id)).toBe('one\ntwo\nthree\n');
  expect(JSON.stringify(plain.notifications)).not.toContain('terminal');
});

test('output that is rewritten, which a terminal cannot follow, takes its place as text', async () => {
  const { hub, a, id, agent } = await puppetSession({ capabilities: TERMINAL });
  const turn = await begin(a, id, agent);
  agent.update('tool_call', { ...BUILD, content: output('late\n') });
  agent.update('tool_call_update', { toolCallId: 'build', content: output('early\nlate\n') });
  print(agent, 'last\n');
  agent.update('tool_call_update', { toolCallId: 'build', status: 'completed' });
  turn.end();
  await turn.response;
  expect(terminalsOf(a)).toEqual([{ text: 'late\n', exitCode: null }]);
  for (const client of [a, await hub.connect({ load: id, capabilities: TERMINAL })])
    expect(shownBy(client, id)).toBe('early\nlate\nlast\n');
});

test.each([
  ['claude', bash, null],
  ['codex', shell, 0],
])("%s's command shows in a terminal", async (agent, run, exitCode) => {
  const { hub, model, a, id } = await realSession(agent, { capabilities: TERMINAL });
  model.plays(run('echo hello'));
  await a.prompt(id, 'Greet');
  for (const client of [a, await hub.connect({ load: id, capabilities: TERMINAL })])
    expect(terminalsOf(client)).toEqual([{ text: expect.stringMatching(/^hello\n?$/), exitCode }]);
});
