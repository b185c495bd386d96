import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { projectOf, stateAt } from '@acphub/protocol';
import { expect, onTestFinished, test, vi } from 'vitest';
import { author } from '../kit/fake-agents.ts';
import { scratchFolder } from '../kit/scratch.ts';
import { inEveryMode } from './modes.ts';

const prompt = (promptId, text = promptId) => ({
  type: 'prompt',
  promptId,
  content: [{ type: 'text', text }],
  by: author(),
});

inEveryMode((open) => {
  async function withSession() {
    const mode = await open();
    const { host, launches, directory = mode.directory, journal = mode.journal } = await mode.startHost();
    const place = { cwd: mode.folder, additionalDirectories: [], mcpServers: [] };
    const id = await host.create(place);
    return { journal, directory, host, launches, place, id, agent: await launches.next() };
  }

  test('commands take effect in the order of the calls, and are in the journal when acknowledged', async () => {
    const { journal, host, id } = await withSession();
    const acknowledgements = await Promise.all(['a', 'b', 'c', 'd'].map((name) => host.command(id, prompt(name))));
    expect(acknowledgements.map(({ receipt }) => receipt.disposition)).toEqual([
      'started',
      'queued',
      'queued',
      'queued',
    ]);
    expect((await stateAt(journal, id, acknowledgements.at(-1).seq)).state.queue.map((queued) => queued.id)).toEqual([
      'b',
      'c',
      'd',
    ]);
  });

  test('a prompt that is sent again runs once, and tells how it ended', async () => {
    const { host, id, agent } = await withSession();
    await Promise.all([host.command(id, prompt('a')), host.command(id, prompt('a'))]);
    await agent.commands.next();
    agent.endTurn('refusal');
    expect((await host.command(id, prompt('a'))).receipt).toEqual({
      disposition: 'ended',
      outcome: { stopReason: 'refusal' },
    });
    expect(agent.commands.all).toHaveLength(1);
  });

  test('a prompt of several megabytes reaches the agent whole', async () => {
    const { host, id, agent } = await withSession();
    const text = 'é😀'.repeat(600_000);
    await host.command(id, prompt('a', text));
    expect((await agent.commands.next()).content[0].text === text).toBe(true);
  });

  test('refusals keep their codes and words', async () => {
    const { host, id, place } = await withSession();
    await expect(host.command('missing', prompt('a'))).rejects.toMatchObject({ code: -32002 });
    await expect(host.command(id, { type: 'withdraw_prompt', promptId: 'a', by: author() })).rejects.toMatchObject({
      code: -32041,
    });
    await expect(host.create({ ...place, cwd: `${place.cwd}/missing` })).rejects.toThrow('is not a folder');
  });

  test('a folder is one project with a final slash, with ~ and through a link from anywhere', async () => {
    const { directory, host, place } = await withSession();
    const [shop, link] = [join(place.cwd, 'shop'), join(scratchFolder(), 'link')];
    mkdirSync(shop);
    symlinkSync(shop, link);
    vi.stubEnv('HOME', dirname(shop));
    onTestFinished(() => void vi.unstubAllEnvs());
    const typed = [`${shop}/`, '~/shop', link];
    const ids = [];
    for (const cwd of typed) ids.push(await host.create({ ...place, cwd, name: cwd }));

    const summaries = await Promise.all(ids.map((id) => directory.get(id)));
    expect(summaries.map(({ cwd }) => cwd)).toEqual([shop, shop, link]);
    expect(summaries.map(projectOf)).toEqual([shop, shop, shop]);
    for (const cwd of typed) {
      const found = await directory.list({ cwd, aliases: await host.realPaths(cwd), limit: 9 });
      expect(found.map(({ id }) => id).sort(), cwd).toEqual(ids.toSorted());
    }
  });

  test('a fork has the history; removing a session ends its agent and its storage', async () => {
    const { journal, directory, host, launches, id, agent } = await withSession();
    await host.command(id, prompt('a'));
    await agent.commands.next();
    agent.emit({ type: 'memory_changed', memory: { conversationId: 'native' } });
    agent.endTurn();
    await host.command(id, { type: 'rename', title: 'Parent', by: author() });
    const forkId = await host.fork(id, author());
    expect((await launches.next()).setup.memory).toEqual({ conversationId: 'native', fork: 1 });

    await host.remove(id);
    expect([agent.running, await directory.get(id), (await stateAt(journal, id)).seq]).toEqual([false, undefined, 0]);
    expect((await stateAt(journal, forkId)).state).toMatchObject({ title: 'Parent (fork)', lastTurn: { id: 'a' } });
  });
});
