// One host after another on a real keeper, driver and journal.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import { ErrorCode, HubError, stateAt } from '@acphub/protocol';
import { openStore } from '@acphub/store';
import { expect, onTestFinished, test } from 'vitest';
import { author, fakeSettings, noEnvironment } from '../../../test/kit/fake-agents.ts';
import { readFixture } from '../../../test/kit/fixtures.ts';
import { keeperInProcess } from '../../../test/kit/keeper.ts';
import { isRunning } from '../../../test/kit/processes.ts';
import { startPuppets } from '../../../test/kit/puppets.ts';
import { hostFolders, scratchFolder, silentLog } from '../../../test/kit/scratch.ts';
import { gate, Watchable } from '../../../test/kit/waiting.ts';
import { LocalHost } from './host.ts';

function setUp(profile) {
  const folder = scratchFolder();
  const { journal, directory, close } = openStore(join(folder, 'db'));
  onTestFinished(close);
  const [keeper, watch, events] = [keeperInProcess(), new Watchable(), []];
  const rig = { folder, journal, keeper, events };
  onTestFinished(() => rig.host.close());
  return Object.assign(rig, {
    /** The host before it makes no further commit. `rig.append` stands in for this one's. */
    async nextHost(how = 'killed') {
      rig.append = (...args) => journal.append(...args);
      const host = new LocalHost({
        journal: new Proxy(journal, {
          get: (_, name) =>
            name === 'append'
              ? (...args) => (rig.host === host ? rig.append(...args) : new Promise(() => {}))
              : journal[name].bind(journal),
        }),
        directory,
        keeper: await keeper.nextHub(how),
        log: silentLog,
        privatePaths: [],
        folders: hostFolders(folder),
        settings: () => ({ ...fakeSettings(), profiles: [{ ...profile, name: 'fake', env: {} }] }),
        environment: noEnvironment,
      });
      rig.host = host;
      await host.recover();
    },
    follow(id) {
      rig.id = id;
      journal.follow(id, 0, (slice) => events.push(...slice.events) && watch.changed());
    },
    send: (command) => rig.host.command(rig.id, { ...command, by: author() }),
    recorded: (type) => watch.until(() => events.findLast((event) => event.type === type)),
  });
}

async function withPuppet(answers) {
  const puppets = await startPuppets(scratchFolder(), answers);
  const rig = setUp(puppets.profile);
  await rig.nextHost();
  rig.follow(await rig.host.create({ cwd: rig.folder, additionalDirectories: [], mcpServers: [] }));
  return Object.assign(rig, { puppets, agent: await puppets.next() });
}

const prompt = { type: 'prompt', promptId: 'p', content: [{ type: 'text', text: 'Go' }] };

/** Sends a command, and has the host die at its commit: just before, or just after. */
async function dieAtCommit(rig, command, stored) {
  const reached = gate();
  rig.append = async (...args) => {
    if (stored) await rig.journal.append(...args);
    reached.open();
    await new Promise(() => {});
  };
  void rig.send(command);
  await reached.opened.then(nextTick);
  await rig.nextHost();
}

test.each([true, false])(
  'a prompt and an answer that were on their way reach the agent once (stored: %s)',
  async (stored) => {
    const rig = await withPuppet();
    const { agent } = rig;
    await dieAtCommit(rig, prompt, stored);
    await rig.send({ type: 'configure', optionId: 'mode', value: 'plan' });
    expect(agent.prompts.all).toHaveLength(stored ? 1 : 0);
    await rig.send(prompt);
    const turn = await agent.prompts.next();

    const asking = agent.ask();
    const answer = (optionId) => ({ type: 'answer', askId: ask.id, answer: { action: 'select', optionId } });
    const { ask } = await rig.recorded('ask_opened');
    await dieAtCommit(rig, answer('yes'), stored);
    if (!stored) await rig.send(answer('no'));
    expect(await asking).toBe(stored ? 'yes' : 'no');
    turn.end();
    expect((await rig.recorded('turn_ended')).outcome).toEqual({ stopReason: 'end_turn' });
    expect([agent.prompts.all.length, agent.responses.length, rig.puppets.all.length]).toEqual([1, 1, 1]);
  },
);

test('a prompt that was waiting for its agent to start is sent by the next host', async () => {
  const rig = await withPuppet();
  await rig.send({ type: 'sleep' });
  await dieAtCommit(rig, prompt, true);
  await expect.poll(() => rig.puppets.all.at(-1).prompts.all).toHaveLength(1);
  rig.puppets.all.at(-1).turn.end();
  expect((await rig.recorded('turn_ended')).outcome).toEqual({ stopReason: 'end_turn' });
});

test('on a full disk, a cancel ends the agent, and is recorded once there is room', async () => {
  const rig = await withPuppet();
  await rig.send(prompt);
  await rig.agent.prompts.next();
  const [working, refused] = [rig.append, gate()];
  rig.append = () => refused.open() ?? Promise.reject(new HubError(ErrorCode.unavailable, 'The disk is full.'));
  rig.agent.say('More');
  await refused.opened.then(nextTick);
  await rig.send({ type: 'cancel' });
  expect(await isRunning(rig.agent.pid)).toBe(false);
  rig.append = working;
  expect((await rig.recorded('turn_ended')).outcome).toEqual({ stopReason: 'cancelled' });
});

test('an agent whose output crashes two hubs is ended, and its turn says so', async () => {
  const rig = await withPuppet();
  await rig.send(prompt);
  await rig.agent.prompts.next();
  rig.agent.say('Poison');
  for (let crashes = 0; crashes < 2; crashes++) {
    await new Promise((crash) => Object.assign(rig, { append: () => crash() ?? new Promise(() => {}) }));
    await rig.nextHost('crashed');
  }
  expect((await rig.recorded('turn_ended')).outcome.error.message).toContain('crashed twice');
  expect(await isRunning(rig.agent.pid)).toBe(false);
});

/** Leaves the journal and the keeper as the fixture's hub did. Its agent waits for a line, and then plays the rest. */
async function inherit(driver, change = {}) {
  const lines = readFixture(`adoption-1/${driver}.jsonl`);
  const all = (name) => lines.flatMap((line) => line[name] ?? []);
  const [[spec], [setup], [record], events] = ['spec', 'setup', 'record', 'event'].map(all);
  const rig = setUp();
  await rig.journal.append(spec.id, { events, attachments: new Map([['spec', JSON.stringify(spec)]]) }, 0);
  writeFileSync(
    join(rig.folder, 'output'),
    all('out')
      .map((message) => `${JSON.stringify(message)}\n`)
      .join(''),
  );
  const script = 'head -n 1 > input; cat output; cat > /dev/null';
  const launch = { command: '/bin/sh', args: ['-c', script], cwd: rig.folder, env: { PATH: '/usr/bin:/bin' } };
  const slot = (await rig.keeper.nextHub()).slot(spec.id);
  slot.start(setup.launchId, launch, JSON.stringify(setup), () => {});
  await slot.cut(events.length, JSON.stringify({ ...record, ...change })).handed;
  rig.follow(spec.id);
  await rig.nextHost();
  return Object.assign(rig, { expected: all('in')[0] });
}

test.each([
  ['claude', 'Made it.'],
  ['codex', 'Made it.'],
  ['acp', 'That is the whole demo'],
])('a record of version 1 from the %s driver is adopted, and its turn finishes', async (driver, words) => {
  const rig = await inherit(driver);
  const [ask] = (await stateAt(rig.journal, rig.id)).state.asks;
  await rig.send({ type: 'answer', askId: ask.id, answer: { action: 'select', optionId: 'allow' } });
  expect((await rig.recorded('turn_ended')).outcome.stopReason).toBe('end_turn');
  expect(JSON.parse(readFileSync(join(rig.folder, 'input'), 'utf8'))).toEqual(rig.expected);
  expect(rig.events.map(({ update }) => update?.content?.text ?? '').join('')).toContain(words);
  expect((await stateAt(rig.journal, rig.id)).state.calls).toEqual([]);
});

test('a record of a later version ends its agent, and its turn says so', async () => {
  const rig = await inherit('acp', { version: 99 });
  const { stopReason, error } = (await rig.recorded('turn_ended')).outcome;
  expect([stopReason, error.message]).toEqual(['interrupted', expect.stringContaining('cannot take it over')]);
  expect((await rig.keeper.nextHub()).inheritedSlots).toEqual([]);
});
