import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { readEvents, settledPrompts } from '@acphub/client';
import { DatabaseSync } from '@photostructure/sqlite';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { puppetHub } from '../kit/hub.ts';
import { ended } from '../kit/processes.ts';
import { proxyTo } from '../kit/proxy.ts';
import { output, steps } from '../kit/puppets.ts';

const SEED = Number(process.env.SEED ?? 2027);
const ROUNDS = Number(process.env.CRASH_ROUNDS ?? 36);
const ROUNDS_PER_HOME = 50;

/** Turns last a few milliseconds, so that a blow at a random moment can land in any part of one. */
async function playTurn({ prompt: [{ text: name }] }, agent) {
  const { turn } = agent;
  agent.update('plan', { entries: steps('in_progress').map((step) => ({ ...step, content: name })) });
  agent.update('tool_call', { toolCallId: name, title: name, status: 'in_progress' });
  for (let index = 1; index <= 10; index++) {
    agent.say(`${name}.${index} `);
    agent.update('tool_call_update', { toolCallId: name, content: output('x'.repeat(index * 500)) });
    await sleep(1);
  }
  await agent.ask(name, { toolCallId: name });
  agent.update('tool_call_update', { toolCallId: name, status: 'completed' });
  turn.end();
}

const blow = fc.record({
  victim: fc.constantFrom('hub', 'hub', 'agent', 'client'),
  afterMs: fc.nat(120),
  prompts: fc.integer({ min: 1, max: 4 }),
});
const blows = fc.sample(blow, { seed: SEED, numRuns: ROUNDS, unbiased: true });
const firstRounds = Array.from({ length: Math.ceil(ROUNDS / ROUNDS_PER_HOME) }, (_, index) => index * ROUNDS_PER_HOME);

test.each(firstRounds)(
  `killing the hub, the agent or a client at random moments loses nothing (seed ${SEED}, from round %i)`,
  { timeout: 300_000 },
  async (first) => {
    const { hub, puppets } = await puppetHub({ 'session/prompt': playTurn });
    const proxy = await proxyTo(await hub.start());
    const client = await hub.client({ address: () => ({ url: proxy.url, token: hub.token }) });
    const session = await client.create({ cwd: hub.cwd });
    const [seenFrom, seen, accepted] = [session.seq, [], new Map()];
    session.onEvent((event) => {
      seen.push(event);
      if (event.type === 'ask_opened')
        client
          .requestWithRetry('_acphub/answer', {
            sessionId: session.id,
            askId: event.ask.id,
            answer: { action: 'select', optionId: 'yes' },
          })
          .catch(() => {});
    });

    for (const [round, { victim, afterMs, prompts }] of blows.slice(first, first + ROUNDS_PER_HOME).entries()) {
      const names = Array.from({ length: prompts }, (_, index) => `${round}-${index}`);
      const sending = Promise.all(
        names.map(async (name) => accepted.set((await session.send(name, { key: name })).promptId, name)),
      );
      // The moment is what is being varied, so this is a sleep on purpose.
      await sleep(afterMs);
      if (victim === 'hub') await hub.restart('SIGKILL');
      else if (victim === 'agent') puppets.all.at(-1).order('die');
      else proxy.cut();
      client.reconnect();
      await sending;
      if (round % 3 === 0) await session.view.until(({ state }) => !state.turn && state.queue.length === 0);
    }
    while ((await session.prompt(`last-${seen.length}`)).stopReason !== 'end_turn');

    const journal = [];
    for await (const { events } of readEvents(client, session.id, session.seq, false)) journal.push(...events);
    expect(journal.slice(seenFrom)).toEqual(seen.slice(0, journal.length - seenFrom));

    const ran = puppets.all.flatMap(({ prompts }) => prompts.all.map(({ text }) => text));
    expect(ran).toEqual([...new Set(ran)]);
    for (const [promptId, name] of accepted) {
      const endings = journal.map(settledPrompts).filter((settled) => settled?.promptIds.includes(promptId));
      expect(endings, name).toHaveLength(1);
      expect(ran.includes(name) || endings[0].outcome.error !== undefined, name).toBe(true);
    }
    const turns = journal.filter(({ type }) => type.startsWith('turn_')).map(({ type, turnId }) => [type, turnId]);
    expect(turns).toEqual(
      turns
        .filter(([type]) => type === 'turn_started')
        .flatMap(([, turnId]) => [
          ['turn_started', turnId],
          ['turn_ended', turnId],
        ]),
    );

    await hub.kill('SIGKILL');
    for (const { pid } of puppets.all) await ended(pid);
    const database = new DatabaseSync(join(hub.home, 'acphub.db'));
    expect(database.prepare('PRAGMA integrity_check').get().integrity_check).toBe('ok');
    database.close();
  },
);
