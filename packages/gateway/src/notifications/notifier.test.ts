import { join } from 'node:path';
import { initialState, summarize } from '@acphub/protocol';
import { openStore } from '@acphub/store';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratchFolder, silentLog } from '../../../../test/kit/scratch.ts';
import { startNotifier } from './notifier.ts';

async function watchedBy(watcher) {
  vi.useFakeTimers();
  const { directory, close } = openStore(join(scratchFolder(), 'db'));
  const calls = [];
  const stop = startNotifier({ directory, log: silentLog, url: 'http://hub' }, async () => [
    ({ text }) => calls.push(text),
  ]);
  onTestFinished(() => [stop(), close(), vi.useRealTimers()]);
  await directory.setPresence('s', watcher ? [{ name: 'someone', ...watcher }] : []);
  const base = summarize({ id: 's', agent: 'agent', cwd: '/', createdAt: 0 }, initialState);
  async function after(ms, change) {
    if (change) await directory.put({ ...base, name: 'Work', updatedAt: Date.now(), ...change });
    await vi.advanceTimersByTimeAsync(ms);
    return calls.splice(0);
  }
  return after;
}

const asking = (id) => ({ status: 'needs_action', asks: [{ id, title: 'A secret command' }] });

test('a request that an attached person leaves open calls after 30 seconds, once, and an answered one never', async () => {
  const after = await watchedBy({ looks: true, answers: true });
  expect([await after(20_000, asking('first')), await after(29_000, asking('second'))]).toEqual([[], []]);
  expect([await after(1000), await after(60_000, asking('second'))]).toEqual([['agent needs you: Work'], []]);
});

test('a viewer holds no call back', async () => {
  const after = await watchedBy({ looks: true, answers: false });
  expect(await after(0, asking('first'))).toEqual(['agent needs you: Work']);
});

test('a script that answers by itself holds back requests, and not the end of a turn that leaves work running', async () => {
  const after = await watchedBy({ looks: false, answers: true });
  expect(await after(0, asking('first'))).toEqual([]);
  const ended = { status: 'background', background: ['npm run dev'], lastTurn: { id: 't', stopReason: 'end_turn' } };
  expect(await after(0, ended)).toEqual(['agent finished, with work still running in the background: Work']);
});

test('a fork calls nobody for the turn that it has copied', async () => {
  const after = await watchedBy();
  const copied = { createdAt: Date.now(), lastTurn: { id: 't', stopReason: 'failed', error: 'Broken' } };
  expect(await after(0, copied)).toEqual([]);
});

test.each([
  ['failed', 'Broken', 'agent failed: Work'],
  ['interrupted', 'The hub stopped', 'agent was interrupted: Work'],
  ['max_tokens', undefined, 'agent stopped early: Work'],
])('a turn that ends as %s is called what it was', async (stopReason, error, text) => {
  const after = await watchedBy();
  expect(await after(0, { lastTurn: { id: 't', stopReason, error } })).toEqual([text]);
});
