import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { author } from '../../../../test/kit/fake-agents.ts';
import { filesIn, makeRepository, read, writeFiles } from '../../../../test/kit/repository.ts';
import { workingHost } from '../../../../test/kit/working.ts';

const FILES = {
  'a.txt': 'one\ntwo\nthree\n',
  'src/b.txt': 'b\n',
  '.gitignore': '.env\n*.log\nnode_modules\ncache/\nbuilt/\n',
};
const branchesOf = (git) => git('branch', '--format=%(refname:short)').split('\n');

async function started(options) {
  const rig = await workingHost(FILES);
  const session = await rig.create({ worktree: true, name: 'Fix it', ...options });
  const inside = (...args) => rig.git('-C', session.cwd, ...args);
  const work = (files) => session.turn(() => writeFiles(session.cwd, files));
  const land = (params) => session.work('land', { how: 'merge', ...params });
  const everything = () => [
    rig.git('for-each-ref'),
    rig.git('status', '--short'),
    inside('status', '--short'),
    filesIn(rig.project),
    filesIn(session.cwd),
  ];
  return { ...rig, session, inside, work, land, everything };
}

function addSubmodule({ root, user, git }) {
  const library = makeRepository(join(root, 'library'), user, { 'lib.txt': 'lib\n' });
  git('-c', 'protocol.file.allow=always', 'submodule', 'add', '--quiet', join(root, 'library'), 'vendor');
  git.commit({});
  return library;
}

describe('a new worktree', () => {
  test('has its included files and submodules, even beside a branch named acphub, and is listed', async () => {
    const rig = await workingHost({ ...FILES, '.worktreeinclude': '\ufeff.env\r\nnotes.md\r\n' });
    const { git, project, create, directory, host } = rig;
    addSubmodule(rig);
    git('branch', 'acphub');
    writeFiles(project, { '.env': 'KEY=1', 'src/.env': 'KEY=2', 'debug.log': '', 'notes.md': '' });
    const config = read(project, '.git/config');
    const session = await create({ worktree: true });
    expect(filesIn(session.cwd)).toMatchObject({ '.env': 'KEY=1', 'src/.env': 'KEY=2', 'vendor/lib.txt': 'lib\n' });
    expect(['debug.log', 'notes.md'].filter((path) => existsSync(join(session.cwd, path)))).toEqual([]);
    expect(await session.events('remark')).toMatchObject([{ title: 'Not copied to the worktree: notes.md' }]);
    expect(git('-C', join(session.cwd, 'vendor'), 'remote', 'get-url', 'origin')).toBe(join(rig.root, 'library'));
    expect([session.worktree.branch, read(project, '.git/config')]).toEqual([
      `acphub-${session.id.slice(0, 8)}`,
      config,
    ]);
    expect(await directory.list({ limit: 9 })).toMatchObject([{ id: session.id }]);
    expect(await host.remove(session.id)).toEqual({});
    expect([existsSync(session.cwd), branchesOf(git)]).toEqual([false, ['acphub', 'main']]);
  });

  test('has the files of a .worktreeinclude whose lines end in CR alone', async () => {
    const { project, create } = await workingHost({ ...FILES, '.worktreeinclude': '# Secrets\r.env\rdebug.log\r' });
    writeFiles(project, { '.env': 'KEY=1', 'debug.log': 'x', 'other.log': '' });
    const files = Object.keys(filesIn((await create({ worktree: true })).cwd));
    expect(files.filter((path) => /env|log/.test(path))).toEqual(['.env', 'debug.log']);
  });

  test('takes a base and a branch, or the name of its session, and refuses what git would', async () => {
    const { git, create } = await workingHost(FILES);
    git('branch', 'release');
    git.commit({ 'later.txt': '' });
    const chosen = await create({ base: 'release', branch: 'fix/login' });
    expect([chosen.worktree, existsSync(join(chosen.cwd, 'later.txt'))]).toMatchObject([
      { branch: 'fix/login', base: 'release' },
      false,
    ]);
    const [first, second] = [
      await create({ worktree: true, name: 'Fix the Café: now!' }),
      await create({ worktree: true, name: 'fix the café now' }),
    ];
    expect([first.worktree.branch, second.worktree.branch]).toEqual([
      'acphub/fix-the-café-now',
      `acphub/fix-the-café-now-${second.id.slice(0, 8)}`,
    ]);
    await expect(create({ base: '--all' })).rejects.toThrow('there is no branch, tag or commit "--all"');
    await expect(create({ branch: 'fix' })).rejects.toThrow('the branch fix/login exists');
    await expect(create({ branch: 'a..b' })).rejects.toThrow('git does not allow');
  });

  test.each([
    ['fails', 'echo "no luck" >&2; exit 1', 'no luck'],
    ['hangs', 'sleep 600', 'had not finished after 1 seconds'],
  ])('leaves nothing if its post-checkout hook %s', async (_, script, words) => {
    const { git, create, home, settings, directory } = await workingHost(FILES);
    if (words.includes('seconds')) settings.timeouts.start = 1;
    git.hook('post-checkout', script);
    await expect(create({ worktree: true })).rejects.toThrow(words);
    expect([
      branchesOf(git),
      git('worktree', 'list').split('\n').length,
      readdirSync(join(home, 'worktrees')),
      await directory.list({ unlisted: true, limit: 9 }),
    ]).toEqual([['main'], 1, [], []]);
  });

  test('runs its setup before the first turn, shows a failure, a hang and a stop, and tries again', async () => {
    const { project, settings, create, host } = await workingHost(FILES);
    const use = (setup) => Object.assign(settings, { projects: { [project]: { setup } } });
    const failed = () => expect.poll(async () => (await session.state()).setup).toBe('failed');
    const said = async () => (await session.events('remark')).at(-1).title;
    use('echo "no such package"; exit 3');
    const session = await create({ worktree: true, cwd: join(project, 'src') });
    await failed();
    expect(await said()).toContain('exit code 3');
    expect(JSON.stringify(await session.events('update'))).toContain('no such package');

    use('sleep 600');
    await session.command({ type: 'retry', promptId: 'retry' });
    await expect.poll(async () => (await session.state()).setup).toBe('running');
    await session.command({ type: 'cancel', keepsQueue: true });
    await failed();
    expect(await said()).toContain('it was stopped');

    settings.timeouts.setup = 0.2;
    await session.send('First');
    await expect.poll(async () => (await session.state()).queue).toMatchObject([{ held: true }]);
    expect((await session.state()).lastTurn.outcome.error.message).toContain('had not ended after 0.2 seconds');

    settings.timeouts.setup = 600;
    use('mkdir built; echo "$ACPHUB_PROJECT" > built/out');
    await session.command({ type: 'retry', promptId: 'again' });
    const agent = await session.prompted();
    expect([agent.heard, read(session.worktree.root, 'built/out')]).toEqual([['First'], `${project}\n`]);
    agent.endTurn();
    expect((await session.work('turns')).turns).toMatchObject([{ number: 1, title: 'First', changes: { files: 0 } }]);
    expect((await session.state()).calls).toEqual([]);
    expect(await host.remove(session.id)).toEqual({});
  });
});

describe('removing a worktree', () => {
  test.each([
    ['uncommitted files (a.txt)', ({ session }) => writeFiles(session.cwd, { 'a.txt': 'changed' })],
    [
      'ignored files that are not caches (debug.log)',
      ({ session }) => writeFiles(session.cwd, { 'debug.log': 'x', 'node_modules/x/index.js': '' }),
    ],
    ['ignored files that are not caches (.env)', ({ session }) => writeFiles(session.cwd, { '.env': 'KEY=edited' })],
    [
      'work in submodules or nested repositories (vendor)',
      ({ session }) => writeFiles(session.cwd, { 'vendor/new.txt': '' }),
    ],
    [
      'work in submodules or nested repositories (vendor)',
      ({ inside }) => [
        inside('-C', 'vendor', 'commit', '--allow-empty', '-m', 'Mine'),
        inside('commit', '-am', 'Bump'),
      ],
    ],
    [
      'work in submodules or nested repositories (clone/)',
      ({ session, user }) => makeRepository(join(session.cwd, 'clone'), user, { c: '' }),
    ],
    [
      'commits that are on no branch',
      ({ inside }) => [inside('switch', '--detach'), inside('commit', '--allow-empty', '-m', 'Loose')],
    ],
    [
      'work in submodules or nested repositories (app)',
      ({ session, user, inside }) => [
        makeRepository(join(session.cwd, 'app'), user, { c: '' }),
        inside('add', 'app'),
        inside('commit', '-m', 'Scaffold'),
      ],
    ],
    ...['--assume-unchanged', '--skip-worktree'].map((flag) => [
      'edits that git is told to overlook (a.txt)',
      ({ session, inside }) => [inside('update-index', flag, 'a.txt'), writeFiles(session.cwd, { 'a.txt': 'local' })],
    ]),
    [
      'uncommitted files (node_modules/fixture.js)',
      ({ session, inside }) => [
        writeFiles(session.cwd, { 'node_modules/fixture.js': '' }),
        inside('add', '--force', 'node_modules'),
        inside('commit', '-m', 'Fixture'),
        writeFiles(session.cwd, { 'node_modules/fixture.js': 'edited' }),
      ],
    ],
    ['works in it', ({ session, create }) => create({ cwd: join(session.cwd, 'src') })],
  ])('keeps one, and says why: %s', async (reason, prepare) => {
    const rig = await workingHost({ ...FILES, '.worktreeinclude': '.env\n' });
    addSubmodule(rig);
    writeFiles(rig.project, { '.env': 'KEY=1' });
    const session = await rig.create({ worktree: true });
    await prepare({ ...rig, session, inside: (...args) => rig.git('-C', session.cwd, ...args) });
    const before = filesIn(session.cwd);
    expect(await rig.host.remove(session.id)).toEqual({ kept: session.cwd, because: expect.stringContaining(reason) });
    expect(filesIn(session.cwd)).toEqual(before);
  });

  test.each([[['merge']], [['merge', '--squash']]])(
    'takes caches, and the branch after a git %s by hand',
    async (merge) => {
      const { session, git, inside, host } = await started();
      writeFiles(session.cwd, {
        'a.txt': 'done\n',
        'src/node_modules/x/index.js': '',
        'cache/CACHEDIR.TAG': '',
        'cache/big': 'x',
      });
      inside('commit', '-am', 'Done');
      git(...merge, session.worktree.branch);
      git.commit({ 'later.txt': '' });
      expect(await host.remove(session.id)).toEqual({});
      expect([existsSync(session.cwd), branchesOf(git), git('worktree', 'list').split('\n').length]).toEqual([
        false,
        ['main'],
        1,
      ]);
    },
  );
});

test('what a person writes during the setup keeps the worktree', async () => {
  const { project, root, settings, create, host } = await workingHost(FILES);
  settings.projects = { [project]: { setup: `touch ${root}/begun; until [ -e notes.md ]; do sleep 0.01; done` } };
  const session = await create({ worktree: true });
  await expect.poll(() => existsSync(join(root, 'begun'))).toBe(true);
  writeFiles(session.cwd, { 'a.txt': 'mine', 'notes.md': 'mine' });
  await session.turn();
  expect((await host.remove(session.id)).because).toBe('it has uncommitted files (a.txt, notes.md)');
});

test('of two sessions that ask for one branch at once, one gets it', async () => {
  const { create, git } = await workingHost(FILES);
  const results = await Promise.allSettled([1, 2].map(() => create({ branch: 'fix' })));
  const [{ value: session }, ...others] = results.filter(({ value }) => value);
  expect([others, git('-C', session.cwd, 'log', '--format=%s')]).toEqual([[], 'Start']);
});

describe('landing', () => {
  test("lands two at once, gives an agent's own commits a trailer, and is not held up by what a hook leaves running", async () => {
    const { git, create, work, land, inside, project, root } = await started();
    const other = await create({ worktree: true });
    await other.turn(() => writeFiles(other.cwd, { 'other.txt': '' }));
    await work({ 'a.txt': 'new\n' });
    inside('commit', '-am', 'By the agent');
    git.hook('post-commit', `while [ -e ${root} ]; do sleep 0.1; done &`);
    git.hook('post-merge', 'exit 1');
    await Promise.all([land(), other.work('land', { how: 'merge' })]);
    expect([read(project, 'a.txt'), read(project, 'other.txt')]).toEqual(['new\n', '']);
    expect(git('log', '--format=%B')).toContain('Fix it\n\nRequested-by: owner');
  });

  test('follows merge.ff', async () => {
    const { git, work, land } = await started();
    git('config', 'merge.ff', 'no');
    await work({ 'a.txt': 'first\n' });
    await land();
    expect(git('log', '--merges', '--format=%s')).toBe('Fix it');
    git('config', 'merge.ff', 'only');
    await work({ 'a.txt': 'second\n' });
    await expect(land()).rejects.toThrow('allows no merge commit');
  });

  test('can be watched and cancelled during a hook', async () => {
    const { git, session, work, land, root, everything } = await started();
    await work({ 'a.txt': 'new\n' });
    git.hook('pre-commit', `touch ${root}/begun; sleep 600`);
    const before = everything();
    const landing = land().catch(({ message }) => message);
    await expect.poll(() => existsSync(join(root, 'begun'))).toBe(true);
    expect(await session.changed()).toEqual(['modified a.txt']);
    await session.command({ type: 'cancel' });
    expect([await landing, everything()]).toEqual(['It was stopped, and nothing was changed.', before]);
  });

  test("refuses another session's turn, and changes outside its folder unless it is told to take all", async () => {
    const { project, create } = await workingHost(FILES);
    const session = await create({ worktree: true, cwd: join(project, 'src') });
    const land = (all) => session.work('land', { how: 'merge', all });
    await session.turn(() => writeFiles(session.worktree.root, { 'src/b.txt': 'shown', 'a.txt': 'unseen' }));
    await expect(land()).rejects.toThrow('No diff has shown a.txt');
    await (await create({ cwd: session.worktree.root })).turn(() => expect(land(true)).rejects.toThrow('is at work'));
    await land(true);
    expect(read(project, 'a.txt')).toBe('unseen');
  });

  test("waits for a side to be chosen where a conflict has no markers, and does not count what was merged as the session's", async () => {
    const { git, session, work, land, inside, project } = await started();
    await work({ 'logo.png': '\0ours', 'src/b.txt': 'edited\n' });
    git('rm', 'src/b.txt', 'a.txt');
    git.commit({ 'logo.png': '\0theirs', 'theirs.txt': 'theirs\n' });
    await land({ handOver: true });
    (await session.prompted()).endTurn();
    expect((await land()).obstacle).toMatchObject({ files: ['logo.png', 'src/b.txt'] });
    inside('add', 'logo.png');
    rmSync(join(session.cwd, 'src/b.txt'));
    expect(await session.changed()).toEqual(['modified logo.png']);
    await land();
    expect(Object.keys(filesIn(project))).toEqual(['.gitignore', 'logo.png', 'theirs.txt']);
  });

  test("commits as the user with the project's hooks and a trailer, beside uncommitted work in the project", async () => {
    const { git, project, work, land, inside, root } = await started();
    git.hook('pre-commit', `git diff --cached --name-only > ${root}/checked`);
    writeFiles(project, { 'src/b.txt': 'my own edit\n' });
    await work({ 'a.txt': 'new\n', 'c.txt': 'c\n' });
    expect(await land()).toEqual({ branch: 'acphub/fix-it', into: 'main', commit: git('rev-parse', 'main') });
    expect(git('log', '-1', '--format=%an%n%B')).toBe('Test User\nFix it\n\nRequested-by: owner\n');
    expect([
      read(project, 'c.txt'),
      git('status', '--short'),
      inside('status', '--short'),
      read(root, 'checked'),
    ]).toEqual(['c\n', ' M src/b.txt', '', 'a.txt\nc.txt\n']);
    await expect(land()).rejects.toThrow('There is nothing to land');
  });

  test('merges into a branch that has moved on, or is not checked out, and squashes twice', async () => {
    const { git, work, land, session, host } = await started();
    git.commit({ 'other.txt': '' });
    git('switch', '--create', 'elsewhere');
    await work({ 'a.txt': 'first\n' });
    await land();
    expect(git('log', '-1', '--format=%p', 'main').split(' ')).toHaveLength(2);
    for (const text of ['second', 'third']) {
      await work({ 'a.txt': `${text}\n` });
      await land({ how: 'squash', message: text });
      expect([git('log', '-1', '--format=%s %p', 'main').split(' ').length, git('show', 'main:a.txt')]).toEqual([
        2,
        text,
      ]);
    }
    expect(git('show', 'elsewhere:a.txt')).toContain('three');
    expect(await host.remove(session.id)).toEqual({});
  });

  test.each([
    ['conflict', ['a.txt'], ({ git }) => git.commit({ 'a.txt': 'theirs\n' })],
    ['dirty', ['a.txt', 'c.txt'], ({ project }) => writeFiles(project, { 'a.txt': 'mine\n', 'c.txt': 'untracked\n' })],
    [
      'dirty',
      ['c.txt'],
      ({ project, session, inside }) => [
        inside('add', 'c.txt'),
        writeFiles(project, { '.git/info/exclude': 'c.txt', 'c.txt': session.id }),
      ],
    ],
    ['hook', ['a.txt', 'c.txt'], ({ git }) => git.hook('pre-commit', 'echo lint failed; exit 1')],
    ['dirty', ['a.txt'], ({ git, project }) => git.hook('post-commit', `echo meanwhile > ${project}/a.txt`)],
  ])('changes nothing on a %s obstacle in %s', async (kind, files, prepare) => {
    const rig = await started();
    await rig.work({ 'a.txt': 'ours\n', 'c.txt': 'c\n' });
    rig.inside('add', 'a.txt');
    prepare(rig);
    const before = rig.everything();
    expect((await rig.land()).obstacle).toMatchObject({
      kind,
      files,
      ...(kind === 'hook' && { output: 'lint failed' }),
    });
    if (read(rig.project, 'a.txt') === 'meanwhile\n') rig.git('checkout', 'a.txt');
    expect(rig.everything()).toEqual(before);
  });

  test('hands a conflict to an agent that only edits files, and lands once no marker is left', async () => {
    const { git, work, land, session, project } = await started();
    await work({ 'a.txt': 'ours\n' });
    git.commit({ 'a.txt': 'theirs\n' });
    expect(await land({ handOver: true })).toMatchObject({ handedOver: true });
    const agent = await session.prompted();
    expect([agent.heard[0], read(session.cwd, 'a.txt')]).toEqual([
      expect.stringContaining('- a.txt'),
      expect.stringContaining('<<<<<<<'),
    ]);
    await expect(land()).rejects.toThrow('during a turn');
    agent.endTurn();
    expect((await land()).obstacle.message).toBe('Conflict markers are left in a.txt');
    await work({ 'a.txt': 'both\n' });
    git.hook('pre-commit', 'exit 1');
    expect((await land()).obstacle.kind).toBe('hook');
    git.hook('pre-commit', 'exit 0');
    const before = git('rev-parse', 'main');
    await land();
    expect([read(project, 'a.txt'), git('rev-parse', 'main^1')]).toEqual(['both\n', before]);
  });

  test('pushes its branch, and takes the commit back if the remote refuses', async () => {
    const { git, root, user, work, land, everything } = await started();
    await work({ 'a.txt': 'new\n' });
    await expect(land({ how: 'push' })).rejects.toThrow('no remote named origin');
    const remote = makeRepository(join(root, 'remote'), user);
    git('remote', 'add', 'origin', join(root, 'remote'));
    remote.hook('pre-receive', 'echo closed; exit 1');
    const before = everything();
    expect((await land({ how: 'push' })).obstacle.output).toContain('closed');
    expect(everything()).toEqual(before);
    remote.hook('pre-receive', 'exit 0');
    await land({ how: 'push' });
    expect([remote('show', 'acphub/fix-it:a.txt'), git('log', '--format=%s', 'main')]).toEqual(['new', 'Start']);
    await expect(land({ how: 'push' })).rejects.toThrow('There is nothing to push');
    remote('branch', '--force', 'acphub/fix-it', remote('commit-tree', '-m', 'Theirs', 'acphub/fix-it^{tree}'));
    expect((await land({ how: 'push' })).obstacle.output).toContain('[rejected]');
  });

  test('does not overwrite a staged version that nothing else has, unless it is told to take all', async () => {
    const { session, inside, land, project, everything } = await started();
    writeFiles(session.cwd, { 'a.txt': 'staged\n' });
    inside('add', 'a.txt');
    inside('mv', 'src/b.txt', 'src/c.txt');
    writeFiles(session.cwd, { 'a.txt': 'later\n', 'src/c.txt': 'renamed and edited\n' });
    const before = everything();
    await expect(land()).rejects.toThrow('The staged version of a.txt would be lost');
    expect([everything(), inside('show', ':a.txt')]).toEqual([before, 'staged']);
    await land({ all: true });
    expect(read(project, 'a.txt')).toBe('later\n');
  });

  test('refuses a branch that is being rebased, a large new file, and a session without a worktree', async () => {
    const { git, work, land, session, create, everything } = await started();
    await work({ 'c.txt': 'c\n', 'dump.sql': Buffer.alloc(11 * 2 ** 20) });
    await expect(land()).rejects.toThrow('No diff has shown dump.sql');
    rmSync(join(session.cwd, 'dump.sql'));
    git.attempt(['rebase', '--root', '--exec', 'false']);
    const before = everything();
    await expect(land()).rejects.toThrow(/refusing to fetch|rebase/);
    expect(everything()).toEqual(before);
    await expect((await create()).work('land', { how: 'merge' })).rejects.toThrow('has no worktree');
  });
});

describe('archiving', () => {
  test("never takes a folder that an editor has made there for the worktree, nor the user's branch for its own", async () => {
    const { session, work, inside, git, host } = await started();
    git('switch', '--create', 'feature');
    inside('switch', 'main');
    await work({ 'a.txt': 'precious\n' });
    await session.work('archive', { archived: true });
    writeFiles(session.cwd, { '.idea/workspace.xml': '' });
    await expect(session.work('archive', { archived: false })).rejects.toThrow('Move that away');
    await session.work('archive', { archived: true });
    rmSync(session.cwd, { recursive: true });
    await session.work('archive', { archived: false });
    expect([read(session.cwd, 'a.txt'), inside('branch', '--show-current')]).toEqual(['precious\n', 'main']);
    inside('commit', '-am', 'On main');
    await host.remove(session.id);
    expect(branchesOf(git)).toEqual(['feature', 'main']);
  });

  test('shows the worktree as it was left, and makes one that was deleted again from its branch', async () => {
    const { session, inside } = await started();
    writeFiles(session.cwd, { 'a.txt': 'by hand\n' });
    inside('commit', '-am', 'By hand');
    await session.work('archive', { archived: true });
    expect(await session.changed()).toEqual(['modified a.txt']);
    await session.work('archive', { archived: false });
    rmSync(session.cwd, { recursive: true });
    for (const archived of [true, false]) await session.work('archive', { archived });
    expect(read(session.cwd, 'a.txt')).toBe('by hand\n');
  });

  test('brings back a file that a new worktree would ignore', async () => {
    const { project, create } = await workingHost({ ...FILES, '.worktreeinclude': '.env' });
    writeFiles(project, { '.env': 'original' });
    const session = await create({ worktree: true });
    writeFiles(session.cwd, { '.env': 'edited', '.gitignore': '' });
    for (const archived of [true, false]) await session.work('archive', { archived });
    expect(read(session.cwd, '.env')).toBe('edited');
  });

  test('frees the worktree, and brings back its commits and uncommitted work', async () => {
    const { session, work, inside, directory, git } = await started();
    await work({ 'committed.txt': 'c\n' });
    inside('add', '.');
    inside('commit', '-m', 'Kept');
    await work({ 'a.txt': 'edited\n', 'new/file.txt': 'new\n', 'node_modules/x': '' });
    rmSync(join(session.cwd, 'src/b.txt'));
    const { 'node_modules/x': _, ...files } = filesIn(session.cwd);
    for (const round of [1, 2]) {
      expect(await session.work('archive', { archived: true })).toEqual({});
      expect([existsSync(session.cwd), await directory.list({ archived: false, limit: 9 })]).toEqual([false, []]);
      expect(await session.changed({ turn: 1 })).toEqual(['added committed.txt']);
      await expect(session.send()).rejects.toThrow('is archived');
      // Someone moves the branch meanwhile, which the work must not be mixed up with.
      if (round === 2) git('branch', '--force', session.worktree.branch, 'main');
      await session.work('archive', { archived: false });
      expect([filesIn(session.cwd), inside('log', '-1', '--format=%s')]).toEqual([files, 'Kept']);
    }
    await work({ 'more.txt': '' });
    expect((await session.work('undo')).done).toBe(true);
  });

  test('keeps a worktree with ignored files or with staged work that a snapshot lacks', async () => {
    const { session, inside } = await started();
    writeFiles(session.cwd, { 'a.txt': 'staged\n' });
    inside('add', 'a.txt');
    writeFiles(session.cwd, { 'a.txt': 'changed again\n', 'debug.log': 'x' });
    expect((await session.work('archive', { archived: true })).because).toBe(
      'it has files that have changed since they were staged (a.txt), and ignored files that are not caches (debug.log)',
    );
    await session.work('archive', { archived: false });
    expect(inside('show', ':a.txt')).toBe('staged');
  });

  test.each([false, true])(
    'deleting an archived session keeps its uncommitted work (project gone: %s)',
    async (gone) => {
      const { session, work, host, project } = await started();
      await work({ 'a.txt': 'precious\n' });
      await session.work('archive', { archived: true });
      if (gone) rmSync(project, { recursive: true });
      expect(await host.remove(session.id)).toMatchObject({ kept: session.cwd });
      expect(read(session.cwd, 'a.txt')).toBe('precious\n');
    },
  );
});

test("a fork of a worktree's session has its own, with the files as they are, and outlives its parent", async () => {
  const { session, work, host, open, git } = await started();
  await work({ 'a.txt': 'parent\n', 'new.txt': 'new\n' });
  const fork = await open(await host.fork(session.id, author(), { name: 'Other way' }));
  expect([fork.worktree.branch, fork.worktree.base, filesIn(fork.cwd)]).toEqual([
    'acphub/other-way',
    'main',
    filesIn(session.cwd),
  ]);
  expect(await fork.turn(() => writeFiles(fork.cwd, { 'a.txt': 'fork\n' }))).toEqual([
    expect.stringContaining(fork.cwd),
    'Go',
  ]);
  expect(read(session.cwd, 'a.txt')).toBe('parent\n');
  await expect(host.fork(fork.id, author(), { at: 1 })).rejects.toThrow('cannot take up its conversation from turn 1');
  await host.remove(session.id);
  for (const _ of [2, 1]) await fork.work('undo');
  expect(git('-C', fork.cwd, 'status', '--short')).toBe('');
});

test('sessions are pointed at a project that has been renamed', async () => {
  const rig = await workingHost(FILES);
  const { project, root, create, directory } = rig;
  addSubmodule(rig);
  const session = await create({ worktree: true });
  const land = () => session.work('land', { how: 'merge' });
  const plain = await create();
  await plain.turn(() => writeFiles(project, { 'mine.txt': '' }));
  const moved = join(root, 'renamed');
  await expect(plain.work('relocate', { cwd: root })).rejects.toThrow('is still there');
  renameSync(project, moved);
  await session.turn(() => writeFiles(session.cwd, { 'a.txt': 'new\n' }));
  expect(await session.events('remark')).toMatchObject([
    { title: expect.stringContaining('could not be snapshotted') },
  ]);
  await expect(land()).rejects.toThrow('--set FOLDER');
  await expect(session.work('relocate', { cwd: root })).rejects.toThrow('is not the repository');
  for (const each of [session, plain]) await each.work('relocate', { cwd: moved });
  expect(await directory.list({ cwd: moved, limit: 9 })).toHaveLength(2);
  await land();
  await plain.undo();
  expect([read(moved, 'a.txt'), existsSync(join(moved, 'mine.txt'))]).toEqual(['new\n', false]);
  plain.cwd = moved;
  expect((await plain.turn())[0]).toContain(`You now work in ${moved}`);
});
