import {
  initialState,
  noticeEvent,
  reduce,
  remark,
  Transcript,
  textBlock,
  updateEvent,
  verbatimOutput,
} from '@acphub/protocol';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { breach } from '../../../../test/kit/schema.ts';
import { replay } from '../delivery/replay.ts';
import { audienceOf } from './audience.ts';
import { project } from './project.ts';

const TERMINAL = { _meta: { terminal_output: true } };
const OWN_PROMPTS_ONLY = { _meta: { acphub: { ownPromptsOnly: true } } };

const viewpointOf = (capabilities) => ({ sessionId: 's', audience: audienceOf(capabilities) });

/** What a client that is attached all along is sent. */
function live(capabilities, events) {
  let state = initialState;
  return events.flatMap((event) => {
    const before = state;
    state = reduce(before, event);
    return project(viewpointOf(capabilities), event, before, state);
  });
}

/** What a client that loads the session afterwards is sent. The journal gives a few events at each read. */
async function replayed(capabilities, events) {
  const journal = { read: async (_, after) => ({ after, events: events.slice(after, after + 7) }) };
  const updates = [];
  for await (const some of replay(journal, viewpointOf(capabilities), events.length)) updates.push(...some);
  return updates;
}

const updatesOf = (sent) => sent.map(({ update }) => update);
const kindsOf = (sent) => sent.map(({ update, sub }) => update.sessionUpdate + (sub ? ` on ${sub}` : ''));

const said = (text, sub) =>
  updateEvent({ sessionUpdate: 'agent_message_chunk', messageId: 'm', content: textBlock(text) }, sub);
const command = (toolCallId, sub) =>
  updateEvent({ sessionUpdate: 'tool_call', toolCallId, title: 'make', kind: 'execute', status: 'in_progress' }, sub);
const changed = (toolCallId, fields, sub) =>
  updateEvent({ sessionUpdate: 'tool_call_update', toolCallId, ...fields }, sub);
const printed = (toolCallId, append, sub) => ({ ...changed(toolCallId, {}, sub), append });
const exited = (toolCallId, sub) => changed(toolCallId, { status: 'completed', rawOutput: { exitCode: 0 } }, sub);
const proposal = (status, planId = 'plan') => ({ type: 'proposal', planId, status, content: '# Plan' });
const compaction = (compactionId) =>
  updateEvent({ sessionUpdate: 'compaction_update', compactionId, status: 'completed' });
const checklist = (...statuses) =>
  updateEvent({
    sessionUpdate: 'plan',
    entries: statuses.map((status, index) => ({ content: `Step ${index + 1}`, status, priority: 'medium' })),
  });
const question = (id) => ({
  type: 'ask_opened',
  ask: { kind: 'question', id, message: 'Which?', schema: { type: 'object' } },
});
const turnEnded = (turnId, stopReason) => ({
  type: 'turn_ended',
  turnId,
  promptIds: [],
  outcome: { stopReason, error: { code: -32603, message: 'Broken' } },
});
const SCOUT_STARTS = [
  updateEvent({ sessionUpdate: 'tool_call', toolCallId: 'host', title: 'Scout', status: 'in_progress' }),
  { type: 'subagent', subagent: { id: 'scout', toolCallId: 'host', title: 'Scout', status: 'running' } },
];

describe('a client gets only the kinds of update that it advertised', () => {
  test.each([
    [
      'a plan',
      { plan: {} },
      [proposal('draft'), proposal('completed')],
      ['plan_update', 'plan_update'],
      ['agent_message_chunk'],
    ],
    ['an abandoned plan', { plan: {} }, [proposal('abandoned')], ['plan_removed'], []],
    ['a checklist', { plan: {} }, [checklist('pending')], ['plan'], ['plan']],
    ['a remark', { session: { notices: {} } }, [remark('info', 'Note')], ['notice'], ['agent_thought_chunk']],
    ['a mere notice', { session: { notices: {} } }, [noticeEvent('info', 'Note')], ['notice'], []],
    ['a compaction', { session: { compaction: {} } }, [compaction('c')], ['compaction_update'], ['tool_call']],
    ['a question', { elicitation: { form: {} } }, [question('q')], [], ['tool_call']],
    [
      "a subagent's message",
      { subagents: {} },
      [...SCOUT_STARTS, said('Found it', 'scout')],
      ['tool_call', 'subagent_update', 'tool_call_update', 'agent_message_chunk on scout'],
      ['tool_call', 'tool_call_update'],
    ],
  ])('%s, with and without %j', (_, capabilities, events, ifAdvertised, otherwise) => {
    expect([kindsOf(live(capabilities, events)), kindsOf(live({}, events))]).toEqual([ifAdvertised, otherwise]);
  });

  test('a boolean option is otherwise a choice of two', () => {
    const configOptions = [{ type: 'boolean', id: 'fast', name: 'Fast', currentValue: true }];
    const optionFor = (capabilities) =>
      live(capabilities, [updateEvent({ sessionUpdate: 'config_option_update', configOptions })])[0].update
        .configOptions[0];
    expect(optionFor({ session: { configOptions: { boolean: {} } } })).toEqual(configOptions[0]);
    expect(optionFor({})).toMatchObject({ type: 'select', currentValue: 'true' });
  });

  test("a subagent's work is otherwise shown inside the call that started it", () => {
    const { update } = live({}, [...SCOUT_STARTS, command('c', 'scout'), said('Found it', 'scout')]).at(-1);
    expect(update).toMatchObject({ toolCallId: 'host', content: [{ content: { text: '- … make\n\nFound it' } }] });
  });
});

describe('an editor that shows only its own prompts', () => {
  const messages = (events) =>
    live(OWN_PROMPTS_ONLY, events).flatMap(({ update }) => update.content?.text?.trim() ?? []);

  test('is told the whole checklist once, and then the steps that change', () => {
    expect(messages([checklist('pending', 'pending'), checklist('completed', 'pending')])).toEqual([
      '**Checklist: 0 of 2 done**\n- [ ] Step 1\n- [ ] Step 2',
      '**Checklist: 1 of 2 done**\n- [x] Step 1',
    ]);
  });

  test("is told whether another's turn failed or was interrupted", () => {
    expect(messages([turnEnded('a', 'failed'), turnEnded('b', 'interrupted')])).toEqual([
      '**That turn failed: Broken**\n\n---',
      '**That turn was interrupted: Broken**\n\n---',
    ]);
  });
});

describe("a command's output", () => {
  const RUN = [command('c'), printed('c', 'one\n'), printed('c', 'two\n'), exited('c')];
  const metaOf = (sent) => sent.map(({ update }) => update._meta);
  const INFO = { terminal_info: { terminal_id: 'c' } };
  const EXIT = { terminal_exit: { terminal_id: 'c', exit_code: 0, signal: null } };

  test.each(['terminal_output', 'terminal_output_delta'])('reaches a terminal once, in pieces, under %s', (key) => {
    const piece = (data) => ({ [key]: { terminal_id: 'c', data } });
    expect(metaOf(live({ _meta: { [key]: true } }, RUN))).toEqual([INFO, piece('one\n'), piece('two\n'), EXIT]);
  });

  test('is replayed in one piece, after the call that makes the terminal', async () => {
    expect(metaOf(await replayed(TERMINAL, RUN))).toEqual([
      INFO,
      { terminal_output: { terminal_id: 'c', data: 'one\ntwo\n' }, ...EXIT },
    ]);
  });

  test('that an agent gives whole at the end adds only what the terminal lacks', () => {
    const end = changed('c', { status: 'completed', content: [verbatimOutput('one\ntwo\n')] });
    expect(metaOf(live(TERMINAL, [...RUN.slice(0, 2), end])).at(-1).terminal_output.data).toBe('two\n');
  });

  test("that an agent rewrites takes the terminal's place as text", () => {
    const { update } = live(TERMINAL, [...RUN.slice(0, 2), changed('c', { content: [verbatimOutput('else')] })]).at(-1);
    expect(update).toMatchObject({ content: [{ content: { text: '```\nelse\n```' } }], _meta: { terminal_exit: {} } });
  });

  test('costs a client without terminals a bounded amount for each line, and is whole at the end', () => {
    const lines = Array.from({ length: 1000 }, (_, index) => `line number ${index}\n`);
    const [, ...texts] = live({}, [command('c'), ...lines.map((line) => printed('c', line)), exited('c')]).map(
      ({ update }) => update.content?.[0].content.text,
    );
    expect(texts.pop()).toBe(`\`\`\`\n${lines.join('')}\`\`\``);
    for (const [index, text] of texts.entries()) expect(text).toContain(lines[index]);
    expect(Math.max(...texts.map(({ length }) => length))).toBeLessThan(2100);
  });
});

describe('whatever a client advertises', () => {
  const optional = (value) => fc.constantFrom(undefined, value);
  const capabilities = fc.record({
    plan: optional({}),
    subagents: optional({}),
    elicitation: optional({ form: {} }),
    session: fc.record({ compaction: optional({}) }),
    _meta: fc.constantFrom(undefined, TERMINAL._meta, { terminal_output_delta: true }),
  });

  /** Histories in which a call gets output only between its start and its end. */
  const history = fc
    .array(fc.record({ kind: fc.nat(9), word: fc.constantFrom('a', 'b\n', '😀'), sub: optional('scout') }), {
      maxLength: 50,
      size: 'max',
    })
    .map((steps) => {
      const running = [];
      const events = steps.flatMap(({ kind, word, sub }, index) => {
        const id = `id${index}`;
        const print = () => running.slice(-1).map((call) => printed(call.id, word, call.sub));
        return [
          () => said(word, sub),
          () => running.push({ id, sub }) && command(id, sub),
          print,
          print,
          () => running.splice(0, 1).map((call) => exited(call.id, call.sub)),
          () => proposal('completed', id),
          () => remark('warning', word),
          () => compaction(id),
          () => [question(id), { type: 'ask_closed', askId: id, answer: { action: 'decline' } }],
          () => turnEnded(id, 'failed'),
        ][kind]();
      });
      return [...SCOUT_STARTS, ...events];
    });

  /** What an editor makes of its updates: the folded conversation, and what each terminal has been given. */
  function shown(sent) {
    const terminals = {};
    const rest = JSON.parse(JSON.stringify(sent)).map(({ update: { _meta = {}, ...update }, sub }) => {
      const { terminal_output, terminal_output_delta, ...meta } = _meta;
      const { terminal_id, data } = terminal_output ?? terminal_output_delta ?? {};
      if (data) terminals[terminal_id] = (terminals[terminal_id] ?? '') + data;
      return updateEvent({ ...update, _meta: meta }, sub);
    });
    return { terminals, entries: new Transcript(rest).entries };
  }

  test('a replay shows what it would have seen live', () => {
    const property = fc.asyncProperty(capabilities, history, async (advertised, events) => {
      expect(shown(await replayed(advertised, events))).toEqual(shown(live(advertised, events)));
    });
    return fc.assert(property, { seed: 2027, numRuns: 200 });
  });

  test("every update meets ACP's schema", () => {
    const property = fc.property(capabilities, history, (advertised, events) => {
      const updates = JSON.parse(JSON.stringify(updatesOf(live(advertised, events))));
      expect(updates.flatMap((update) => breach('SessionUpdate', update) ?? [])).toEqual([]);
    });
    fc.assert(property, { seed: 2027, numRuns: 50 });
  });

  test('a replay has no drafts and no passing notices, and its remarks are thoughts', async () => {
    const events = [
      proposal('draft'),
      noticeEvent('warning', 'Retrying'),
      remark('warning', 'Kept'),
      proposal('completed'),
    ];
    expect(kindsOf(await replayed({ plan: {}, session: { notices: {} } }, events))).toEqual([
      'agent_thought_chunk',
      'plan_update',
    ]);
  });
});
