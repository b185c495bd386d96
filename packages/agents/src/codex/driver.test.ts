import { describe, expect, test } from 'vitest';
import { lines, play, readRecording, recordingsOf } from '../../../../test/kit/recordings.ts';
import { breach } from '../../../../test/kit/schema.ts';
import { codexDriver } from './driver.ts';
import { unwrapShell } from './tools.ts';

const replay = (name, setup) => play(codexDriver, 'codex', name, setup);
const completed = (name, type) =>
  readRecording('codex', name).flatMap(({ msg }) =>
    msg.method === 'item/completed' && msg.params.item.type === type ? msg.params.item : [],
  );

test.each(recordingsOf('codex'))('%s gives valid updates, and leaves the state as plain JSON', (name) => {
  const rig = replay(name);
  expect(
    rig.events('update').flatMap(({ update }) => breach('SessionUpdate', JSON.parse(JSON.stringify(update))) ?? []),
  ).toEqual([]);
  expect(JSON.parse(JSON.stringify(rig.wire.state))).toEqual(rig.wire.state);
  expect(rig.events('message_retracted')).toHaveLength(name === 'plan-mode-stream-retry' ? 1 : 0);
});

describe('plans', () => {
  test('every list passes whole, with statuses in ACP spelling', () => {
    const sent = readRecording('codex', 'update-plan-edges').flatMap(({ msg }) =>
      msg.params?.plan ? [msg.params.plan] : [],
    );
    const expected = sent.map((plan) =>
      plan.map(({ status, step }) => `${status.replace('inProgress', 'in_progress')} ${step}`),
    );
    expect(replay('update-plan-edges').checklist).toEqual(expected.at(-1));
  });

  test.each(['plan-mode', 'plan-mode-steered', 'plan-mode-stream-retry', 'plan-mode-text-differs'])(
    '%s proposes the completed texts',
    (name) => {
      const texts = completed(name, 'plan').flatMap(({ text }) => (text.trim() ? text : []));
      expect(texts).not.toEqual([]);
      expect(replay(name).proposals).toEqual(expect.arrayContaining(texts));
      expect(replay(name).checklist).toEqual([]);
    },
  );

  test('a draft that starts over does not keep its first attempt', () => {
    const rig = replay('plan-mode-stream-retry');
    const lastDraft = rig.events('proposal').findLast(({ status }) => status === 'draft');
    expect(rig.proposals[0].startsWith(lastDraft.content)).toBe(true);
  });

  test('an interrupted plan is never proposed', () => {
    expect(replay('plan-mode-interrupted').proposals).toEqual([]);
  });

  test("a child's checklist and the end of its turn stay the child's", () => {
    const rig = replay('subagent-outlives-turn');
    expect(rig.stopReasons).toEqual(['end_turn']);
    expect(rig.checklist).toEqual([]);
    expect(rig.step.state.subagents).toMatchObject([{ title: 'scout', status: 'completed' }]);
    expect(lines(rig.step.state.subagents[0].checklist)).toEqual(['completed Child step']);
  });
});

describe('items', () => {
  test("a command's output is the completed item's, because deltas miss the start", () => {
    expect(replay('command-accept').calls).toMatchObject([
      { status: 'completed', content: [{ content: { text: 'start\nhi\n' } }] },
    ]);
  });

  test("a file change's request shows the changes of its item", () => {
    const [{ ask }] = replay('file-change-accept').events('ask_opened');
    expect(ask.toolCall.content).toEqual([
      { type: 'diff', path: '/workspace/a.txt', oldText: 'one\ntwo\n', newText: 'one\n2\n' },
      { type: 'diff', path: '/workspace/new.txt', oldText: null, newText: 'hello\n' },
      { type: 'diff', path: '/workspace/old.txt', oldText: 'bye\n', newText: '' },
    ]);
  });

  test('messages without deltas are not lost', () => {
    expect(replay('request-user-input-async').messages).toEqual(
      completed('request-user-input-async', 'agentMessage').map(({ text }) => text),
    );
  });

  test.each([
    ['command-accept', { decision: 'accept' }],
    ['command-decline', { decision: 'decline' }],
    ['request-user-input', { answers: { db: { answers: ['SQLite'] } } }],
  ])('%s is answered with %j', (name, result) => {
    expect(replay(name).sent.find((message) => message.result).result).toEqual(result);
  });

  test('a shell is unwrapped only when nothing could hide in the quoting', () => {
    expect(unwrapShell("/bin/bash -lc 'ls -l'")).toBe('ls -l');
    expect(unwrapShell("/bin/bash -lc 'ls'; rm 'x'")).toBe("/bin/bash -lc 'ls'; rm 'x'");
  });
});

describe('turns', () => {
  test('an interrupt waits for turn/started, and terminals are cleaned after it', () => {
    const rig = replay('text-reasoning');
    const { threadId } = rig.wire.state;
    const before = rig.sent.length;
    const methods = () => rig.sent.slice(before).map(({ method }) => method);
    rig.command({ type: 'prompt', content: [{ type: 'text', text: 'Go' }] });
    rig.command({ type: 'cancel' });
    expect(methods()).toEqual(['turn/start']);
    rig.receive({ method: 'turn/started', params: { threadId, turn: { id: 't', status: 'inProgress' } } });
    rig.receive({ method: 'turn/completed', params: { threadId, turn: { id: 't', status: 'interrupted' } } });
    expect(methods()).toEqual([
      'turn/start',
      'turn/interrupt',
      'thread/backgroundTerminals/clean',
      'thread/backgroundTerminals/list',
    ]);
    expect(rig.stopReasons).toEqual(['end_turn', 'cancelled']);
  });

  test("a steer that comes too late becomes Codex's next turn, within the hub's", () => {
    const rig = replay('text-reasoning');
    const { threadId } = rig.wire.state;
    rig.command({ type: 'prompt', content: [{ type: 'text', text: 'Go' }] });
    rig.receive({ method: 'turn/started', params: { threadId, turn: { id: 't', status: 'inProgress' } } });
    rig.command({ type: 'prompt', content: [{ type: 'text', text: 'Late' }] });
    rig.receive({ method: 'turn/completed', params: { threadId, turn: { id: 't', status: 'completed' } } });
    rig.receive({ id: rig.sent.at(-1).id, error: { message: 'no active turn to steer' } });
    expect(rig.sent.at(-1)).toMatchObject({ method: 'turn/start', params: { input: [{ text: 'Late' }] } });
    expect(rig.stopReasons).toEqual(['end_turn']);
  });

  test.each([
    ['error-401', -32000, 'codex login'],
    ['error-429', -32003, 'Wait for the limit'],
    ['error-429-usage-limit', -32003, 'usage limit'],
    ['error-context-window', -32603, '/compact'],
  ])('%s fails with its cause and remedy', (name, code, words) => {
    expect(replay(name).outcomes[0].error).toEqual({ code, message: expect.stringContaining(words) });
  });

  test('retries are shown', () => {
    expect(replay('error-unreachable').updates('notice')).not.toEqual([]);
  });

  test('a thread without a rollout asks for a fresh start', () => {
    expect(replay('resume-errors', { memory: { conversationId: 'gone' } }).signals[0]).toMatchObject({
      type: 'agent.failed',
      forgotten: true,
    });
  });
});
