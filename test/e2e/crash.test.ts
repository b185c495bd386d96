import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { nextPrompt, readEvents, withRetry } from '@acphub/client';
import { DatabaseSync } from '@photostructure/sqlite';
import { execa } from 'execa';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { puppetHub } from '../kit/hub.ts';
import { ended } from '../kit/processes.ts';
import { proxyTo } from '../kit/proxy.ts';
import { output, steps } from '../kit/puppets.ts';

const SEED = Number(process.env.SEED ?? 2027);
const ROUNDS = Number(process.env.CRASH_ROUNDS ?? 36);
const ROUNDS_PER_HOME = 50;
const PARTS = Array.from({ length: 10 }, (_, index) => index + 1);

const textOf = (name) => `${PARTS.map((part) => `${name}.${part} é `).join('')}yes `;

/** Turns last a few milliseconds, so that a blow at a random moment can land in any part of one. */
async function playTurn({ prompt: [{ text: name }] }, agent) {
  const { turn } = agent;
  agent.update('plan', { entries: steps('in_progress').map((step) => ({ ...step, content: name })) });
  agent.update('tool_call', { toolCallId: name, title: name, status: 'in_progress' });
  for (const part of PARTS) {
    agent.say(`${name}.${part} é `);
    agent.update('tool_call_update', { toolCallId: name, content: output('x'.repeat(part * 500)) });
    await sleep(1);
  }
  agent.say(`${await agent.ask(name, { toolCallId: name })} `);
  agent.update('tool_call_update', { toolCallId: name, status: 'completed' });
  turn.end();
}

/** The hub that is starting now, if the keeper has begun one. */
async function killNextHub(hub) {
  const { stdout } = await execa('pgrep', ['-P', String(hub.process.pid), '-f', 'serve'], { reject: false });
  if (stdout) process.kill(Number(stdout), 'SIGKILL');
}

const BLOWS = {
  hub: ({ hub }) => hub.crash(),
  async 'hub, and the next as it starts'({ hub }, afterMs) {
    const crashed = hub.crash();
    await sleep(2.5 * afterMs);
    await killNextHub(hub);
    await crashed;
    await hub.json(['status']);
  },
  async keeper({ hub }) {
    await hub.kill('SIGKILL');
    await hub.start(['--port', new URL(hub.url).port]);
  },
  both: ({ hub }) => hub.restart('SIGKILL'),
  agent: ({ puppets }) => puppets.all.at(-1).order('die'),
  client: ({ proxy }) => proxy.cut(),
};

/** Sends prompts and answers requests while the blows fall, and checks what holds whatever they were. */
async function survive(blows) {
  const { hub, puppets } = await puppetHub({ 'session/prompt': playTurn });
  const proxy = await proxyTo(await hub.start());
  const client = await hub.client({ address: () => ({ url: proxy.url, token: hub.token }) });
  const session = await client.create({ cwd: hub.cwd });
  const [seenFrom, seen, accepted, answers] = [session.seq, [], new Map(), []];
  session.onEvent((event) => {
    seen.push(event);
    if (event.type === 'ask_opened')
      answers.push(session.answer(event.ask.id, { action: 'select', optionId: 'yes' }).catch((error) => error));
  });

  for (const [round, { victim, afterMs, prompts, wakes }] of blows.entries()) {
    const names = Array.from({ length: prompts }, (_, index) => `${round}-${index}`);
    if (wakes) await client.requestWithRetry('_acphub/sleep', { sessionId: session.id }).catch(() => {});
    const sending = Promise.all(
      names.map(async (name) =>
        accepted.set((await withRetry(() => session.send(name, { key: name }), { waitMs: 10 })).promptId, name),
      ),
    );
    // The moment is what is being varied, so this is a sleep on purpose.
    await sleep(afterMs);
    await BLOWS[victim]({ hub, puppets, proxy }, afterMs);
    client.reconnect();
    await sending;
    if (round % 3 === 0) await session.view.until(({ state }) => !state.turn && !nextPrompt(state));
  }
  while ((await session.prompt(`last-${seen.length}`)).stopReason !== 'end_turn');

  const journal = [];
  for await (const { events } of readEvents(client, session.id, session.seq, false)) journal.push(...events);
  expect(journal.slice(seenFrom)).toEqual(seen.slice(0, journal.length - seenFrom));

  const ran = puppets.all.flatMap(({ prompts }) => prompts.all.map(({ text }) => text));
  expect(ran).toEqual([...new Set(ran)]);
  const held = session.view.get().state.queue.map(({ id }) => id);
  for (const [promptId, name] of accepted) {
    const endings = journal.filter(({ type, promptIds }) => type === 'turn_ended' && promptIds.includes(promptId));
    expect(endings.length === 1 || (endings.length === 0 && held.includes(promptId)), name).toBe(true);
    expect(ran.includes(name) || endings[0]?.outcome.error !== undefined || held.includes(promptId), name).toBe(true);
  }
  const turns = [];
  for (const event of journal) {
    const { type, prompt, update, outcome } = event;
    if (type === 'turn_started') {
      expect(turns.filter(({ outcome }) => !outcome)).toEqual([]);
      turns.push({ name: prompt.content[0].text, text: '' });
    } else if (type === 'turn_ended') {
      expect(turns.at(-1).outcome).toBeUndefined();
      turns.at(-1).outcome = outcome;
    } else if (update?.sessionUpdate === 'agent_message_chunk') turns.at(-1).text += update.content.text;
  }
  for (const { name, text, outcome } of turns)
    expect(text).toBe(outcome.error ? textOf(name).slice(0, text.length) : textOf(name));
  for (const { responses } of puppets.all) expect(responses).toEqual([...new Set(responses)]);
  for (const { pid } of puppets.all.slice(0, -1)) await ended(pid);

  const refusedAnswers = (await Promise.all(answers)).filter(Boolean);
  await hub.kill('SIGKILL');
  await ended(puppets.all.at(-1).pid);
  const database = new DatabaseSync(join(hub.home, 'acphub.db'));
  expect(database.prepare('PRAGMA integrity_check').get().integrity_check).toBe('ok');
  database.close();
  return { turns, journal, refusedAnswers };
}

/** Each home takes some of the rounds, so that a failure is quick to repeat. */
function homesOf(victims, rounds) {
  const blow = fc.record({
    victim: fc.constantFrom(...victims),
    afterMs: fc.nat(120),
    prompts: fc.integer({ min: 1, max: 4 }),
    wakes: fc.boolean(),
  });
  const blows = fc.sample(blow, { seed: SEED, numRuns: rounds, unbiased: true });
  return Array.from({ length: Math.ceil(rounds / ROUNDS_PER_HOME) }, (_, home) => [
    home * ROUNDS_PER_HOME,
    blows.slice(home * ROUNDS_PER_HOME, (home + 1) * ROUNDS_PER_HOME),
  ]);
}

test.each(homesOf(['hub', 'hub', 'hub', 'hub, and the next as it starts'], ROUNDS))(
  `however the hub is killed, every turn ends normally with exactly the agent's text (seed ${SEED}, from round %i)`,
  { timeout: 300_000 },
  async (_, blows) => {
    const { turns, journal, refusedAnswers } = await survive(blows);
    expect(turns.filter(({ outcome }) => outcome.stopReason !== 'end_turn')).toEqual([]);
    expect(turns).toHaveLength(blows.reduce((sum, { prompts }) => sum + prompts, 1));
    expect([journal.filter(({ type }) => type === 'remark'), refusedAnswers]).toEqual([[], []]);
  },
);

test.each(homesOf(['keeper', 'both', 'agent', 'client'], Math.ceil(ROUNDS / 3)))(
  `killing the keeper, the agent or a client's link ends a turn truthfully, and leaves nothing running (seed ${SEED}, from round %i)`,
  { timeout: 300_000 },
  async (_, blows) => {
    const { turns } = await survive(blows);
    for (const { outcome } of turns)
      expect(outcome.error?.message ?? outcome.stopReason).toMatch(/^end_turn$|stopped unexpectedly/);
  },
);
