import fc from 'fast-check';
import { expect, test } from 'vitest';
import { lines, newStep } from '../../../../test/kit/recordings.ts';

const AGENTS = [undefined, 'scout', 'builder'];

/** The agent's side: one list of tasks, each of which remembers who made it. */
class Model {
  tasks = [];
  #serial = 0;

  run({ tool, sub, taskId, subject, status }) {
    const task = this.tasks.find(({ id }) => id === taskId);
    const facts = ({ id, subject, status }) => ({ id, subject, status });
    if (tool === 'list') return { kind: 'listed', tasks: this.tasks.map(facts) };
    if (tool === 'get') return { kind: 'read', task: task && facts(task) };
    if (tool === 'create') {
      this.tasks.push({ id: String(++this.#serial), owner: sub, subject, status: 'pending' });
      return { kind: 'created', id: String(this.#serial), subject };
    }
    if (!task) return { kind: 'failed' };
    if (tool === 'delete') this.tasks = this.tasks.filter((other) => other !== task);
    else Object.assign(task, tool === 'rename' ? { subject } : { status });
    return { kind: 'updated', id: taskId, fields: [{ delete: 'deleted', rename: 'subject', move: 'status' }[tool]] };
  }

  listOf(owner) {
    return this.tasks.filter((task) => task.owner === owner).map(({ status, subject }) => `${status} ${subject}`);
  }
}

const call = fc.record({
  tool: fc.constantFrom('create', 'create', 'move', 'move', 'rename', 'delete', 'list', 'get'),
  sub: fc.constantFrom(...AGENTS),
  taskId: fc.constantFrom('1', '2', '3', '4', '99'),
  subject: fc.constantFrom('a', 'b', ''),
  status: fc.constantFrom('pending', 'in_progress', 'completed'),
});

const step = fc.oneof(
  { weight: 10, arbitrary: fc.record({ call }) },
  { weight: 10, arbitrary: fc.record({ finish: fc.nat(), fails: fc.constantFrom(false, false, false, true) }) },
  { weight: 1, arbitrary: fc.constantFrom({ restart: true }, { clear: true }) },
);

test('any interleaving of calls, results, failures, subagents and restarts matches the model, with one plan per change', () => {
  const property = fc.property(fc.array(step, { maxLength: 80, size: 'max' }), (steps) => {
    const model = new Model();
    let step = newStep();
    let open = [];
    for (const id of AGENTS.slice(1))
      step.absorb({ type: 'subagent', subagent: { id, toolCallId: id, title: id, status: 'running' } });

    for (const [index, { call, finish, fails, restart, clear }] of steps.entries()) {
      const before = AGENTS.map((agent) => JSON.stringify(model.listOf(agent)));
      step.events.length = 0;
      if (call) {
        open.push({ ...call, callId: `call-${index}` });
        const request = {
          ...call,
          creates: call.tool === 'create',
          status: call.tool === 'delete' ? 'deleted' : call.status,
        };
        step.absorb({ type: 'plan.task_called', callId: `call-${index}`, request });
      } else if (restart) [step, open] = [newStep(JSON.parse(JSON.stringify(step.state))), []];
      else if (clear) {
        model.tasks = [];
        step.absorb({ type: 'plan.cleared' });
      } else if (open.length > 0) {
        const [finished] = open.splice(finish % open.length, 1);
        step.absorb({
          type: 'plan.task_returned',
          callId: finished.callId,
          result: fails ? { kind: 'failed' } : model.run(finished),
        });
      }

      for (const [at, agent] of AGENTS.entries()) {
        const expected = model.listOf(agent);
        const sent = step.events.filter(({ sub }) => sub === agent).map(({ update }) => lines(update.entries));
        expect(sent).toEqual(JSON.stringify(expected) === before[at] ? [] : [expected]);
      }
      expect(Object.keys(step.context.plan.context.pending)).toEqual(open.map(({ callId }) => callId));
    }
  });
  fc.assert(property, { seed: 2027, numRuns: 300 });
});

test("a listing that overtakes a subagent's create does not put the task on the parent's list", () => {
  const step = newStep();
  step.absorb({ type: 'plan.task_called', callId: 'create', request: { sub: 'scout', creates: true } });
  step.absorb({ type: 'plan.task_called', callId: 'list', request: { creates: false } });
  const tasks = [{ id: '1', subject: 'Theirs', status: 'pending' }];
  step.absorb({ type: 'plan.task_returned', callId: 'list', result: { kind: 'listed', tasks } });
  expect(step.events).toEqual([]);
});

test('drafts are throttled to a total that is linear in the plan, and stand in for an empty completed text', () => {
  const step = newStep();
  for (let line = 0; line < 5000; line++) step.absorb({ type: 'plan.drafted', planId: 'p', text: 'one more line\n' });
  expect(step.context.plan.value).toBe('drafting');
  step.absorb({ type: 'plan.proposed', planId: 'p', content: '' });

  const { status, content } = step.events.at(-1);
  expect([status, content.length]).toEqual(['completed', 70_000]);
  expect(step.events.reduce((total, event) => total + event.content.length, 0)).toBeLessThan(7 * 70_000);
  expect(step.context.plan.value).toBe('settled');
});

test('a draft that a crash cut off is abandoned by the next actor', () => {
  const before = newStep();
  before.startTurn();
  before.absorb({ type: 'plan.drafted', planId: 'p', text: '# Half' });
  const after = newStep(before.state);
  after.endTurn({ stopReason: 'cancelled' });
  expect(after.events).toMatchObject([{ type: 'proposal', planId: 'p', status: 'abandoned' }, { type: 'turn_ended' }]);
});

test("finished subagents leave the state, and their tasks still never join the parent's list", () => {
  const [step, model] = [newStep(), new Model()];
  function call(tool, sub) {
    const subject = 'A long subject. '.repeat(20);
    step.absorb({ type: 'plan.task_called', callId: 'call', request: { sub, creates: tool === 'create' } });
    step.absorb({ type: 'plan.task_returned', callId: 'call', result: model.run({ tool, sub, subject }) });
  }
  call('create');
  for (let index = 0; index < 300; index++) {
    const subagent = { id: `child-${index}`, toolCallId: `call-${index}`, title: 'Child' };
    step.absorb({ type: 'subagent', subagent: { ...subagent, status: 'running' } });
    call('create', subagent.id);
    step.absorb({ type: 'subagent', subagent: { ...subagent, status: 'completed' } });
  }
  expect(JSON.stringify(step.context).length).toBeLessThan(20_000);
  step.startTurn();
  call('list');
  expect([step.state.subagents, lines(step.state.checklist)]).toEqual([[], model.listOf(undefined)]);
});
