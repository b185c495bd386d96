import { setImmediate as nextTick } from 'node:timers/promises';
import { readEvents } from '@acphub/client';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { EVERYTHING, spawnEditor } from '../kit/acp-client.ts';
import { natsServer, puppetCluster } from '../kit/cluster.ts';
import { puppetHub } from '../kit/hub.ts';
import { proxyTo } from '../kit/proxy.ts';
import { output, steps } from '../kit/puppets.ts';

/** An agent whose every turn has some of everything. It waits only for its ask, if the prompt calls for one. */
async function playTurn({ prompt: [{ text: name }] }, agent) {
  const { turn } = agent;
  const child = `child-${name}`;
  const script = [
    () => agent.say(`Start of ${name}. `),
    () =>
      agent.update('plan', { entries: steps('in_progress', 'pending').map((step) => ({ ...step, content: name })) }),
    () => agent.update('tool_call', { toolCallId: name, title: name, status: 'in_progress', content: output('a') }),
    () => agent.update('subagent_update', { sessionId: child, title: child }),
    () => agent.update('plan', { entries: steps('completed') }, child),
    () => agent.say('Child text', child),
    () => agent.update('tool_call_update', { toolCallId: name, content: output('ab') }),
    () => agent.update('plan_update', { plan: { type: 'markdown', planId: `plan-${name}`, content: `# ${name}` } }),
    () => agent.update('compaction_update', { compactionId: name, status: 'completed' }),
    () => name.includes('ask') && agent.ask(name, { sessionId: name.includes('child') ? child : 'native' }),
    () => agent.update('subagent_update', { sessionId: child, state: { state: 'idle', stopReason: 'end_turn' } }),
    () => agent.update('tool_call_update', { toolCallId: name, status: 'completed' }),
    () => agent.say(`End of ${name}.`),
    () => turn.end(),
  ];
  for (const step of script) {
    if (agent.turn !== turn) return;
    await step();
    await nextTick();
  }
}

const capabilities = fc.subarray(Object.entries(EVERYTHING)).map(Object.fromEntries);
const move = fc.record({
  kind: fc.constantFrom(
    'prompt',
    'prompt',
    'prompt-ask',
    'prompt-child-ask',
    'answer',
    'answer',
    'cancel',
    'stop',
    'resume',
    'retry',
    'guest-prompt',
    'revoke',
    'drop',
    'drop',
    'join',
    'join-native',
    'restart',
  ),
  who: fc.nat(),
  capabilities,
  signal: fc.constantFrom('SIGKILL', 'SIGTERM'),
});

/** An editor is sent no echo, so what it typed is left out of the comparison. */
const withoutPrompts = (screen, own) =>
  Object.fromEntries(
    Object.entries(screen).map(([id, { items, plan }]) => [
      id,
      { plan, items: items.filter(({ text }) => !own.has(text)) },
    ]),
  );

async function embedded(script) {
  const { hub, puppets } = await puppetHub(script);
  return { hub: await hub.start(), puppets };
}

async function playOut(moves, start) {
  const { hub, worker, puppets } = await start({ 'session/prompt': playTurn });
  hub.env.ACPHUB_TOKEN = hub.token;
  const creator = await hub.connect();
  const id = await creator.create();
  const members = [];
  const [pending, guests] = [[], []];
  const owner = await (await hub.client()).open(id);

  async function join(native, capabilities) {
    const proxy = await proxyTo(hub);
    const member = { proxy, capabilities, own: new Set() };
    if (native)
      member.session = await (await hub.client({ address: () => ({ url: proxy.url, token: hub.token }) })).open(id, {
        bytes: 300,
      });
    else {
      member.editor = await spawnEditor(hub, { args: ['--url', proxy.url], capabilities });
      await member.editor.load(id);
    }
    members.push(member);
  }
  await Promise.all([join(true), join(false, {}), join(false, EVERYTHING)]);

  for (const [index, { kind, who, capabilities, signal }] of moves.entries()) {
    const { proxy, editor, session, own } = members[who % members.length];
    const name = `${kind}-${index}`;
    if (kind.startsWith('prompt')) {
      own.add(name);
      pending.push((editor ? editor.prompt(id, name) : session.prompt(name)).catch(() => {}));
    } else if (kind === 'answer' && editor) editor.asks.all.at(-1)?.choose('yes');
    else if (kind === 'answer')
      session
        .answer(session.view.get().state.asks[0]?.id ?? 'none', { action: 'select', optionId: 'no' })
        .catch(() => {});
    else if (kind === 'cancel') (editor ? editor.cancel(id) : session.cancel()).catch(() => {});
    else if (kind === 'stop') await owner.stop().catch(() => {});
    else if (kind === 'resume') await owner.resume().catch(() => {});
    else if (kind === 'retry') await owner.retry().catch(() => {});
    else if (kind === 'guest-prompt') {
      const { token, invitation } = await hub.invite('contributor', id);
      guests.push(invitation.id);
      await (await (await hub.client({ token })).open(id)).send(name).catch(() => {});
    } else if (kind === 'revoke')
      await (await hub.client()).request('_acphub/invitations/revoke', { id: guests.pop() ?? 'none' }).catch(() => {});
    else if (kind === 'drop') proxy.cut();
    else if (kind === 'restart' && worker && who % 2) await worker.kill(signal).then(worker.start);
    else if (kind === 'restart') await hub.restart(signal);
    else await join(kind === 'join-native', capabilities);
    await (await hub.client()).request('_acphub/ping', {});
  }

  // One more client approves whatever is left, until the session has come to rest.
  const closer = await (await hub.client()).open(id);
  const approve = ({ state }) =>
    state.asks.map((ask) => closer.answer(ask.id, { action: 'select', optionId: 'yes' }).catch(() => {}));
  closer.view.subscribe(approve);
  approve(closer.view.get());
  await Promise.all(pending);
  await Promise.all(members.map(({ editor }) => editor?.sync(id).catch(() => {})));
  await closer.prompt('last');

  const fresh = await (await hub.client()).open(id, { bytes: 4_000_000 });
  for (const { editor, session, capabilities, own } of members) {
    if (session) {
      await session.view.until(({ state }) => state.lastTurn?.id === fresh.view.get().state.lastTurn.id);
      while (session.view.get().hasEarlier) await session.loadEarlier();
      expect(session.view.get()).toEqual(fresh.view.get());
    } else {
      await editor.sees('End of last.');
      expect(withoutPrompts(editor.screen, new Set())).toEqual(
        withoutPrompts((await hub.connect({ load: id, capabilities })).screen, own),
      );
    }
  }
  // Each retry says the same words.
  const ran = puppets.all
    .flatMap(({ prompts }) => prompts.all.map(({ text }) => text))
    .filter((text) => !text.includes(' '));
  expect(ran).toEqual([...new Set(ran)]);

  const journal = [];
  for await (const { events } of readEvents(await hub.client(), id, fresh.seq, false)) journal.push(...events);
  for (const {
    id: promptId,
    content: [{ text }],
  } of journal.flatMap(({ prompt }) => prompt ?? [])) {
    const last = journal.findLast((event) => event.promptId === promptId || event.promptIds?.includes(promptId));
    const held = fresh.view.get().state.queue.find((prompt) => prompt.id === promptId)?.held;
    if (held || last.type === 'prompt_withdrawn') expect(ran, text).not.toContain(text);
    // A turn that is cut short may end before its agent has read the prompt.
    else if (last.outcome.stopReason === 'end_turn' && !text.includes(' ')) expect(ran).toContain(text);
    else expect(last.type, text).toBe('turn_ended');
  }
}

const SEED = Number(process.env.SEED ?? 2027);
const scenarios = fc.sample(fc.array(move, { minLength: 15, maxLength: 30 }), {
  seed: SEED,
  numRuns: Number(process.env.RUNS ?? 6),
});

describe(`through prompts, asks, stops, retries, revocations, joins, drops and restarts, every client ends with a fresh replay's view (seed ${SEED})`, () => {
  const runs = scenarios.map((moves, index) => [index, moves]);
  test.each(runs)('embedded, run %i', (_, moves) => playOut(moves, embedded));
  test.skipIf(!natsServer).each(runs)('cluster, run %i', (_, moves) => playOut(moves, puppetCluster));
});
