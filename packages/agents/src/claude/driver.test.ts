import { describe, expect, test } from 'vitest';
import { lines, play, Rig, readRecording, recordingsOf } from '../../../../test/kit/recordings.ts';
import { breach } from '../../../../test/kit/schema.ts';
import { claudeDriver } from './driver.ts';

const replay = (name, setup) => play(claudeDriver, 'claude', name, setup);

test.each(recordingsOf('claude'))('%s gives valid updates, and leaves the state as plain JSON', (name) => {
  const rig = replay(name);
  expect(
    rig.events('update').flatMap(({ update }) => breach('SessionUpdate', JSON.parse(JSON.stringify(update))) ?? []),
  ).toEqual([]);
  expect(JSON.parse(JSON.stringify(rig.wire.state))).toEqual(rig.wire.state);
  if (name !== 'resume-after-kill-1')
    expect([rig.wire.state.prompts, rig.step.state.calls, rig.step.state.asks]).toEqual([[], [], []]);
});

describe('the checklist', () => {
  test.each([
    'tasks-input-repair',
    'tasks-list-get',
    'tasks-parallel',
    'tasks-all-completed',
    'subagent-task-failed',
    'compact',
    'clear',
  ])("%s already has Claude's own list whenever Claude lists it", (name) => {
    const listings = [];
    const checking = {
      ...claudeDriver,
      receive(wire, frame) {
        const tasks = frame.tool_use_result?.tasks;
        if (tasks) listings.push([wire.rig.checklist, tasks.map(({ status, subject }) => `${status} ${subject}`)]);
        claudeDriver.receive(wire, frame);
      },
    };
    play(checking, 'claude', name);
    expect(listings).not.toEqual([]);
    for (const [ours, claudes] of listings) expect(ours).toEqual(claudes);
  });

  test('a listing brings back tasks that the hub never saw made', () => {
    expect(replay('resume-after-kill-2').checklist).not.toEqual([]);
  });

  test('a vetoed call changes nothing', () => {
    expect(
      replay('tasks-hook-blocked')
        .updates('plan')
        .map(({ entries }) => lines(entries)),
    ).toEqual([['pending One'], ['pending One', 'pending Three']]);
  });

  test("a subagent's task stays off the parent's list, though the parent's TaskList names it", () => {
    const rig = replay('subagent-foreground');
    expect(rig.checklist).toEqual(['in_progress Parent task']);
    expect(lines(rig.step.state.subagents[0].checklist)).toEqual(['pending Child task']);
  });

  test('TodoWrite replaces the list and shows no card', () => {
    const rig = replay('todowrite');
    expect(rig.updates('plan').map(({ entries }) => entries.map(({ status }) => status))).toEqual([
      ['in_progress', 'pending'],
      ['completed', 'completed'],
      ['pending', 'pending'],
    ]);
    expect(rig.calls).toEqual([]);
  });

  test('a pinned list lasts through /clear', () => {
    const profile = { name: 'claude', args: [], env: { CLAUDE_CODE_TASK_LIST_ID: 'mine' } };
    const clears = (rig) => rig.inputs.filter(({ type }) => type === 'plan.cleared').length;
    expect([clears(replay('clear')), clears(replay('clear', { profile }))]).toEqual([1, 0]);
  });
});

describe('turns', () => {
  test.each([
    ['text-partial', ['end_turn']],
    ['midturn-during-tool', ['end_turn']],
    ['midturn-during-text', ['end_turn']],
    ['subagent-background', ['end_turn', 'end_turn', 'end_turn']],
    ['interrupt-stream', ['cancelled', 'end_turn']],
    ['error-529-recovers', ['end_turn', 'end_turn']],
  ])('%s ends as %j', (name, stopReasons) => {
    expect(replay(name).stopReasons).toEqual(stopReasons);
  });

  test.each([
    ['not-logged-in', -32000, 'claude login'],
    ['error-401', -32000, 'stub error 401'],
    ['error-429', -32003, 'Wait for the limit'],
    ['error-529', -32004, 'Try again'],
  ])('%s fails with its cause and remedy, and not as a message', (name, code, words) => {
    const rig = replay(name);
    expect(rig.outcomes[0].error).toEqual({ code, message: expect.stringContaining(words) });
    expect(rig.messages.join()).not.toContain('Error');
  });

  test('streamed text is not repeated by its assistant frame', () => {
    expect(replay('text-partial').messages).toEqual(['Hello there, world.']);
  });

  test('abandoned blocks are taken back', () => {
    expect(replay('error-stream-dropped').messages).toEqual(['Second attempt.']);
    expect(replay('error-stream-dropped-after-tool').messages).toEqual(['ok']);
  });

  test('an unknown conversation asks for a fresh start', () => {
    expect(replay('resume-unknown-session').signals).toMatchObject([{ type: 'agent.failed', forgotten: true }]);
  });

  test('/clear changes the id to resume, to the one that the next turn has', () => {
    const { session_id } = readRecording('claude', 'clear').findLast(({ msg }) => msg.subtype === 'init').msg;
    expect(replay('clear').step.state.memory.conversationId).toBe(session_id);
  });
});

describe('proposed plans', () => {
  test.each(['plan-mode', 'plan-mode-same-message'])('%s has the text before the request', (name) => {
    const types = replay(name).step.events.map(({ type }) => type);
    expect(types.filter((type) => type === 'proposal' || type === 'ask_opened').slice(0, 2)).toEqual([
      'proposal',
      'ask_opened',
    ]);
  });

  test('without a file there is no plan', () => {
    expect(replay('plan-mode-no-file').proposals).toEqual([]);
  });
});

test("a subscription's limits are data, and each warning of them is kept once", () => {
  const rig = new Rig(claudeDriver, 'claude');
  const report = (info) =>
    rig.receive({ type: 'rate_limit_event', rate_limit_info: { resetsAt: 1800000000, ...info } });
  report({ status: 'allowed_warning', rateLimitType: 'five_hour', utilization: 0.85 });
  report({ status: 'allowed_warning', rateLimitType: 'five_hour', utilization: 0.9 });
  report({ status: 'rejected', rateLimitType: 'seven_day' });
  expect(rig.step.state.limits).toEqual([
    { name: 'five hour', usedPercent: 90, resetsAt: 1800000000000, reached: false },
    { name: 'seven day', resetsAt: 1800000000000, reached: true },
  ]);
  expect(rig.events('remark').map(({ title }) => title)).toEqual(['The five hour limit is near']);
});
