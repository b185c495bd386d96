import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { scratchFolder } from '../../../test/kit/scratch.ts';
import { spawnHub } from './hub-process.ts';
import { Supervisor } from './supervisor.ts';

vi.mock('./hub-process.ts');
// These would search the machine's processes, and change how this whole process collects garbage.
vi.mock('./processes/process-tree.ts');
vi.mock('./memory.ts');

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** A supervisor on a fake clock, whose hubs the test plays. The first has come up. */
async function supervised() {
  const hubs = [];
  vi.mocked(spawnHub).mockImplementation((_command, _sockets, onMessage) => {
    const hub = { signals: [], say: (type) => onMessage({ type }, Buffer.alloc(0)) };
    const exited = new Promise((resolve) => {
      hub.exit = (code, signal = null) => resolve({ code, signal, stderr: '' });
    });
    hubs.push(hub);
    return { send() {}, kill: (signal) => hub.signals.push(signal), loaded: Promise.resolve(true), exited };
  });
  const onGivingUp = vi.fn();
  const supervisor = new Supervisor({
    ...{ first: ['hub'], later: ['hub'], notes: {}, agentNotes: scratchFolder() },
    ...{ onGivingUp, onRefused() {}, onStopping() {} },
  });
  const ran = supervisor.run();
  await vi.advanceTimersByTimeAsync(0);
  hubs[0].say('ready');

  /** Ends the latest hub, and resolves to how long the keeper waits before it starts the next. */
  async function waitAfter(code, signal) {
    const [count, from] = [hubs.length, performance.now()];
    hubs.at(-1).exit(code, signal);
    await vi.advanceTimersByTimeAsync(0);
    if (hubs.length === count) await vi.advanceTimersToNextTimerAsync();
    return performance.now() - from;
  }
  return { supervisor, hubs, ran, onGivingUp, waitAfter };
}

test('hubs that crash soon after they come up are started ever more slowly, but never given up on', async () => {
  const { hubs, onGivingUp, waitAfter } = await supervised();
  const waits = [];
  while (waits.length < 9) {
    waits.push(await waitAfter(1));
    hubs.at(-1).say('ready');
  }
  expect(waits).toEqual([0, 100, 500, 1000, 2000, 4000, 4000, 4000, 4000]);
  expect(onGivingUp).not.toHaveBeenCalled();
});

test.each([
  ['has lasted', () => vi.advanceTimersByTimeAsync(30_000), [1]],
  ['is killed from outside', () => {}, [null, 'SIGKILL']],
])('there is no wait after a hub that %s', async (_, meanwhile, exit) => {
  const { hubs, waitAfter } = await supervised();
  for (let crashes = 0; crashes < 3; crashes++) {
    await waitAfter(1);
    hubs.at(-1).say('ready');
  }
  await meanwhile();
  expect(await waitAfter(...exit)).toBe(0);
});

test('the keeper gives up on the seventh hub in a row that does not come up', async () => {
  const { hubs, ran, onGivingUp, waitAfter } = await supervised();
  await waitAfter(null, 'SIGKILL');
  for (let failures = 0; failures < 7; failures++) await waitAfter(3);
  expect([await ran, hubs.length, onGivingUp.mock.calls]).toMatchObject([3, 8, [[{ code: 3 }]]]);
});

test('a stopping hub is killed after 15 seconds, or after ten minutes if it says that it is tidying', async () => {
  const [stuck, tidying] = [await supervised(), await supervised()].map(({ hubs }) => hubs[0]);
  for (const hub of [stuck, tidying]) hub.say('stopping');
  tidying.say('tidying');
  await vi.advanceTimersByTimeAsync(15_000);
  expect([stuck.signals, tidying.signals]).toEqual([['SIGKILL'], []]);
  await vi.advanceTimersByTimeAsync(585_000);
  expect(tidying.signals).toEqual(['SIGKILL']);
});
