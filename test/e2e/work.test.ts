// Reviewing, undoing and landing through the command, with the hub's own processes.
import { existsSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { acphub } from '../kit/binaries.mjs';
import { natsServer, puppetCluster } from '../kit/cluster.ts';
import { puppetHub, TestHub } from '../kit/hub.ts';
import { steps } from '../kit/puppets.ts';
import { addClaude, addCodex, bash, lastRequest, shell } from '../kit/real-agents.ts';
import { filesIn, projectRepository, read, writeFiles } from '../kit/repository.ts';
import { openTerminal, tmuxPath } from '../kit/terminal.ts';

/** A session in a worktree whose turns the test plays. `machine` is where it runs. */
async function inWorktree({ hub, puppets, worker: machine = hub }) {
  const git = projectRepository(machine);
  const { id, cwd } = await hub.json(['new', '--worktree', '--name', 'fix']);
  const agent = await puppets.next();
  async function turn(files) {
    await hub.json(['send', 'fix', 'Go']);
    const prompt = await agent.prompts.next();
    writeFiles(cwd, files);
    prompt.end();
    await hub.json(['wait', 'fix']);
  }
  return { hub, git, id, cwd, agent, turn };
}

const embedded = async (options) => {
  const started = await puppetHub(options);
  await started.hub.start();
  return started;
};

describe.each([
  ['on the hub', embedded, false],
  ['on a worker', puppetCluster, !natsServer],
])('%s', (_, start, unavailable) => {
  test.skipIf(unavailable)('diff, undo, redo, land, archive and unarchive', async () => {
    const { hub, git, id, cwd, turn } = await inWorktree(await start());
    // The image is more than NATS carries in one message.
    const image = Buffer.from(Array.from({ length: 2_000_000 }, (_, n) => (n * n) % 251));
    await turn({ 'a.txt': 'one\n2\nthree\n', 'big.png': image });
    await turn({ 'b.txt': 'b\n' });
    expect((await hub.cli(['path', 'fix'])).stdout).toBe(cwd);
    expect((await hub.cli(['diff', 'fix', '--stat'])).stdout).toBe(
      'M a.txt  +1 -1\nA b.txt  +1 -0\nA big.png  binary\n3 files changed, +2 −1',
    );
    expect((await hub.cli(['diff', 'fix', '--list'])).stdout).toMatch(/^2 +Go +1 file changed/m);
    const { changes: range } = await hub.json(['diff', 'fix', '--turn', '1']);
    const shown = await (await hub.client()).request('_acphub/changes/file', { sessionId: id, range, path: 'big.png' });
    expect(shown.after === image.toString('base64')).toBe(true);

    const { stdout: input } = await hub.cli(['diff', 'fix'], { encoding: 'buffer', stripFinalNewline: false });
    git.attempt(['apply'], { input });
    expect(filesIn(hub.cwd)).toEqual(filesIn(cwd));
    git('stash', '--include-untracked');

    expect((await hub.cli(['undo', 'fix', '--dry-run'])).stderr).toBe(
      'D b.txt  +0 -1\nTurn 2 can be undone, in 1 file. This was a dry run.',
    );
    expect(await hub.json(['undo', 'fix'])).toMatchObject({ turn: 2, done: true });
    expect(await hub.json(['undo', 'fix'])).toMatchObject({ turn: 1 });
    expect(await hub.json(['redo', 'fix'])).toMatchObject({ turn: 1 });

    git.hook('pre-commit', 'echo "lint says no"; exit 1');
    expect(await hub.cli(['land', 'fix'])).toMatchObject({
      exitCode: 6,
      stderr: expect.stringMatching(/lint says no.*a\.txt.*--hand-over/s),
    });
    git.hook('pre-commit', 'true');
    expect(await hub.json(['land', 'fix', '--squash', '-m', 'Two', '--archive'])).toMatchObject({
      into: 'main',
      archived: {},
    });
    expect([git('log', '--format=%s'), read(hub.cwd, 'a.txt'), existsSync(cwd)]).toEqual([
      'Two\nStart',
      'one\n2\nthree\n',
      false,
    ]);
    expect([
      await hub.json(['ls']),
      await hub.json(['ls', '--archived']),
      await hub.json(['search', 'Go']),
    ]).toMatchObject([[], [{ id }], [{ sessionId: id }, {}]]);
    expect((await hub.cli(['ls', '--archived'])).stdout).toContain('Landed on main');
    expect((await hub.cli(['send', 'fix', 'More'])).stderr).toContain('acphub unarchive');

    await hub.json(['unarchive', 'fix']);
    expect([read(cwd, 'a.txt'), (await hub.json(['ls'])).length]).toEqual(['one\n2\nthree\n', 1]);
    expect(await hub.json(['rm', 'fix'])).toEqual([{ id }]);
  });
});

test.skipIf(!natsServer)('a worker shows only the folders that it allows', async () => {
  const { hub, worker } = await puppetCluster();
  writeFiles(worker.cwd, { 'shop/a': '' });
  const client = await hub.client();
  expect(await client.request('_acphub/folders', {})).toEqual({
    path: worker.cwd,
    folders: [{ name: 'shop', path: join(worker.cwd, 'shop'), repository: false }],
    more: 0,
  });
  await expect(client.request('_acphub/folders', { path: `${worker.cwd}/..` })).rejects.toThrow('does not allow');
});

test("a turn and its steps keep their changes through the hub's crash", async () => {
  const { hub, cwd, agent } = await inWorktree(await embedded());
  await hub.json(['send', 'fix', 'Go']);
  const prompt = await agent.prompts.next();
  agent.update('plan', { entries: steps('in_progress', 'pending') });
  await expect.poll(async () => (await hub.json(['plan', 'fix'])).steps[0]?.changes).toBeDefined();
  writeFiles(cwd, { 'before.txt': 'b\n' });
  await hub.crash();
  writeFiles(cwd, { 'after.txt': 'a\n' });
  agent.update('plan', { entries: steps('completed', 'in_progress') });
  prompt.end();
  await hub.json(['wait', 'fix']);
  for (const scope of ['--turn', '--step']) expect((await hub.json(['diff', 'fix', scope, '1'])).changes.files).toBe(2);
  expect((await hub.cli(['plan', 'fix'])).stdout).toMatch(
    /^\[x\] Step 1 {2}\(step 1: \d+s, 2 files changed, \+2 −0\)$/m,
  );
});

test('a hub that is killed during a post-checkout hook leaves no worktree, branch or process', async () => {
  const { hub } = await embedded();
  const git = projectRepository(hub);
  git.hook('post-checkout', `echo $$ > ${hub.root}/pid; sleep 600`);
  const making = hub.cli(['new', '--worktree']);
  await expect.poll(() => read(hub.root, 'pid')).toMatch(/\d\n/);
  await hub.crash();
  expect((await making).exitCode).toBe(4);
  await expect.poll(() => readdirSync(join(hub.home, 'worktrees'))).toEqual([]);
  expect([git('branch'), git('worktree', 'list').split('\n').length, await hub.json(['ls'])]).toEqual([
    '* main',
    1,
    [],
  ]);
  await expect.poll(() => existsSync(`/proc/${read(hub.root, 'pid').trim()}/cwd`)).toBe(false);
});

test("the setup command comes from the user's settings, and begins again after a restart", async () => {
  const { hub, puppets } = await embedded();
  projectRepository(hub);
  const setup = `echo begun >> ${hub.root}/runs; until [ -e ${hub.root}/go ]; do sleep 0.05; done; echo installed`;
  hub.configure({
    defaultAgent: 'puppet',
    agents: { puppet: puppets.profile },
    projects: { '~/../project/': { setup } },
  });
  const { id } = await hub.json(['new', '--worktree']);
  const agent = await puppets.next();
  await hub.json(['send', id, 'Go']);
  await expect.poll(() => read(hub.root, 'runs')).toBe('begun\n');
  await hub.json(['restart']);
  await expect.poll(() => read(hub.root, 'runs')).toBe('begun\nbegun\n');
  expect(agent.prompts.all).toEqual([]);
  writeFiles(hub.root, { go: '' });
  (await agent.prompts.next()).end();
  await hub.json(['wait', id]);
  expect((await hub.cli(['export', id])).stdout).toContain('\ninstalled\n');

  hub.configure({ projects: { shop: { setup } } });
  expect((await hub.cli(['new'])).stderr).toContain('"projects.shop" is not a full path');
});

test.skipIf(!tmuxPath)(
  'on a terminal a diff has colour, a pager and no control character, and land offers what comes next',
  async () => {
    const { hub, git, turn, agent } = await inWorktree(await embedded());
    await turn({ 'a.txt': 'one\n\u001b[2Jtwo\n' });
    git.commit({ 'a.txt': 'theirs\n' });
    const command = `${process.execPath} ${acphub}`;
    const terminal = await openTerminal(
      hub,
      `PAGER='tee ${hub.root}/paged' ${command} diff fix; ${command} land fix`,
      100,
      30,
    );
    await terminal.shows(/\+\\u001b\[2Jtwo.*conflicts with main in a\.txt\. Hand that to the agent\?/s);
    expect(read(hub.root, 'paged')).toContain('\u001b[31m-three');
    await terminal.press('y', 'Enter');
    expect((await agent.prompts.next()).text).toContain('a.txt');
    await terminal.shows(/exited 6/);
  },
);

describe.each([
  ['claude', addClaude, bash, ['--on-ask', 'allow']],
  ['codex', addCodex, shell, ['--mode', 'auto']],
])('%s', (agent, addModel, run, options) => {
  async function withTurns(...words) {
    const hub = new TestHub();
    const model = await addModel(hub);
    projectRepository(hub);
    await hub.start();
    for (const [index, word] of words.entries()) {
      model.plays(run(`echo ${word} > word.txt`));
      const start = ['run', '--agent', agent, '--name', 'main', ...options];
      await hub.json([...(index === 0 ? start : ['send', 'main', '--wait', '--on-ask', 'allow']), `Say ${word}`]);
    }
    return { hub, model };
  }

  test("a fork at a turn has that turn's conversation and files, in a worktree of its own", async () => {
    const { hub, model } = await withTurns('walrus', 'narwhal');
    const fork = await hub.json(['fork', 'main', '--at', '1', '--name', 'again']);
    expect([read(fork.cwd, 'word.txt'), fork.worktree.base]).toEqual(['walrus\n', 'main']);
    model.plays(run('echo otter > word.txt'));
    await hub.json(['send', 'again', '--wait', '--on-ask', 'allow', 'Say otter']);
    expect(lastRequest(model)).toContain('Say walrus');
    expect(lastRequest(model)).not.toContain('narwhal');
    expect([read(fork.cwd, 'word.txt'), read(hub.cwd, 'word.txt')]).toEqual(['otter\n', 'narwhal\n']);
    expect((await hub.json(['diff', 'again', '--list'])).map(({ title, changes }) => [title, changes.files])).toEqual([
      ['Say walrus', 1],
      ['Say otter', 1],
    ]);
  });

  test('a session whose folder was renamed goes on there, and is told of an undo', async () => {
    const { hub, model } = await withTurns('walrus');
    await hub.json(['sleep', 'main']);
    const [before, moved] = [hub.cwd, join(hub.root, 'renamed')];
    renameSync(before, moved);
    hub.cwd = moved;
    expect((await hub.cli(['send', 'main', '--wait', 'Go on'])).stderr).toContain('acphub path SESSION --set');
    await hub.json(['path', 'main', '--set', '.']);
    expect(await hub.cli(['undo', 'main'])).toMatchObject({
      exitCode: 6,
      stderr: expect.stringContaining('Add --yes'),
    });
    await hub.json(['undo', 'main', '--yes']);
    model.plays(run('pwd > where.txt'));
    expect((await hub.cli(['send', 'main', '--wait', '--on-ask', 'allow', 'Go on'])).stderr).toMatch(
      /\n1 file changed, \+1 −0$/,
    );
    expect(lastRequest(model)).toMatch(/Say walrus.*has undone.*word\.txt/);
    expect([read(moved, 'where.txt'), existsSync(join(moved, 'word.txt'))]).toEqual([`${moved}\n`, false]);
  });
});
