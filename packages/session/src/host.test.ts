import { join } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import { ErrorCode, HubError, stateAt } from '@acphub/protocol';
import { openStore } from '@acphub/store';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SimulatedClock } from 'xstate';
import { author, chunk, fakeAgents, fakeSettings, noEnvironment } from '../../../test/kit/fake-agents.ts';
import { keeperInProcess } from '../../../test/kit/keeper.ts';
import { hostFolders, scratchFolder, silentLog } from '../../../test/kit/scratch.ts';
import { gate, Watchable } from '../../../test/kit/waiting.ts';
import { LocalHost } from './host.ts';

const MINUTE = 60_000;

/** A host on a real journal whose commits can be held up, with fake agents and a simulated clock. */
async function setUp(abilities) {
  const folder = scratchFolder();
  const { journal, directory, close } = openStore(join(folder, 'db'));
  const [clock, launches, watch] = [new SimulatedClock(), fakeAgents(), new Watchable()];
  const append = journal.append.bind(journal);
  const rig = { clock, launches, journal, directory, events: [], beforeCommit: nextTick };
  journal.append = async (...args) => {
    await rig.beforeCommit();
    return append(...args);
  };
  const edges = {
    journal,
    directory,
    clock,
    log: silentLog,
    keeper: await keeperInProcess().nextHub(),
    privatePaths: [],
    folders: hostFolders(folder),
    settings: fakeSettings,
    environment: noEnvironment,
    connect: launches.connect,
  };
  const host = new LocalHost(edges);
  onTestFinished(() => host.close().then(close));

  const creating = host.create({ cwd: folder, additionalDirectories: [], mcpServers: [] });
  const agent = await launches.next();
  agent.ready(abilities);
  const id = await creating;
  journal.follow(id, 0, ({ events }) => {
    rig.events.push(...events);
    watch.changed();
  });
  const send = (command, client) => host.command(id, { ...command, by: author(client) });
  const of = (type) => rig.events.filter((event) => event.type === type);
  return Object.assign(rig, {
    host,
    edges,
    id,
    agent,
    send,
    of,
    prompt: (promptId, more, client) =>
      send({ type: 'prompt', promptId, content: [{ type: 'text', text: promptId }], ...more }, client),
    ended: async (count = 1) => (await watch.until(() => of('turn_ended')[count - 1])).outcome,
    asleep: () => watch.until(() => of('agent_changed').at(-1).awake === false),
    recorded: (type) => watch.until(() => of(type)[0]),
  });
}

const select = (id, currentValue, ...values) => ({
  type: 'select',
  id,
  category: id,
  name: id,
  currentValue,
  options: values.map((value) => ({ value, name: value })),
});
const ask = {
  kind: 'permission',
  id: 'ask',
  toolCall: { toolCallId: 'call' },
  options: [{ optionId: 'yes', name: 'Yes', kind: 'allow_once' }],
};

test('a journal that refuses for a while loses nothing', async () => {
  const rig = await setUp();
  await rig.prompt('one');
  await rig.agent.commands.next();
  const refused = gate();
  rig.beforeCommit = () => {
    refused.open();
    throw new HubError(ErrorCode.unavailable, 'The disk is full.');
  };
  for (let index = 0; index < 30; index++) rig.agent.emit(chunk('x'.repeat(50_000)));
  rig.agent.endTurn();
  await refused.opened.then(nextTick);
  await expect(rig.prompt('two')).rejects.toThrow('The disk is full.');

  rig.beforeCommit = nextTick;
  await rig.ended();
  await nextTick();
  expect(rig.of('update').reduce((total, { update }) => total + update.content.text.length, 0)).toBe(1_500_000);
});

test('a host is working while a turn runs and waits for nobody', async () => {
  const rig = await setUp();
  expect(rig.host.working).toBe(false);
  await rig.prompt('one');
  await rig.agent.commands.next();
  expect(rig.host.working).toBe(true);
  rig.agent.emit({ type: 'ask_opened', ask });
  expect(rig.host.working).toBe(false);
  await rig.send({ type: 'answer', askId: 'ask', answer: { action: 'select', optionId: 'yes' } });
  expect(rig.host.working).toBe(true);
  rig.agent.endTurn();
  expect(rig.host.working).toBe(false);
});

test('an idle agent sleeps, its actor goes, and it wakes with its memory and its settings', async () => {
  const defaults = [select('mode', 'default', 'default', 'plan'), select('model', 'small', 'small', 'large')];
  const rig = await setUp({ options: defaults });
  await rig.prompt('one');
  await rig.agent.commands.next();
  rig.agent.emit({ type: 'memory_changed', memory: { thread: 'native' } });
  rig.agent.endTurn();
  rig.clock.increment(29 * MINUTE);
  expect(rig.agent.running).toBe(true);
  rig.clock.increment(MINUTE);
  await rig.asleep();
  await rig.send({ type: 'configure', optionId: 'mode', value: 'plan' });
  await rig.send({ type: 'configure', optionId: 'model', value: 'large' });
  expect(rig.launches.waiting).toBe(0);

  await rig.prompt('two');
  const woken = await rig.launches.next();
  expect(woken.setup.memory).toEqual({ thread: 'native' });
  woken.ready({ options: defaults });
  let options = defaults;
  for (const [optionId, value] of [
    ['model', 'large'],
    ['mode', 'plan'],
  ]) {
    const command = await woken.commands.next();
    expect(command).toMatchObject({ type: 'configure', optionId, value });
    options = options.map((option) => (option.id === optionId ? { ...option, currentValue: value } : option));
    woken.emit({ type: 'agent.options', options }, { type: 'agent.configured', ticket: command.ticket });
  }
  expect((await woken.commands.next()).type).toBe('prompt');
});

test('an agent that could not resume is never put to sleep', async () => {
  const rig = await setUp({ resumable: false });
  await rig.prompt('one');
  await rig.agent.commands.next();
  rig.agent.endTurn();
  rig.clock.increment(600 * MINUTE);
  expect(rig.agent.running).toBe(true);
});

test.each([
  ['the hub stops', (rig) => rig.host.close(), 'interrupted'],
  ['it has failed', (rig) => rig.agent.emit({ type: 'agent.failed', error: { code: 1, message: 'no' } }), 'failed'],
  [
    'it has ignored a cancel',
    (rig) => rig.send({ type: 'cancel' }).then(() => rig.clock.increment(MINUTE)),
    'cancelled',
  ],
])('what an agent writes as it is ended because %s stands above the end of its turn', async (_, cause, stopReason) => {
  const rig = await setUp();
  await rig.prompt('one');
  await rig.agent.commands.next();
  const end = rig.agent.end.bind(rig.agent);
  rig.agent.end = () => {
    rig.agent.end = end;
    rig.agent.emit(chunk('last words'));
    return end();
  };
  await cause(rig);
  expect(await rig.ended()).toMatchObject({ stopReason });
  expect(rig.events.map(({ type }) => type).slice(-3)).toEqual(['update', 'turn_ended', 'agent_changed']);
});

test('a call that an agent leaves open for good does not keep its session busy or awake', async () => {
  const rig = await setUp();
  await rig.prompt('one');
  await rig.agent.commands.next();
  rig.agent.emit({
    type: 'update',
    update: { sessionUpdate: 'tool_call', toolCallId: 'c', title: 'Stuck', status: 'in_progress' },
  });
  rig.agent.endTurn();
  await rig.ended();
  await expect.poll(async () => (await rig.directory.get(rig.id)).status).toBe('idle');
  rig.clock.increment(30 * MINUTE);
  await rig.asleep();
});

test('a child that outlives the turn shows as background work and keeps the agent awake', async () => {
  const rig = await setUp();
  const subagent = { id: 'child', toolCallId: 'call', title: 'Child', status: 'running' };
  await rig.prompt('one');
  await rig.agent.commands.next();
  rig.agent.emit({ type: 'subagent', subagent });
  rig.agent.endTurn();
  await rig.ended().then(nextTick);
  rig.clock.increment(600 * MINUTE);
  expect([rig.agent.running, (await rig.directory.get(rig.id)).status]).toEqual([true, 'background']);
  rig.agent.emit({ type: 'subagent', subagent: { ...subagent, status: 'completed' } });
  rig.clock.increment(30 * MINUTE);
  await rig.asleep();
});

test('a deaf agent is replaced after the deadline, and a prompt that came after the cancel goes on', async () => {
  const rig = await setUp();
  await rig.prompt('one');
  await rig.prompt('held', {}, 'phone');
  await rig.send({ type: 'cancel' });
  await rig.prompt('two', {}, 'phone');
  rig.clock.increment(4999);
  expect(rig.agent.running).toBe(true);
  rig.clock.increment(1);
  expect(await rig.ended()).toEqual({ stopReason: 'cancelled' });
  const next = await rig.launches.next();
  next.ready();
  expect(await next.commands.next()).toMatchObject({ content: [{ text: 'two' }] });
});

test('an agent that never gets ready fails the turn', async () => {
  const rig = await setUp();
  rig.agent.end();
  await rig.asleep();
  await rig.prompt('one');
  const stuck = await rig.launches.next();
  rig.clock.increment(MINUTE);
  expect(await rig.ended()).toMatchObject({ stopReason: 'failed', error: { message: 'never ready' } });
  expect(stuck.running).toBe(false);
});

test('a turn is not ended by what the agent wrote before its prompt reached the driver', async () => {
  const rig = await setUp();
  await rig.prompt('one');
  await rig.agent.commands.next();
  await rig.prompt('two');
  const ended = { type: 'agent.turn_ended', outcome: { stopReason: 'end_turn' } };
  rig.agent.emit(ended, { type: 'agent.turn_started' }, ended);
  await rig.agent.commands.next();
  await rig.send({ type: 'rename', title: 'Now' });
  expect(rig.of('turn_ended')).toHaveLength(1);
  rig.agent.endTurn();
  await rig.ended(2);
  expect(rig.of('turn_ended')[1].promptIds).toEqual(['two']);
});

test("an actor that throws ends its agent and its turn, and the session's next prompt works", async () => {
  const rig = await setUp();
  await rig.prompt('one');
  rig.agent.emit({ type: 'ask_opened' });
  expect(await rig.ended()).toMatchObject({ stopReason: 'interrupted' });
  expect(rig.agent.running).toBe(false);
  expect((await rig.prompt('two')).receipt.disposition).toBe('started');
});

test('whatever happens in whatever order, every turn ends once, every prompt settles once, and nothing is left open', async () => {
  const moves = {
    prompt: (rig, _, id) => rig.prompt(id),
    other: (rig, _, id) => rig.prompt(id, {}, 'phone'),
    steer: (rig, _, id) => rig.prompt(id, { steer: true }),
    cancel: (rig) => rig.send({ type: 'cancel' }),
    stop: (rig) => rig.send({ type: 'cancel', keepsQueue: true }),
    resume: (rig) => rig.send({ type: 'resume' }),
    ready: (_, agent) => agent.ready(),
    begin: (_, agent) => agent.emit({ type: 'agent.turn_started' }),
    end: (_, agent) => agent.endTurn(),
    ask: (_, agent, id) => agent.emit({ type: 'ask_opened', ask: { ...ask, id } }),
    child: (_, agent, id) =>
      agent.emit({ type: 'subagent', subagent: { id, toolCallId: id, title: id, status: 'running' } }),
    fail: (_, agent) => agent.emit({ type: 'agent.failed', error: { code: 1, message: 'no' } }),
    exit: (_, agent) => agent.end(),
    wait: (rig) => rig.clock.increment(31 * MINUTE),
  };
  const script = fc.array(fc.tuple(fc.constantFrom(...Object.keys(moves)), fc.boolean()), {
    maxLength: 30,
    size: 'max',
  });
  const property = fc.asyncProperty(script, async (script) => {
    const rig = await setUp();
    const pending = [];
    for (const [index, [name, pause]] of script.entries()) {
      pending.push(moves[name](rig, rig.launches.all.at(-1), `id-${index}`));
      if (pause) await Promise.all([...pending, nextTick()]);
    }
    await Promise.all(pending);
    await rig.host.close();

    const { state } = await stateAt(rig.journal, rig.id);
    const turnEvents = rig.events
      .filter(({ type }) => type.startsWith('turn_'))
      .map(({ type, turnId }) => `${type} ${turnId}`);
    expect(turnEvents).toEqual(
      rig.of('turn_started').flatMap(({ turnId }) => [`turn_started ${turnId}`, `turn_ended ${turnId}`]),
    );
    const accounted = [
      ...rig.of('turn_ended').flatMap(({ promptIds }) => promptIds),
      ...rig.of('prompt_withdrawn').map(({ promptId }) => promptId),
      ...state.queue.map(({ id }) => id),
    ];
    // A prompt that never reached its agent has a turn that failed, and is then held.
    for (const { prompt } of rig.of('prompt_returned')) accounted.splice(accounted.indexOf(prompt.id), 1);
    expect(accounted.sort()).toEqual(
      script.flatMap(([name], index) => (['prompt', 'other', 'steer'].includes(name) ? `id-${index}` : [])).sort(),
    );
    expect(state).toMatchObject({ awake: false, asks: [], calls: [] });
    expect(rig.launches.all.filter(({ running }) => running)).toEqual([]);
  });
  await fc.assert(property, { seed: 2027, numRuns: 150 });
});

test('an agent that exits while the journal refuses loses nothing', async () => {
  const rig = await setUp();
  await rig.prompt('one');
  await rig.agent.commands.next();
  const refusedTwice = gate();
  let refusals = 0;
  rig.beforeCommit = () => {
    if (++refusals === 2) refusedTwice.open();
    throw new HubError(ErrorCode.unavailable, 'The disk is full.');
  };
  rig.agent.emit(chunk('the answer'));
  rig.agent.endTurn();
  await rig.agent.end();
  await refusedTwice.opened;
  rig.beforeCommit = nextTick;
  expect(await rig.ended()).toEqual({ stopReason: 'end_turn' });
  expect(rig.of('update')[0].update.content.text).toBe('the answer');
});

test('a change of mode fails if its agent is replaced before confirming it', async () => {
  const rig = await setUp({ options: [select('mode', 'default', 'default', 'plan')] });
  await rig.prompt('one');
  await rig.agent.commands.next();
  const change = rig.send({ type: 'configure', optionId: 'mode', value: 'plan' }).catch(({ message }) => message);
  await rig.agent.commands.next();
  await rig.send({ type: 'cancel' });
  rig.clock.increment(MINUTE);
  expect(await change).toContain('stopped before it confirmed the change');
});

test('a queue is taken up after a restart even if the store is away at first', async () => {
  const rig = await setUp();
  await rig.prompt('one');
  await rig.prompt('queued');
  rig.host.drain();
  await rig.agent.commands.next();
  rig.agent.endTurn();
  await rig.host.close();

  vi.spyOn(rig.directory, 'markUnsettled').mockRejectedValueOnce(new HubError(ErrorCode.unavailable, 'NATS is away.'));
  const next = new LocalHost(rig.edges);
  onTestFinished(() => next.close());
  await next.recover();
  const agent = await rig.launches.next();
  agent.ready();
  expect(await agent.commands.next()).toMatchObject({ type: 'prompt', content: [{ text: 'queued' }] });
});

test('a retry waits for the limit to reset, through a restart, unless a prompt calls it off', async () => {
  vi.useFakeTimers({ toFake: ['Date', 'setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const rig = await setUp();
  async function failAtLimit(promptId, count) {
    await rig.prompt(promptId);
    await rig.agent.commands.next();
    rig.agent.emit(
      { type: 'limits_changed', limits: [{ name: 'five hours', reached: true, resetsAt: Date.now() + 60 * MINUTE }] },
      {
        type: 'agent.turn_ended',
        outcome: { stopReason: 'failed', error: { code: ErrorCode.quotaExceeded, message: 'Limit.' } },
      },
    );
    await rig.ended(count);
  }
  await failAtLimit('one', 1);
  await rig.send({ type: 'retry', promptId: 'retry', atReset: true });
  await failAtLimit('two', 2);
  expect((await stateAt(rig.journal, rig.id)).state.retry).toBeUndefined();
  await rig.send({ type: 'retry', promptId: 'retry', atReset: true });
  expect((await rig.directory.get(rig.id)).limited).toEqual({ until: Date.now() + 60 * MINUTE, retries: true });

  await rig.host.close();
  const next = new LocalHost(rig.edges);
  onTestFinished(() => next.close());
  await next.recover();
  await vi.advanceTimersByTimeAsync(59 * MINUTE);
  expect(rig.launches.waiting).toBe(0);
  await vi.advanceTimersByTimeAsync(MINUTE + 1000);
  const agent = await rig.launches.next();
  agent.ready();
  expect(await agent.commands.next()).toMatchObject({ content: [{ text: expect.stringContaining('Go on') }] });
});
