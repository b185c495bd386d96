import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { spawnEditor } from '../kit/acp-client.ts';
import { puppetHub, puppetSession } from '../kit/hub.ts';
import { hasNeovim, openNeovim } from '../kit/neovim.ts';
import { begin, output, steps, text } from '../kit/puppets.ts';

const clientInfo = { name: 'CodeCompanion.nvim', version: '1.0.0' };

/** Behaves as CodeCompanion 19.22 does: it shows the agent's messages inside a prompt or a load, and drops the rest. */
async function imitation(hub) {
  const editor = await spawnEditor(hub, { clientInfo });
  const spans = [];
  let [id, request] = [];
  const during = (send) => {
    spans.push(editor.messages.length);
    request = send().catch(() => {});
  };
  function shownFrom(start) {
    const later = editor.messages.slice(start);
    const end = later.find(({ to }) => to === 'session/prompt' || to === 'session/load');
    const kinds = ['agent_message_chunk', ...(end?.to === 'session/load' ? ['user_message_chunk'] : [])];
    const shown = ({ method, params }) => {
      if (method === 'session/request_permission') return 'Approval Required';
      return kinds.includes(params?.update?.sessionUpdate) ? params.update.content.text : '';
    };
    return later
      .slice(0, end && later.indexOf(end))
      .map(shown)
      .join('');
  }
  return {
    async open() {
      spans.length = 0;
      id = await editor.create();
      return id;
    },
    say(words) {
      const context = words.includes('#{buffer}') ? [text('Sharing the following file as context: cart.ts')] : [];
      const spelt = words.replace('#{buffer}', `file \`${hub.cwd}/cart.ts\` (with buffer number: 1)`);
      during(() => editor.prompt(id, [...context, text(spelt)]));
    },
    async resume() {
      [{ sessionId: id }] = (await editor.request('session/list', {})).sessions;
      during(() => editor.load(id));
      await request;
    },
    press: async () => (await editor.asks.next()).choose('yes'),
    screen: () => spans.map(shownFrom).join(''),
    idle: () => request,
  };
}

const EDITORS = [['its imitation', imitation], ...(hasNeovim ? [['Neovim', (hub) => openNeovim(hub, 'cart.ts')]] : [])];

const inOrder = (...parts) => new RegExp(parts.map((part) => part.replace(/[[\]()*.]/g, '\\$&')).join('.*'), 's');

test.each(EDITORS)('CodeCompanion shows the checklist, missed turns and their requests, in %s', async (_, start) => {
  const { hub, puppets } = await puppetHub();
  await hub.start();
  writeFileSync(join(hub.cwd, 'cart.ts'), 'export const total = 0;\n');
  writeFileSync(join(hub.cwd, 'AGENTS.md'), 'Be brief.\n');
  const editor = await start(hub);
  const shows = (...parts) => expect.poll(editor.screen).toMatch(inOrder(...parts));
  const id = await editor.open();
  const agent = await puppets.next();

  await editor.say('Why is #{buffer} wrong?');
  let turn = await agent.prompts.next();
  agent.update('plan', { entries: steps('in_progress', 'pending') });
  agent.update('agent_thought_chunk', { content: text('Hmm.') });
  agent.say('Looking.');
  agent.update('tool_call', {
    toolCallId: 'a',
    title: 'npm test',
    kind: 'execute',
    status: 'completed',
    content: output('7 passed'),
  });
  agent.update('plan', { entries: steps('completed', 'pending') });
  turn.end();
  await editor.idle();
  await shows('0 of 2 done', '- [ ] Step 1 (in progress)', '- [ ] Step 2', 'Looking.', '1 of 2 done', '- [x] Step 1');
  expect((await hub.json(['ls']))[0].name).toBe('Why is @cart.ts wrong?');

  // A whole turn passes elsewhere, the hub is replaced, and another turn waits for an answer.
  const connectAnn = async () =>
    hub.connect({ token: (await hub.invite('approver', id, { name: 'Ann' })).token, load: id });
  turn = await begin(await connectAnn(), id, agent, 'Add a test');
  agent.say('Added.');
  turn.end();
  await turn.response;
  await hub.json(['restart']);
  turn = await begin(await hub.connect({ load: id }), id, agent, 'Push it');
  agent.say('Pushing.');
  const answer = agent.ask('git push', { kind: 'execute' });
  await hub.shows(id, ({ asks }) => asks.length === 1);

  await editor.say('And now?');
  await shows(
    'From Ann, outside this chat',
    'Add a test',
    'Added.',
    'That turn ended.',
    'Push it',
    'Pushing.',
    'Approval Required',
  );
  await editor.press('g2');
  expect(await answer).toBe('yes');
  turn.fail({ code: -32603, message: 'No remote' });
  await expect(turn.response).rejects.toThrow('No remote');
  await editor.idle();
  await shows('That turn failed', 'No remote');

  await editor.say('Go on');
  turn = await agent.prompts.next();
  agent.say('Going on.');
  turn.end();
  await editor.idle();
  await shows('Going on.');
  const screen = await editor.screen();
  expect(screen.match(/Looking\.|Added\.|Pushing\.|outside this chat|That turn/g)).toEqual([
    'Looking.',
    'outside this chat',
    'Added.',
    'That turn',
    'outside this chat',
    'Pushing.',
    'That turn',
  ]);

  await editor.open();
  await editor.resume();
  await shows('Looking.', 'Add a test', 'Added.', 'Going on.', '1 of 2 done', '- [x] Step 1', '- [ ] Step 2');
  expect(await editor.screen()).not.toMatch(/outside this chat|0 of 2/);
});

test('between its prompts, such an editor gets changed settings and nothing else', async () => {
  const { hub, a, id, agent } = await puppetSession();
  const [named, declared, declined] = await Promise.all([
    hub.connect({ load: id, clientInfo }),
    hub.connect({ load: id, capabilities: { _meta: { acphub: { ownPromptsOnly: true } } } }),
    hub.connect({ load: id, clientInfo, capabilities: { _meta: { acphub: { ownPromptsOnly: false } } } }),
  ]);
  await named.set(id, 'mode', 'plan');
  const turn = await begin(a, id, agent, 'Tidy up');
  agent.update('plan', { entries: steps('pending') });
  agent.say('Tidied.');
  turn.end();
  await turn.response;
  await declined.sees('Tidied.');
  expect(declined.text()).toBe('Tidied.');
  for (const editor of [named, declared]) {
    await editor.sync(id);
    expect(editor.notifications.map(({ update }) => update)).toMatchObject([
      { sessionUpdate: 'config_option_update', configOptions: [{ currentValue: 'plan' }] },
      { sessionUpdate: 'session_info_update', title: 'Tidy up' },
    ]);
  }
});
