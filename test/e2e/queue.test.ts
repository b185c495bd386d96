// Stop, the held queue, and going on after a failure.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { puppetHub, puppetSession, queueOf, TestHub } from '../kit/hub.ts';
import { begin } from '../kit/puppets.ts';

const BROKEN = { code: -32603, message: 'Too many requests' };
const textsOf = (agent) => agent.prompts.all.map(({ text }) => text);

/** A running turn, and another client of its session. */
async function inTurn(script) {
  const rig = await puppetSession(script);
  const turn = await begin(rig.a, rig.id, rig.agent);
  return { ...rig, turn, session: await (await rig.hub.client()).open(rig.id) };
}

test("Stop ends another's turn and holds the queue; a later prompt runs, and Resume releases the rest", async () => {
  const { hub, id, agent, turn, session } = await inTurn();
  await session.send('queued');
  await session.stop();
  expect([(await turn.response).stopReason, await queueOf(hub, id)]).toEqual(['cancelled', ['queued (held)']]);
  expect(await hub.cli(['wait', id])).toMatchObject({ exitCode: 8, stderr: expect.stringContaining('acphub resume') });
  expect((await hub.cli(['ls'])).stdout).toContain('1 held');

  await session.send('later');
  (await agent.prompts.next()).end();
  expect([(await hub.cli(['wait', id])).exitCode, await queueOf(hub, id)]).toEqual([0, ['queued (held)']]);
  await hub.json(['sleep', id]);
  expect((await hub.json(['resume', id])).released).toHaveLength(1);
  await session.view.until(({ state }) => state.turn && state.queue.length === 0);
});

test('one failure holds the other prompts and tells those who wait; a retry that succeeds releases them', async () => {
  const { hub, a, id, agent, turn, session } = await inTurn();
  const editors = a.prompt(id, 'from the editor').catch((error) => error);
  await session.view.until(({ state }) => state.queue.length === 1);
  const scripts = hub.cli(['send', id, 'from a script', '--wait']);
  await session.view.until(({ state }) => state.queue.length === 2);
  turn.fail(BROKEN);
  expect([(await editors).code, (await scripts).exitCode, textsOf(agent)]).toEqual([-32043, 8, ['go']]);

  await hub.json(['retry', id]);
  expect((await hub.cli(['retry', id])).exitCode).toBe(6);
  (await agent.prompts.next()).fail(BROKEN);
  await hub.cli(['wait', id]);
  expect(await queueOf(hub, id)).toEqual(['from the editor (held)', 'from a script (held)']);

  const again = a.prompt(id, 'from the editor');
  (await agent.prompts.next()).fail(BROKEN);
  await expect(again).rejects.toThrow('Too many requests');
  await hub.json(['retry', id]);
  for (let turns = 0; turns < 2; turns++) (await agent.prompts.next()).end();
  expect(textsOf(agent).map((text) => text.replace(/.*Go on.*/, 'retry'))).toEqual([
    'go',
    'retry',
    'from the editor',
    'retry',
    'from a script',
  ]);
});

test('a prompt that never reached its agent is held and not shown as said, and Retry sends it', async () => {
  let broken = false;
  const { hub, puppets, a, id } = await puppetSession({
    initialize: (_, agent) =>
      broken ? agent.order('exit', { code: 1 }) : { protocolVersion: 1, agentCapabilities: { loadSession: true } },
  });
  await hub.json(['sleep', id]);
  broken = true;
  await expect(a.prompt(id, 'Important')).rejects.toThrow('exit code 1');
  await puppets.next();
  const { entries } = (await (await hub.client()).open(id)).view.get();
  expect([await queueOf(hub, id), entries.filter(({ type }) => type === 'turn_started')]).toEqual([
    ['Important (held)'],
    [],
  ]);
  broken = false;
  await hub.json(['retry', id]);
  expect([(await (await puppets.next()).prompts.next()).text, await queueOf(hub, id)]).toEqual(['Important', []]);
});

test('what was queued behind a turn is held after `stop`, and in a restored backup', async () => {
  const { hub, id, session } = await inTurn();
  await session.send('Now commit');
  await hub.restart();
  expect(await queueOf(hub, id)).toEqual(['Now commit (held)']);

  // Here the turn ends well, and the queue waits for the next start.
  const second = await inTurn();
  await second.session.send('Next');
  await (await second.hub.client()).request('_acphub/stop', { wait: true });
  second.turn.end();
  await second.hub.process;
  const restored = new TestHub();
  copyFileSync((await second.hub.json(['backup', 'copy.db'])).file, join(restored.home, 'acphub.db'));
  expect(await queueOf(await restored.start(), second.id)).toEqual(['Next (held)']);
});

test('a prompt of white space is refused', async () => {
  const { a, id } = await puppetSession();
  await expect(a.prompt(id, ' \n ')).rejects.toThrow('more than white space');
});

describe('a guest', () => {
  async function guestQueues(extra) {
    const rig = await inTurn();
    const { token, invitation } = await rig.hub.invite('contributor', rig.id, extra);
    const client = await rig.hub.client({ token });
    const guest = await client.open(rig.id);
    await guest.send("the guest's");
    await rig.session.send("the owner's");
    return { ...rig, client, guest, invitation };
  }

  test('who is revoked has their queued prompts withdrawn', async () => {
    const { hub, id, invitation } = await guestQueues();
    await hub.json(['share', 'revoke', invitation.id]);
    expect(await queueOf(hub, id)).toEqual(["the owner's"]);
  });

  test('whose invitation has expired has none of them run', async () => {
    const { client, agent, turn } = await guestQueues({ expiresInSeconds: 3 });
    await client.status.until(({ state }) => state === 'closed');
    turn.end();
    expect((await agent.prompts.next()).text).toBe("the owner's");
  });

  test("may stop a turn, but not release another's prompts", async () => {
    const { guest, turn } = await guestQueues();
    await guest.stop();
    await turn.response;
    await expect(guest.resume()).rejects.toMatchObject({ code: -32040 });
  });

  test("deletes only the sessions that they made, and cannot take the owner's name", async () => {
    const { hub } = await puppetHub();
    const { id: owners } = await (await hub.start()).json(['new', '--name', 'first']);
    const [ann, bob] = await Promise.all(
      ['ann', 'bob'].map(async (name) =>
        hub.client({ token: (await hub.invite('approver', undefined, { name })).token }),
      ),
    );
    const anns = await ann.create({ cwd: hub.cwd });
    await anns.rename('second');
    expect([await hub.json(['ls', '--by', 'ann']), await hub.json(['ls', '--mine'])]).toMatchObject([
      [{ id: anns.id }],
      [{ id: owners }],
    ]);
    for (const sessionId of [owners, anns.id])
      await expect(bob.request('session/delete', { sessionId })).rejects.toThrow('Only they or the owner');
    await ann.request('session/delete', { sessionId: anns.id });
    await expect(hub.invite('viewer', undefined, { name: ' Owner' })).rejects.toThrow('taken for the owner');
  });
});
