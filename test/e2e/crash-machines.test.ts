import { existsSync, readdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ErrorCode, nextPrompt, plainAnswer, readEvents, withRetry } from '@acphub/client';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { joinWorker, twoMachines } from '../kit/machines.ts';
import { proxyTo } from '../kit/proxy.ts';
import { bash } from '../kit/real-agents.ts';
import { read } from '../kit/repository.ts';

const SEED = Number(process.env.SEED ?? 2027);
const ROUNDS = Number(process.env.MACHINE_ROUNDS ?? 25);
const ROUNDS_PER_HOME = 25;

const BLOWS = {
  hub: ({ hub }) => hub.crash(),
  'hub and its keeper': ({ hub }) => hub.restart('SIGKILL'),
  worker: ({ box }) => box.crash(),
  'worker and its keeper': ({ box }) => box.killBoth().then(() => box.start()),
  'cut link': ({ proxy }) => proxy.cut(),
  async partition({ proxy }, afterMs) {
    Object.assign(proxy, { refusing: true }).freeze();
    await sleep(afterMs);
    Object.assign(proxy, { refusing: false }).cut();
  },
};

/** Each prompt adds its name to a file, and is answered with it. Notes which machine's model was given which. */
function script(model, machine, asked) {
  model.otherwise = ({ text, body }) => {
    const fresh = text.match(/job-\d+-\d+/g)?.at(-1);
    if (fresh) asked.push({ name: fresh, machine });
    const name =
      fresh ??
      JSON.stringify(body.messages)
        .match(/job-\d+-\d+/g)
        .at(-1);
    return fresh ? bash(`echo ${name} >> ran.txt`) : { content: [`Finished ${name}.`], chunkSize: 3, chunkDelayMs: 10 };
  };
}

/** The processes that work in a machine's worktrees. */
const workersIn = ({ home }) =>
  readdirSync('/proc').filter((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`).startsWith(join(home, 'worktrees/'));
    } catch {
      return false;
    }
  });

const blow = fc.record({
  victim: fc.constantFrom(...Object.keys(BLOWS)),
  afterMs: fc.nat(1200),
  prompts: fc.nat(2),
  moves: fc.nat(3),
});
const blows = fc.sample(blow, { seed: SEED, numRuns: ROUNDS, unbiased: true });
const homes = Array.from({ length: Math.ceil(ROUNDS / ROUNDS_PER_HOME) }, (_, home) => home * ROUNDS_PER_HOME);

test.skipIf(!existsSync('/proc')).each(homes)(
  `kills and partitions during turns and moves lose nothing, run nothing twice and leave one owner (seed ${SEED}, from round %i)`,
  { timeout: 400_000 },
  async (first) => {
    const { hub, box, atHome, onBox } = await twoMachines('claude');
    const [asked, seen, accepted, sending] = [[], [], new Map(), []];
    script(atHome, 'local', asked);
    script(onBox, 'box', asked);
    const proxy = await proxyTo(await hub.start());
    await joinWorker(hub, box, 'box', { through: proxy.url });
    const client = await hub.client();
    const session = await client.create({ cwd: hub.cwd, agent: 'claude', worktree: true });
    const [sessionId, seenFrom] = [session.id, session.seq];
    const patiently = (work) =>
      withRetry(work, { waitMs: 50, retries: ({ code }) => [ErrorCode.unavailable, ErrorCode.held].includes(code) });
    let owner = 'local';
    session.onEvent((event) => {
      seen.push(event);
      if (event.type === 'owner_changed') owner = event.worker;
      if (event.type === 'ask_opened')
        patiently(() => session.answer(event.ask.id, plainAnswer(event.ask, 'allow'))).catch(() => {});
    });
    const send = async (name) =>
      accepted.set((await patiently(() => session.send(name, { key: name }))).promptId, name);
    const atRest = () => session.view.until(({ state }) => !state.turn && !state.move && !nextPrompt(state));

    for (const [round, { victim, afterMs, prompts, moves }] of blows.slice(first, first + ROUNDS_PER_HOME).entries()) {
      const to = owner === 'box' ? 'local' : 'box';
      if (prompts > 1) sending.push(send(`job-${round}-0`));
      if (moves > 0) sending.push(client.request('_acphub/move', { sessionId, to, wait: false }).catch(() => {}));
      if (prompts > 0) sending.push(send(`job-${round}-1`));
      // The moment is what is being varied, so this is a sleep on purpose.
      await sleep(afterMs);
      await BLOWS[victim]({ hub, box, proxy }, afterMs);
      client.reconnect();
      await Promise.all(sending);
      if (round % 3 !== 1) await atRest();
      if (round % 3 !== 1)
        await expect.poll(() => workersIn(owner === 'box' ? hub : box), { message: `round ${round}` }).toEqual([]);
    }
    await atRest();
    await patiently(() => session.resume());
    await send('job-99-0');
    await atRest();

    const journal = [];
    for await (const { events } of readEvents(client, sessionId, session.seq, false)) journal.push(...events);
    expect(journal.slice(seenFrom)).toEqual(seen.slice(0, journal.length - seenFrom));
    expect(
      journal.filter(({ type, severity }) => type === 'context_lost' || (type === 'remark' && severity !== 'info')),
    ).toEqual([]);
    const [turns, owners] = [[], ['local']];
    for (const { type, prompt, worker, update, outcome } of journal) {
      if (type === 'owner_changed' || type === 'turn_started')
        expect(turns.filter((turn) => !turn.outcome)).toEqual([]);
      if (type === 'owner_changed') expect(owners.at(-1)).not.toBe(owners[owners.push(worker) - 1]);
      else if (type === 'turn_started') turns.push({ name: prompt.content[0].text, machine: owners.at(-1), text: '' });
      else if (type === 'turn_ended') turns.at(-1).outcome = outcome;
      else if (update?.sessionUpdate === 'agent_message_chunk') turns.at(-1).text += update.content.text;
    }
    const { cwd, worker = 'local' } = await hub.json(['status', sessionId]);
    const ran = read(cwd, 'ran.txt').trim().split('\n');
    expect([worker, owners.length > 3, ran]).toEqual([owners.at(-1), true, [...new Set(ran)]]);
    expect(asked.map(({ name }) => name)).toEqual([...new Set(asked.map(({ name }) => name))]);
    for (const { name, machine } of asked)
      expect(turns.findLast((turn) => turn.name === name).machine, name).toBe(machine);
    for (const name of accepted.values()) {
      const { outcome, text } = turns.findLast((turn) => turn.name === name);
      if (outcome.error) expect(outcome.error.message, name).toContain('stopped unexpectedly');
      else expect([text, ran.includes(name)]).toEqual([`Finished ${name}.`, true]);
    }
    // The agent remembers every turn that it finished, wherever that was.
    const memory = JSON.stringify(
      (worker === 'box' ? onBox : atHome).requests.findLast(({ kind }) => kind === 'turn').body,
    );
    for (const { name, outcome } of turns.slice(0, -1))
      if (!outcome.error) expect(memory).toContain(`Finished ${name}.`);
    await expect.poll(() => [hub, box].flatMap(({ home }) => readdirSync(join(home, 'worktrees')))).toHaveLength(1);
    console.info(
      `${turns.length} turns, ${turns.filter(({ outcome }) => outcome.error).length} interrupted, ${owners.length - 1} moves`,
    );
  },
);
