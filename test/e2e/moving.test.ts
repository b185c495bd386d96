import { existsSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { journalInfo, natsServer, startGateway, startNats, startWorker } from '../kit/cluster.ts';
import { TestHub } from '../kit/hub.ts';
import { becomes, joinWorker, twoMachines } from '../kit/machines.ts';
import { proxyTo } from '../kit/proxy.ts';
import { bash, lastRequest, mcpServer, tool } from '../kit/real-agents.ts';
import { filesIn, makeRepository, projectRepository, read, writeFiles } from '../kit/repository.ts';
import { gate } from '../kit/waiting.ts';

const say = (hub, id, text) => hub.json(['send', id, '--wait', '--on-ask', 'allow', text]);
const entriesOf = ({ home }, folder) => (existsSync(join(home, folder)) ? readdirSync(join(home, folder)) : []);
const worktreesOf = (machine) => entriesOf(machine, 'worktrees');
const mirrorsOf = (box) => entriesOf(box, 'workers/box/shipping/repositories');
/** The folders in which a worker has anything of its sessions'. */
const holdingsOf = (machine, name = 'box') =>
  ['worktrees', 'logs/wire', `workers/${name}/snapshots`, `workers/${name}/shipping/repositories`].flatMap((folder) =>
    entriesOf(machine, folder).length > 0 ? basename(folder) : [],
  );

/** A move deletes the worktree that it leaves in the background. */
const emptied = (machine) => expect.poll(() => worktreesOf(machine)).toEqual([]);

async function linked(agent, files) {
  const machines = await twoMachines(agent, files);
  await joinWorker(await machines.hub.start(), machines.box);
  return machines;
}

/** A hub with a project, and a worker. Only the demo agent is needed. */
async function withProject(files) {
  const [hub, box] = [new TestHub(), new TestHub()];
  const git = projectRepository(hub, files);
  const proxy = await proxyTo(await hub.start());
  await joinWorker(hub, box, 'box', { through: proxy.url });
  const create = (...args) => hub.json(['new', '--agent', 'demo', '--worker', 'box', ...args]);
  return { hub, box, git, proxy, create };
}

describe('the project follows', () => {
  test('with its commit, its uncommitted files and only the included ones of those that it ignores', async () => {
    const { hub, box, git, create } = await withProject({
      'a.txt': 'one\n',
      'gone.txt': 'x',
      '.gitignore': '.env\nsecret.key\n',
      '.worktreeinclude': '.env\n',
    });
    writeFiles(hub.cwd, {
      'a.txt': 'two\r\n',
      'new dir/é.bin': Buffer.from([0, 255]),
      '.env': 'A=1',
      'secret.key': 'k',
    });
    writeFiles(hub.cwd, { '.git/info/exclude': 'mine.txt\n', 'mine.txt': 'private' });
    rmSync(join(hub.cwd, 'gone.txt'));
    symlinkSync('a.txt', join(hub.cwd, 'link'));
    const before = [filesIn(hub.cwd), git('status', '--porcelain'), git('for-each-ref')];

    const { stdout, stderr } = await hub.cli(['new', '--agent', 'demo', '--worker', 'box', '--name', 'fix']);
    expect(stderr).toMatch(/Sending the files to box: [\d.]+ of [\d.]+ MB.*on box, on the branch acphub\/fix/s);
    const { cwd, worktree } = await hub.json(['status', stdout]);
    const { 'secret.key': _, 'mine.txt': __, ...sent } = before[0];
    expect([cwd.startsWith(box.home), filesIn(cwd)]).toEqual([true, sent]);
    expect(worktree).toMatchObject({ project: hub.cwd, base: 'main' });
    expect(git('-C', cwd, 'rev-parse', 'HEAD')).toBe(git('rev-parse', 'HEAD'));
    expect([filesIn(hub.cwd), git('status', '--porcelain'), git('for-each-ref')]).toEqual(before);
    expect((await hub.cli(['diff', 'fix'])).stdout).toBe('');

    expect(Object.keys(filesIn((await create('--worktree')).cwd))).toEqual([
      '.env',
      '.gitignore',
      '.worktreeinclude',
      'a.txt',
      'gone.txt',
    ]);
    expect((await hub.json(['new', '--agent', 'demo'])).worker).toBeUndefined();
  });

  test('only what the worker lacks is sent the second time', async () => {
    const { hub, git } = await withProject({
      'big.bin': Buffer.from(
        Array.from({ length: 48 }, () => crypto.getRandomValues(new Uint8Array(65_536))).flatMap((bytes) => [...bytes]),
      ),
    });
    const client = await hub.client();
    const totals = [];
    client.progress.subscribe(() => totals.push(client.progress.get().bytes?.total ?? 0));
    const bytesSent = async () => {
      await client.create({ cwd: hub.cwd, agent: 'demo', worker: 'box' });
      return Math.max(...totals.splice(0));
    };
    expect(await bytesSent()).toBeGreaterThan(3_000_000);
    git.commit({ 'a.txt': 'later' });
    expect(await bytesSent()).toBeLessThan(5000);
  });

  test('a subfolder, a submodule and a shallow clone need nothing from any remote', async () => {
    const { hub, git, create } = await withProject({ 'app/a.txt': 'one\n' });
    const library = join(hub.root, 'library');
    makeRepository(library, hub.userHome, { 'lib.txt': 'library\n' });
    git('-c', 'protocol.file.allow=always', 'submodule', 'add', library, 'vendor/lib');
    git.commit({});
    git('clone', '--quiet', '--depth=1', `file://${hub.cwd}`, join(hub.root, 'shallow'));
    rmSync(library, { recursive: true });

    const { id, cwd, worktree } = await create('--cwd', 'app');
    expect([cwd, filesIn(worktree.root)]).toEqual([join(worktree.root, 'app'), filesIn(hub.cwd)]);
    writeFiles(cwd, { 'a.txt': 'two\n' });
    await hub.json(['land', id]);
    expect(read(hub.cwd, 'app/a.txt')).toBe('two\n');
    expect(git('-C', (await create('--cwd', '../shallow')).cwd, 'rev-list', '--count', 'HEAD')).toBe('1');
  });

  test('it lands at home, with the hooks and the name there, past the changes that were sent and no others', async () => {
    const { hub, git, create } = await withProject({ 'a.txt': 'one\n', 'b.txt': 'one\n', 'gone.txt': 'x' });
    writeFiles(hub.cwd, { 'a.txt': 'sent\n', 'b.txt': 'sent\n', 'new.txt': 'sent\n' });
    rmSync(join(hub.cwd, 'gone.txt'));
    const { cwd } = await create('--name', 'fix');
    writeFiles(cwd, { 'a.txt': 'sent\nand more\n' });

    writeFiles(hub.cwd, { 'a.txt': 'changed since\n' });
    expect(await hub.cli(['land', 'fix'])).toMatchObject({
      exitCode: 6,
      stderr: expect.stringMatching(/in the way: a.txt\./),
    });
    writeFiles(hub.cwd, { 'a.txt': 'sent\n', 'unrelated.txt': 'mine' });
    git.hook('pre-commit', 'echo no thanks; exit 1');
    expect((await hub.cli(['land', 'fix'])).stderr).toContain('no thanks');
    expect([git('branch', '--format=%(refname:short)'), read(hub.cwd, 'a.txt')]).toEqual(['main', 'sent\n']);

    git.hook('pre-commit', 'echo formatted >> new.txt; git add new.txt');
    const { commit, notes } = await hub.json(['land', 'fix']);
    expect(notes).toEqual([expect.stringMatching(/had not committed.*b.txt.*new.txt/)]);
    expect(git('log', '-1', '--format=%H %an %s')).toBe(`${commit} Test User fix`);
    expect([git('status', '--porcelain'), git('rev-parse', 'acphub/fix'), worktreesOf(hub)]).toEqual([
      '?? unrelated.txt',
      commit,
      [],
    ]);
    const landed = { 'a.txt': 'sent\nand more\n', 'b.txt': 'sent\n', 'new.txt': 'sent\nformatted\n' };
    expect([filesIn(cwd), filesIn(hub.cwd)]).toEqual([landed, { ...landed, 'unrelated.txt': 'mine' }]);
    expect([git('-C', cwd, 'status', '--porcelain'), (await hub.json(['status', 'fix'])).landedOn]).toEqual([
      '',
      'main',
    ]);
    expect(await hub.json(['rm', 'fix'])).toEqual([{ id: expect.any(String) }]);
    expect([existsSync(cwd), git('branch', '--format=%(refname:short)')]).toEqual([false, 'main']);
  });

  test('a sent file does not land once it is dropped or changed at home, or if it is outside the folder', async () => {
    const { hub, git, create } = await withProject({ 'app/a.txt': 'one\n', 'app/b.txt': 'one\n', 'top.txt': 'one\n' });
    writeFiles(hub.cwd, { 'app/token.txt': 'secret', 'app/b.txt': 'sent\n', 'top.txt': 'sent\n' });
    const [mine, committing] = [await create('--cwd', 'app'), await create()];
    rmSync(join(hub.cwd, 'app/token.txt'));
    writeFiles(hub.cwd, { 'app/b.txt': 'later\n' });
    writeFiles(mine.cwd, { 'a.txt': 'two\n' });
    const before = filesIn(mine.worktree.root);
    await hub.json(['land', mine.id]);
    expect([git('show', '--format=', '--name-only'), read(hub.cwd, 'app/b.txt')]).toEqual(['app/a.txt', 'later\n']);
    expect(filesIn(mine.worktree.root)).toEqual(before);

    git('-C', committing.cwd, 'add', 'app/token.txt');
    git('-C', committing.cwd, 'commit', '--quiet', '--message', 'Work');
    expect((await hub.cli(['land', committing.id])).stderr).toContain('No diff has shown app/token.txt');
  });

  test('`cancel` ends the hooks of its landing', async () => {
    const { hub, git, create } = await withProject({ 'a.txt': 'one\n' });
    const { id, cwd } = await create();
    writeFiles(cwd, { 'a.txt': 'two\n' });
    git.hook('pre-commit', `touch '${hub.root}/begun'; sleep 600`);
    const landing = hub.cli(['land', id]);
    await expect.poll(() => existsSync(join(hub.root, 'begun')), { timeout: 30_000 }).toBe(true);
    await hub.json(['cancel', id]);
    expect([(await landing).stderr, read(hub.cwd, 'a.txt')]).toEqual([expect.stringContaining('stopped'), 'one\n']);
  });

  test('a landing is recorded once, when the worker that fell silent during it is back', async () => {
    const { hub, git, proxy, create } = await withProject({ 'a.txt': 'one\n' });
    const { id, cwd } = await create();
    writeFiles(cwd, { 'a.txt': 'two\n' });
    git.hook('pre-commit', `cd '${hub.root}'; touch begun; while [ -e begun ]; do sleep 0.05; done`);
    const landing = hub.json(['land', id, '--squash']);
    await expect.poll(() => existsSync(join(hub.root, 'begun')), { timeout: 30_000 }).toBe(true);
    Object.assign(proxy, { refusing: true }).cut();
    rmSync(join(hub.root, 'begun'));
    const { commit, notes } = await landing;
    expect([commit, notes]).toEqual([git('rev-parse', 'main'), [expect.stringContaining('as soon as box can')]]);

    await hub.crash();
    proxy.refusing = false;
    await hub.shows(id, ({ landedOn, worktree }) => landedOn === 'main' && worktree.squashed.commit === commit);
    expect(git('-C', cwd, 'status', '--porcelain')).toBe('');
    expect((await hub.cli(['land', id])).stderr).toContain('nothing to land');
    expect((await hub.cli(['log', id])).stdout.match(/landed acphub/g)).toHaveLength(1);
  });

  test('a landing is recorded even if someone commits in the worktree during it', async () => {
    const { hub, git, create } = await withProject({ 'a.txt': 'one\n' });
    const { id, cwd } = await create();
    writeFiles(cwd, { 'a.txt': 'two\n' });
    git.hook('pre-commit', `unset GIT_DIR GIT_INDEX_FILE; git -C '${cwd}' commit --quiet --allow-empty -m Meanwhile`);
    const { commit, notes } = await hub.json(['land', id]);
    expect(notes).toEqual([expect.stringContaining('Someone has committed')]);
    expect((await hub.cli(['log', id])).stdout).toContain(`on main, as ${commit.slice(0, 10)}`);
  });

  test('a conflict is handed to the agent on the worker, and the next landing concludes it', async () => {
    const { hub, git, create } = await withProject({ 'a.txt': 'one\n' });
    const { id, cwd } = await create();
    writeFiles(cwd, { 'a.txt': 'theirs\n' });
    git.commit({ 'a.txt': 'ours\n' });
    expect((await hub.cli(['land', id, '--hand-over'])).stderr).toContain('The agent has been asked');
    expect(read(cwd, 'a.txt')).toMatch(/<<<<<<< .*theirs.*ours/s);
    await hub.json(['cancel', id]);
    expect((await hub.cli(['land', id])).stderr).toContain('Conflict markers are left in a.txt');
    writeFiles(cwd, { 'a.txt': 'both\n' });
    await hub.json(['land', id]);
    expect(read(hub.cwd, 'a.txt')).toBe('both\n');
  });

  test('a repository inside it is there to read, and does not land as its own files', async () => {
    const { hub, git, create } = await withProject({ 'a.txt': 'one\n' });
    makeRepository(join(hub.cwd, 'reference'), hub.userHome, { 'r.txt': 'theirs\n' });
    const { id, cwd } = await create();
    expect(read(cwd, 'reference/r.txt')).toBe('theirs\n');
    writeFiles(cwd, { 'a.txt': 'two\n' });
    await hub.json(['land', id]);
    expect(git('show', '--format=', '--name-only', `acphub/${id.slice(0, 8)}`)).toBe('a.txt');
  });

  test("a later session's base does not take a branch back that has work from the worker", async () => {
    const { hub, git, create } = await withProject({ 'a.txt': 'one\n' });
    const { id, cwd } = await create('--name', 'fix');
    writeFiles(cwd, { 'a.txt': 'two\n' });
    git('-C', cwd, 'commit', '--quiet', '--all', '--message', 'Work');
    await hub.json(['archive', id]);
    git('branch', 'acphub/fix');
    await create('--base', 'acphub/fix');
    await hub.json(['unarchive', id]);
    expect(read(cwd, 'a.txt')).toBe('two\n');
  });

  test("the project's setup runs on the worker, unless the worker has its own", async () => {
    const { hub, box, create } = await withProject({ '.gitignore': 'made\n' });
    const setUp = async () => {
      const { id, cwd } = await create();
      await hub.json(['wait', id]);
      return read(cwd, 'made');
    };
    hub.configure({ projects: { [hub.cwd]: { setup: 'echo hub > made' } } });
    expect(await setUp()).toBe('hub\n');
    box.configure({ projects: { [hub.cwd]: { setup: 'echo box > made' } } });
    expect(await setUp()).toBe('box\n');
  });

  test('a session that cannot start there leaves nothing on either machine', async () => {
    const { hub, box } = await withProject();
    box.configure({ agents: { broken: { driver: 'acp', command: '/bin/false' } } });
    await expect.poll(async () => (await hub.json(['workers']))[1].agents).toContain('broken');
    writeFiles(hub.cwd, { 'new.txt': 'x' });
    expect((await hub.cli(['new', '--worker', 'box', '--agent', 'broken', '--name', 'x'])).exitCode).toBe(1);
    expect((await hub.cli(['new', '--worker', 'box', '--base', 'nothing'])).stderr).toContain(
      'no branch, tag or commit',
    );
    expect([await hub.json(['ls']), worktreesOf(box)]).toEqual([[], []]);
    await expect.poll(() => holdingsOf(box)).toEqual([]);
  });
});

describe('deleting a session', () => {
  test('deletes its files on a worker that was away, even through a restart of the hub', async () => {
    const { hub, box, create } = await withProject();
    const { id } = await create('--wire-log');
    expect(holdingsOf(box)).toEqual(['worktrees', 'wire', 'snapshots', 'repositories']);
    await box.kill('SIGTERM');
    await becomes(hub, 'box', 'away');
    expect(await hub.json(['rm', id])).toEqual([{ id, away: 'box' }]);
    await hub.crash();
    await box.start();
    await expect.poll(() => holdingsOf(box)).toEqual([]);
  });

  test.skipIf(!natsServer)(
    "deletes its files on a cluster's worker that was away, but not uncommitted work",
    async () => {
      const one = new TestHub();
      projectRepository(one);
      const { url } = await startNats();
      const gateway = await startGateway(url, one.cwd);
      await startWorker(one, url, 'one');
      await becomes(gateway, 'one', 'ready');
      const create = () => gateway.json(['new', '--agent', 'demo', '--worktree', '--wire-log']);
      const [clean, edited] = [await create(), await create()];
      writeFiles(edited.cwd, { 'a.txt': 'precious' });
      await one.kill('SIGTERM');
      await becomes(gateway, 'one', undefined);
      for (const { id } of [clean, edited]) expect(await gateway.json(['rm', id])).toEqual([{ id, away: 'one' }]);
      await startWorker(one, url, 'one');
      await expect
        .poll(() => [holdingsOf(one, 'one'), worktreesOf(one)])
        .toEqual([['worktrees'], [basename(edited.cwd)]]);
      expect(read(edited.cwd, 'a.txt')).toBe('precious');
      await expect.poll(async () => (await journalInfo(url)).state.messages).toBe(0);
    },
  );

  test('deletes its wire logs and its mirror on the machines that it has left', async () => {
    const { hub, box } = await withProject();
    const { id } = await hub.json(['new', '--agent', 'demo', '--wire-log']);
    await hub.json(['move', id, '--to', 'box']);
    await hub.json(['move', id, '--to', 'local']);
    writeFiles(box.home, { [`logs/wire/${id}.jsonl`]: '{}\n' });
    await expect.poll(() => holdingsOf(box)).toEqual(['wire', 'repositories']);
    await hub.json(['rm', id]);
    await expect.poll(() => [holdingsOf(box), entriesOf(hub, 'logs/wire')]).toEqual([[], []]);
  });

  test('keeps a mirror that an archived session or an unmerged branch needs', async () => {
    const { hub, box, git, create } = await withProject();
    const [archived, other] = [await create(), await create()];
    await hub.json(['archive', archived.id]);
    await hub.json(['rm', other.id]);
    await hub.json(['unarchive', archived.id]);
    git('-C', archived.cwd, 'commit', '--quiet', '--allow-empty', '--message', 'Only here');
    const [{ unmerged }] = await hub.json(['rm', archived.id]);

    // Another project's mirror shows when the worker has looked at both.
    makeRepository(join(hub.root, 'later'), hub.userHome, { 'b.txt': '' });
    await hub.json(['rm', (await create('--cwd', '../later')).id]);
    await expect.poll(() => mirrorsOf(box)).toEqual([basename(archived.worktree.away.mirror)]);
    expect(git('-C', archived.worktree.away.mirror, 'log', '-1', '--format=%s', unmerged)).toBe('Only here');
  });

  test('keeps the branch of commits that came from one worker to another', async () => {
    const { hub, git, create } = await withProject();
    await joinWorker(hub, new TestHub(), 'other');
    const { id, cwd, worktree } = await create();
    git('-C', cwd, 'commit', '--quiet', '--allow-empty', '--message', 'Only here');
    await hub.json(['move', id, '--to', 'other']);
    expect(await hub.json(['rm', id])).toEqual([{ id, unmerged: worktree.branch }]);
  });
});

describe('a move', () => {
  test('waits for the turn, and keeps the id, history, checklist, queue, links, clients, diffs and undo', async () => {
    const { hub, box, atHome, onBox } = await linked('claude');
    const { id, cwd } = await hub.json(['new', '--agent', 'claude', '--name', 'fix', '--worktree']);
    const guest = await hub.connect({ load: id, token: (await hub.invite('viewer', id)).token });
    const [reached, held] = [gate(), gate()];
    atHome.plays(tool('TaskCreate', { subject: 'Write', description: 'x' }), bash('echo walrus > b.txt'), async () => {
      reached.open();
      await held.opened;
      return 'Halfway.';
    });
    const first = say(hub, id, 'Remember the narwhal');
    await reached.opened;
    const moving = hub.cli(['move', 'fix', '--to', 'box']);
    await hub.shows(id, ({ movingTo, worker }) => movingTo === 'box' && !worker);
    onBox.plays(tool('TaskUpdate', { taskId: '1', status: 'completed' }), 'On the box.');
    expect(await hub.json(['send', id, 'Go on'])).toMatchObject({ disposition: 'queued' });
    held.open();
    await first;
    expect(await moving).toMatchObject({
      exitCode: 0,
      stderr: expect.stringMatching(/Waiting for the turn.*is on box/s),
    });

    await guest.sees('On the box.');
    await hub.json(['wait', id]);
    expect(guest.plans().at(-1)).toEqual(['completed Write']);
    const there = await hub.json(['status', id]);
    expect(lastRequest(onBox)).toMatch(new RegExp(`narwhal.*Halfway.*You now work in ${there.cwd}`));
    expect([there.worker, read(there.cwd, 'b.txt'), existsSync(cwd)]).toEqual(['box', 'walrus\n', false]);
    expect((await hub.cli(['diff', id, '--turn', '1'])).stdout).toContain('+walrus');
    await hub.json(['undo', id]);
    expect(existsSync(join(there.cwd, 'b.txt'))).toBe(false);

    await hub.json(['redo', id]);
    onBox.plays(bash('git add -A && git commit -qm "From the box"'));
    await say(hub, id, 'Commit');
    const back = await hub.json(['move', id, '--to', 'local']);
    expect([back.worker, back.worktree.branch]).toEqual([undefined, 'acphub/fix']);
    await emptied(box);
    await say(hub, id, 'And now?');
    expect(lastRequest(atHome)).toMatch(/narwhal.*On the box.*Commit.*And now/);
    await hub.json(['land', id]);
    expect(read(hub.cwd, 'b.txt')).toBe('walrus\n');
  });

  test.each(['claude', 'codex'])(
    'carries a %s conversation and its fork there and back, and no login or environment',
    async (agent) => {
      const { hub, box, atHome, onBox } = await linked(agent);
      hub.env.HOME_SECRET = 'hunter2';
      await hub.json(['new', '--agent', agent, '--name', 'first']);
      await say(hub, 'first', 'Remember the narwhal');
      await hub.json(['fork', 'first', '--name', 'second']);
      await say(hub, 'second', 'And the walrus');
      await hub.json(['fork', 'second', '--name', 'third']);
      writeFiles(hub.cwd, { 'a.txt': 'mine\n' });
      const before = filesIn(hub.cwd);

      for (const name of ['second', 'third']) {
        await hub.json(['move', name, '--to', 'box']);
        await say(hub, name, `The puffin of ${name}`);
        expect(lastRequest(onBox)).toMatch(new RegExp(`narwhal.*walrus.*puffin of ${name}`));
      }
      const { cwd } = await hub.json(['move', 'second', '--to', 'local']);
      await say(hub, 'second', 'Which ones?');
      expect(lastRequest(atHome)).toMatch(/narwhal.*walrus.*puffin of second.*Which ones/);
      expect([cwd.startsWith(hub.home), filesIn(cwd), filesIn(hub.cwd)]).toEqual([true, before, before]);
      await hub.json(['move', 'second', '--to', 'box']);
      await say(hub, 'second', 'Once more');
      expect(lastRequest(onBox)).toMatch(/narwhal.*puffin of second.*Which ones.*Once more/);
      expect(JSON.stringify(filesIn(box.root))).not.toContain('hunter2');
      expect((await hub.cli(['log', 'second'])).stdout).not.toMatch(/no longer has|terminal/);
    },
  );

  test('is refused beforehand for an agent, a folder or a machine that will not do', async () => {
    const { hub, box, git } = await withProject();
    const refusal = async (id, to = 'box') => (await hub.cli(['move', id, '--to', to])).stderr;
    await hub.cli(['run', '--agent', 'demo', '--name', 'demo', 'hello']);
    expect(await refusal('demo')).toContain('A conversation with demo cannot be moved');
    await hub.json(['new', '--agent', 'demo', '--name', 'plain', '--cwd', hub.userHome]);
    expect(await refusal('plain')).toContain('has to be in a git repository');
    await hub.json(['new', '--agent', 'demo', '--name', 'fine']);
    expect(await refusal('fine', 'nowhere')).toContain('There is no worker "nowhere"');
    writeFileSync(join(hub.cwd, '.git/MERGE_HEAD'), git('rev-parse', 'HEAD'));
    expect(await refusal('fine')).toContain('A merge is under way');
    await box.kill('SIGTERM');
    await becomes(hub, 'box', 'away');
    expect(await refusal('fine')).toContain('box is away');
    expect((await hub.json(['ls'])).filter(({ movingTo, worker }) => movingTo || worker)).toEqual([]);
  });

  test('can be called off while it waits, and outlives a restart of the hub', async () => {
    const { hub, atHome, onBox } = await linked('claude');
    const { id } = await hub.json(['new', '--agent', 'claude']);
    const held = gate();
    atHome.plays(() => held.opened.then(() => 'Over.'));
    await hub.json(['send', id, 'Work']);
    const first = hub.cli(['move', id, '--to', 'box']);
    await hub.shows(id, ({ movingTo }) => movingTo);
    expect((await hub.cli(['move', id, '--to', 'local'])).stderr).toContain('on its way to box');
    await hub.json(['move', id, '--cancel']);
    expect(await first).toMatchObject({ exitCode: 6, stderr: expect.stringContaining('called off') });

    await hub.json(['move', id, '--to', 'box', '--no-wait']);
    await hub.json(['send', id, 'Next']);
    await hub.crash();
    held.open();
    await hub.shows(id, ({ worker, queued, status }) => worker === 'box' && queued === 0 && status === 'idle');
    expect(lastRequest(onBox)).toMatch(/Work.*Over.*Next/);
  });

  test('names what stays behind, and keeps a worktree that has it', async () => {
    const { hub } = await withProject({ '.gitignore': 'notes.txt\n' });
    const a = await hub.connect();
    const id = await a.create('demo', {
      mcpServers: [mcpServer('hunter2')],
      _meta: { acphub: { agent: 'demo', worktree: true } },
    });
    const { cwd } = await hub.json(['status', id]);
    writeFiles(cwd, { 'notes.txt': 'mine', 'huge.bin': Buffer.alloc(11 * 2 ** 20) });
    const { stderr } = await hub.cli(['move', id, '--to', 'box']);
    expect(stderr).toMatch(/Not sent: huge.bin.*stays on local.*notes.txt.*MCP servers were left out: vault/s);
    const back = await hub.json(['move', id, '--to', 'local']);
    expect([back.cwd === cwd, read(cwd, 'notes.txt')]).toEqual([false, 'mine']);
    expect((await hub.connect({ load: id })).remarks.join()).toContain('moved the session from box to local');
  });

  test('that fails at the target leaves the session where it was, and its queue runs there', async () => {
    const { hub, box, atHome } = await linked('claude');
    const { id } = await hub.json(['new', '--agent', 'claude', '--worktree']);
    const held = gate();
    atHome.plays(() => held.opened.then(() => 'Over.'), 'Still here.');
    await hub.json(['send', id, 'Work']);
    await hub.json(['move', id, '--to', 'box', '--no-wait']);
    const queued = hub.cli(['send', id, '--wait', 'Next']);
    await hub.shows(id, ({ queued }) => queued === 1);
    writeFiles(box.userHome, { '.claude/projects': 'not a folder' });
    held.open();
    expect((await queued).stdout).toBe('Still here.');
    expect((await hub.cli(['log', id])).stdout).toContain('could not move to box');
    expect([(await hub.json(['status', id])).worker, worktreesOf(box)]).toEqual([undefined, []]);
  });

  test('`drain --move` empties a machine, and names what cannot leave', async () => {
    const { hub, box } = await linked('claude');
    await hub.json(['new', '--agent', 'claude', '--worker', 'box', '--name', 'one']);
    await say(hub, 'one', 'Hello');
    await hub.cli(['run', '--agent', 'demo', '--worker', 'box', '--name', 'two', 'hello']);
    expect(await hub.cli(['workers', 'drain', 'box', '--move'])).toMatchObject({
      exitCode: 6,
      stderr: expect.stringMatching(/"one" is on local.*box still has 1 session:.*two: A conversation with demo/s),
    });
    await hub.json(['rm', 'two']);
    expect(await hub.json(['workers', 'drain', 'box', '--move'])).toMatchObject({ stayed: [] });
    await emptied(box);
  });

  test('`drain --move` takes a session that is in no list yet', async () => {
    const { hub, box, create } = await withProject();
    projectRepository(box);
    const { id } = await create('--in-place', '--cwd', box.cwd);
    expect(await hub.json(['ls'])).toEqual([]);
    expect(await hub.json(['workers', 'drain', 'box', '--move'])).toMatchObject({ moved: [id], stayed: [] });
  });

  test.skipIf(!natsServer)(
    'works between the workers of a cluster, and the work lands where it came from',
    async () => {
      const { hub: one, box: two, onBox } = await twoMachines('claude');
      const { url } = await startNats();
      const gateway = await startGateway(url, one.cwd);
      await Promise.all([startWorker(one, url, 'one'), startWorker(two, url, 'two')]);
      await expect.poll(() => gateway.json(['workers'])).toHaveLength(2);
      const { id } = await gateway.json(['new', '--agent', 'claude', '--worker', 'one', '--worktree']);
      await say(gateway, id, 'Remember the narwhal');
      expect(await gateway.json(['workers', 'drain', 'one', '--move'])).toMatchObject({ moved: [id] });
      onBox.plays(bash('echo walrus > b.txt'));
      await say(gateway, id, 'Write');
      expect(lastRequest(onBox)).toContain('narwhal');
      await gateway.json(['land', id]);
      expect(read(one.cwd, 'b.txt')).toBe('walrus\n');
      await emptied(one);
    },
  );
});
