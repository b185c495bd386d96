import { expect, test } from 'vitest';
import { Rig, readRecording } from '../../../../test/kit/recordings.ts';
import { acpDriver } from './driver.ts';

const gemini = readRecording('gemini', 'gemini-acp').flatMap(({ dir, msg }) => (dir === 'out' ? msg : []));
const [initialized, opened] = gemini;
const sessionId = opened.result.sessionId;
const secondProcess = gemini.slice(gemini.findLastIndex(({ result }) => result?.agentInfo));

function openRig() {
  const rig = new Rig(acpDriver, 'gemini');
  for (const message of [initialized, opened]) rig.receive(message);
  const update = (sessionUpdate, fields) =>
    rig.receive({ method: 'session/update', params: { sessionId, update: { sessionUpdate, ...fields } } });
  return { rig, update };
}

test("Gemini's modes and models become options, and are set through their own methods", () => {
  const { rig } = openRig();
  expect(rig.signals[0].options).toMatchObject([
    { id: 'mode', currentValue: 'default' },
    { id: 'model', currentValue: 'auto' },
  ]);
  rig.command({ type: 'configure', ticket: 't', optionId: 'model', value: 'gemini-2.5-pro' });
  expect(rig.sent.at(-1)).toMatchObject({ method: 'session/set_model', params: { modelId: 'gemini-2.5-pro' } });
});

test("Gemini's text for a mode change is a mode change", () => {
  const { rig, update } = openRig();
  update('agent_message_chunk', { content: { type: 'text', text: '[MODE_UPDATE] yolo' } });
  expect(rig.messages).toEqual([]);
  expect(rig.signals.at(-1).options[0].currentValue).toBe('yolo');
});

test("nothing of an agent's own replay is kept", () => {
  const rig = new Rig(acpDriver, 'gemini', { memory: { conversationId: sessionId } });
  for (const message of secondProcess) rig.receive(message);
  expect(rig.sent.at(-1).method).toBe('session/load');
  expect([rig.messages, rig.calls]).toEqual([[], []]);
  expect(rig.signals).toMatchObject([{ type: 'agent.ready', resumable: true }]);
});

test('an optional field that breaks the schema is dropped, and what cannot be mended is kept aside', () => {
  const { rig, update } = openRig();
  update('tool_call', { toolCallId: 'a', title: 'Do', kind: 'teleport', locations: 'here', _meta: { mine: 1 } });
  update('tool_call', { title: 'No id' });
  update('hologram', { depth: 3 });
  expect(rig.calls).toEqual([{ sessionUpdate: 'tool_call', toolCallId: 'a', title: 'Do', _meta: { mine: 1 } }]);
  expect(rig.events('unknown_update').map(({ update }) => update.sessionUpdate)).toEqual(['tool_call', 'hologram']);
});

test('chunks without ids form one message until something comes between', () => {
  const { rig, update } = openRig();
  const say = (text) => update('agent_message_chunk', { content: { type: 'text', text } });
  say('a');
  say('b');
  update('tool_call', { toolCallId: 'a', title: 'Do' });
  say('c');
  expect(rig.messages).toEqual(['ab', 'c']);
});

test('a Markdown plan is completed once, when the agent goes on; a revision is a new one', () => {
  const { rig, update } = openRig();
  const propose = (content) => update('plan_update', { plan: { type: 'markdown', planId: 'p', content } });
  propose('# One');
  propose('# One\nand more');
  update('usage_update', { used: 1, size: 2 });
  propose('# Two');
  update('usage_update', { used: 1, size: 2 });
  expect(rig.proposals).toEqual(['# One\nand more', '# Two']);
  expect(new Set(rig.events('proposal').map(({ planId }) => planId)).size).toBe(2);
});

test('the hub offers no file system and no terminal', () => {
  const { rig } = openRig();
  expect(rig.sent[0].params.clientCapabilities).toMatchObject({
    fs: { readTextFile: false, writeTextFile: false },
    terminal: false,
  });
  rig.receive({ id: 7, method: 'fs/read_text_file', params: { path: '/etc/hosts' } });
  expect(rig.sent.at(-1)).toMatchObject({ id: 7, error: { code: -32601 } });
});
