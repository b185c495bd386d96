import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { stateAt } from '@acphub/protocol';
import { LocalHost } from '@acphub/session';
import { openStore } from '@acphub/store';
import { expect, onTestFinished } from 'vitest';
import { author, fakeAgents, fakeSettings } from './fake-agents.ts';
import { keeperInProcess } from './keeper.ts';
import { makeRepository, writeGitConfig } from './repository.ts';
import { scratchFolder, silentLog } from './scratch.ts';

/** A host in this process, with the real git and fake agents, whose turns the test plays. */
export async function workingHost(files) {
  const root = scratchFolder();
  const [home, user, project] = ['home', 'user', 'project'].map((name) => join(root, name));
  for (const folder of [home, user]) mkdirSync(folder);
  writeGitConfig(user);
  const git = makeRepository(project, user, files);
  const { journal, directory, close } = openStore(join(home, 'db'));
  const launches = fakeAgents({ onLaunch: (agent) => agent.ready() });
  const settings = fakeSettings();
  const host = new LocalHost({
    journal,
    directory,
    log: silentLog,
    keeper: await keeperInProcess().nextHub(),
    privatePaths: [],
    homes: [user, home],
    folders: Object.fromEntries(
      ['worktrees', 'snapshots', 'shipping', 'wireLogs', 'marks'].map((name) => [name, join(home, name)]),
    ),
    settings: () => settings,
    environment: async () => ({ env: { PATH: '/usr/local/bin:/usr/bin:/bin', HOME: user }, warnings: [] }),
    connect: launches.connect,
  });
  onTestFinished(() => host.close().then(close));

  async function open(id) {
    const { cwd, worktree } = await directory.get(id);
    let prompts = 0;
    const session = {
      id,
      cwd,
      worktree,
      work: (name, params = {}) => host.work(id, name, params, { by: author() }),
      command: (command) => host.command(id, { ...command, by: author() }),
      state: async () => (await stateAt(journal, id)).state,
      events: async (type) => (await journal.read(id, 0, 2 ** 30)).events.filter((event) => event.type === type),
      send: (text = 'Go') =>
        session.command({ type: 'prompt', promptId: `${id}-${++prompts}-${text}`, content: [{ type: 'text', text }] }),
      /** Resolves to the agent, once it has a prompt. */
      async prompted() {
        const running = () =>
          launches.all.findLast((each) => each.running && each.setup.cwd === session.cwd && !each.other?.(id));
        await expect.poll(running, { interval: 5 }).toBeDefined();
        const agent = running();
        agent.other = (asker) => asker !== id;
        let command;
        while (command?.type !== 'prompt') command = await agent.commands.next();
        agent.heard = command.content.map(({ text }) => text);
        return agent;
      },
      /** One whole turn, in which `act` does the agent's work. Resolves to what the agent was told. */
      async turn(act = () => {}, text = undefined) {
        await session.send(text);
        const agent = await session.prompted();
        await act(agent);
        agent.endTurn();
        await session.work('turns');
        return agent.heard;
      },
      changed: async (scope) =>
        (await session.work('changes', scope)).files.map(({ status, path }) => `${status} ${path}`),
      async patch(scope) {
        const { changes: range } = await session.work('changes', scope);
        const pieces = [];
        for (let offset = 0; offset !== undefined; ) {
          const piece = await session.work('patch', { range, offset });
          pieces.push(Buffer.from(piece.data, 'base64'));
          offset = piece.next;
        }
        return Buffer.concat(pieces);
      },
      /** Confirms whatever the preview shows. */
      async undo(params) {
        const plan = await session.work('undo', { ...params, preview: true });
        return plan.conflicts.length > 0 ? plan : session.work('undo', { ...params, confirm: plan.token });
      },
    };
    return session;
  }

  const create = async (options) =>
    open(await host.create({ cwd: project, additionalDirectories: [], mcpServers: [], ...options }));
  return { root, home, user, project, git, host, directory, settings, launches, create, open };
}

export const planOf = (...statuses) => ({
  type: 'plan.replaced',
  entries: statuses.map((status, index) => ({ content: `Step ${index + 1}`, priority: 'medium', status })),
});
