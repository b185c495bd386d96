// Rejections, steers, modes and contributors' text, with the real agents.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isCall } from '@acphub/client';
import { describe, expect, test } from 'vitest';
import { queueOf } from '../kit/hub.ts';
import { text } from '../kit/puppets.ts';
import { bash, escalated, lastRequest, realSession } from '../kit/real-agents.ts';
import { gate } from '../kit/waiting.ts';

describe.each([
  ['claude', (until) => ({ content: ['Streaming'], until })],
  ['codex', (until) => [{ text: 'Streaming', until }]],
])('%s', (agent, streaming) => {
  test('a rejection takes its message to the model in the same turn', async () => {
    const { hub, model, a, id } = await realSession(agent);
    model.plays((agent === 'claude' ? bash : escalated)('touch no'));
    const response = a.prompt(id, 'Go');
    await a.asks.next();
    await hub.json(['deny', id, '--message', 'Use the staging server']);
    expect([(await response).stopReason, lastRequest(model)]).toEqual([
      'end_turn',
      expect.stringContaining('Use the staging server'),
    ]);
    expect(a.calls(id)).toMatchObject([{ status: 'failed' }]);
    const { entries } = (await (await hub.client()).open(id)).view.get();
    expect(entries.find(isCall).update._meta).toEqual({ acphub: { ending: 'rejected' } });
    expect((await hub.cli(['log', id])).stdout).toContain('Reject: Use the staging server');
  });

  test('a steer that Stop keeps from the model is back in the queue, and one that it got is not', async () => {
    const { hub, model, a, id } = await realSession(agent);
    const session = await (await hub.client()).open(id);
    const [first, never] = [gate(), gate()];
    model.plays(streaming(first.opened), streaming(never.opened));
    const response = a.prompt(id, 'Go');
    await a.sees('Streaming');
    await session.send('Heard', { steer: true });
    await session.configure('mode', session.view.get().state.options.find(({ id }) => id === 'mode').currentValue);
    first.open();
    await a.sees('StreamingStreaming');
    await session.send('Unheard', { steer: true });
    await session.stop();
    expect((await response).stopReason).toBe('cancelled');
    // Codex cuts its stream for a steer, and so has often taken it already.
    if (agent === 'claude') expect(await queueOf(hub, id)).toEqual(['Unheard (held)']);
    model.main.length = 0;
    await session.resume();
    await session.prompt('Last');
    expect(lastRequest(model).match(/Heard|Unheard/g)).toEqual(['Heard', 'Unheard']);
  });
});

describe("a contributor's text is only text", () => {
  async function contributorTo(agent) {
    const rig = await realSession(agent);
    const { token } = await rig.hub.invite('contributor', rig.id);
    return { ...rig, guest: await (await rig.hub.client({ token })).open(rig.id) };
  }

  test("Claude pulls in no file for it, as it does for the owner's", async () => {
    const { hub, model, a, id, guest } = await contributorTo('claude');
    writeFileSync(join(hub.userHome, 'private.txt'), 'hunter2');
    await guest.prompt('Look at @~/private.txt');
    expect(lastRequest(model)).not.toContain('hunter2');
    await a.prompt(id, 'Look at @~/private.txt');
    expect(lastRequest(model)).toContain('hunter2');
  });

  test('Gemini runs no command for it, however that is written', async () => {
    const { model, guest } = await contributorTo('gemini');
    for (const parts of [['$init'], ['/ extensions list'], ['/', 'memory list']]) {
      const asked = model.requests.length;
      await guest.prompt(parts.map(text));
      expect(JSON.stringify(model.requests.slice(asked)), parts.join()).toContain(parts.at(-1));
    }
  });
});

test('while Claude waits to try its model again, lists say so', async () => {
  const { hub, model, a, id } = await realSession('claude');
  const answered = gate();
  model.plays({ status: 429, headers: { 'retry-after': '0' } }, () => answered.opened.then(() => 'Done.'));
  const response = a.prompt(id, 'Go');
  expect((await hub.shows(id, ({ step }) => step)).step).toMatch(/^Retrying \(1 of \d+\).*HTTP 429/);
  answered.open();
  await response;
  expect((await hub.json(['status', id])).step).toBeUndefined();
});

test('a mode that Codex takes up only with its next turn is shown beside the one in force', async () => {
  const { model, a, id } = await realSession('codex');
  const ended = gate();
  await a.set(id, 'mode', 'full-access');
  model.plays([{ text: 'Writing', until: ended.opened }]);
  const response = a.prompt(id, 'Go');
  await a.sees('Writing');
  const label = ([mode]) => mode.options.find(({ value }) => value === mode.currentValue).name;
  expect(label((await a.set(id, 'mode', 'plan')).configOptions)).toMatch(/^Full access now, Plan next turn$/i);
  ended.open();
  await response;
  expect(label((await a.sync(id)).state.options)).toBe('Plan');
});
