import { chmodSync, existsSync, readdirSync, renameSync, rmSync, statSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { workOfSteps } from '@acphub/protocol';
import { describe, expect, test } from 'vitest';
import { filesIn, makeRepository, read, writeFiles } from '../../../../test/kit/repository.ts';
import { planOf, workingHost } from '../../../../test/kit/working.ts';

const LINES = Array.from({ length: 20 }, (_, n) => `line ${n}\n`).join('');
const FILES = { 'a.txt': LINES, 'b.txt': 'b\n' };

async function started(files = FILES, options = {}) {
  const rig = await workingHost(files);
  return { ...rig, session: await rig.create(options) };
}

const editOf = (path) => ({
  type: 'update',
  update: {
    sessionUpdate: 'tool_call',
    toolCallId: path,
    title: 'Edit',
    kind: 'edit',
    status: 'completed',
    locations: [{ path }],
  },
});

describe("a turn's changes", () => {
  test('are what git says: edits, removals, new files and moves, by whatever means', async () => {
    const { session, project, directory } = await started({ ...FILES, 'gone.txt': 'x\n' });
    writeFiles(project, { 'mine.txt': 'made before the turn\n' });
    await session.turn(() => {
      renameSync(join(project, 'a.txt'), join(project, 'moved.txt'));
      rmSync(join(project, 'gone.txt'));
      writeFiles(project, { 'b.txt': 'b\nc\n', 'new/made.txt': 'made\n' });
    });
    expect(await session.changed({ turn: 1 })).toEqual([
      'modified b.txt',
      'deleted gone.txt',
      'renamed moved.txt',
      'added new/made.txt',
    ]);
    expect((await directory.get(session.id)).changes).toEqual({ files: 4, added: 2, removed: 1 });
    const { changes: range, shared } = await session.work('changes');
    expect(shared).toBe(true);
    expect(await session.work('fileDiff', { range, path: 'b.txt' })).toEqual({
      kind: 'text',
      hunks: [{ oldStart: 1, newStart: 1, lines: [' b', '+c'] }],
    });

    // Between turns, a shared folder is not looked at.
    writeFiles(project, { 'later.txt': 'private\n' });
    expect(await session.changed()).not.toContain('added later.txt');
    await expect(session.work('changes', { turn: 2 })).rejects.toThrow('There is no turn 2. Choose from 1 to 1.');
  });

  test('take in what a background subagent does after the turn has ended', async () => {
    const { session, project } = await started();
    const subagent = (status) => ({
      type: 'subagent',
      subagent: { id: 's', toolCallId: 's', title: 'Helper', status },
    });
    let agent;
    await session.turn((playing) => {
      agent = playing;
      agent.emit(subagent('running'));
    });
    await expect(session.undo()).rejects.toThrow('is at work in that folder');
    writeFiles(project, { 'late.txt': 'late\n' });
    agent.emit(subagent('completed'));
    expect(await session.changed({ turn: 1 })).toEqual(['added late.txt']);
  });

  test('are not those of a person who edits while a server that the turn left goes on', async () => {
    const { session, project } = await started();
    await session.turn((agent) => agent.emit({ type: 'background_changed', tasks: 1 }));
    writeFiles(project, { 'mine.txt': 'mine\n' });
    await session.turn();
    expect([await session.changed({ turn: 1 }), await session.changed({ turn: 2 })]).toEqual([[], []]);
  });

  test('are recorded when the hub stops during it', async () => {
    const { session, project, host } = await started();
    await session.send().then(session.prompted);
    writeFiles(project, { 'half.txt': 'half\n' });
    await host.close();
    expect(await session.events('turn_changed')).toMatchObject([{ changes: { files: 1 } }]);
  });

  test('have no path that is ignored at either end, and undo touches none', async () => {
    const { session, project } = await started({ ...FILES, '.gitignore': '.env\nbuild/\n*.o\n' });
    writeFiles(project, { '.env': 'SECRET', 'build/out': 'x', 'notes.md': 'mine', 'objects/x.o': '' });
    await session.turn(() =>
      writeFiles(project, { '.gitignore': 'notes.md\n*.o\n', '.env': 'CHANGED', 'objects/x.c': 'c' }),
    );
    expect(await session.changed({ turn: 1 })).toEqual(['modified .gitignore', 'added objects/x.c']);
    expect(String(await session.patch())).not.toMatch(/SECRET|CHANGED|mine/);
    await session.undo();
    expect(filesIn(project)).toEqual({
      ...FILES,
      '.gitignore': '.env\nbuild/\n*.o\n',
      '.env': 'CHANGED',
      'build/out': 'x',
      'notes.md': 'mine',
      'objects/x.o': '',
    });
  });

  test('have a tracked file that matches an ignore rule, and the files of submodules and nested repositories', async () => {
    const { root, user, project, git, create } = await workingHost({ ...FILES, 'kept.log': 'log\n' });
    makeRepository(join(root, 'library'), user, { 'lib.txt': 'lib\n' });
    git('-c', 'protocol.file.allow=always', 'submodule', 'add', '--quiet', join(root, 'library'), 'vendor');
    git.commit({ '.gitignore': '*.log\n' });
    const session = await create();
    await session.turn(() => {
      writeFiles(project, { 'kept.log': 'more\n', 'other.log': '', 'vendor/lib.txt': 'patched\n' });
      makeRepository(join(project, 'clone'), user, { 'c.txt': 'c\n' });
    });
    expect(await session.changed()).toEqual(['added clone/c.txt', 'modified kept.log', 'modified vendor/lib.txt']);
    await session.undo();
    expect(read(project, 'vendor/lib.txt')).toBe('lib\n');
  });

  test('show images, and name binary and huge files', async () => {
    const { session, project } = await started();
    await session.turn(() =>
      writeFiles(project, { 'p.png': '\0png', 'blob.bin': '\0\0', 'huge.txt': 'a line\n'.repeat(200_000) }),
    );
    const { changes: range } = await session.work('changes');
    const show = (path) => session.work('fileDiff', { range, path });
    expect(await show('p.png')).toEqual({ kind: 'image', mimeType: 'image/png', after: btoa('\0png') });
    expect(await show('blob.bin')).toEqual({ kind: 'binary', bytes: 2 });
    expect((await show('huge.txt')).kind).toBe('huge');
    expect((await session.patch()).length).toBeGreaterThan(1_600_000);
  });

  test("cannot be read through another session's snapshots", async () => {
    const { session, create, project } = await started();
    await session.turn(() => writeFiles(project, { 'b.txt': 'changed' }));
    const { changes: range } = await session.work('changes');
    await expect((await create()).work('changes', { range })).rejects.toThrow('no such snapshot');
  });
});

describe("a step's changes", () => {
  test('are what changed while it was in progress, through a pause between turns', async () => {
    const { session, project } = await started();
    const step = async (agent, files, ...statuses) => {
      writeFiles(project, files);
      agent.emit(planOf(...statuses));
      await session.work('turns');
    };
    await session.turn(async (agent) => {
      await step(agent, { 'before.txt': '0\n' }, 'in_progress', 'pending', 'pending');
      await step(agent, { 'one.txt': '1\n' }, 'completed', 'in_progress', 'pending');
      writeFiles(project, { 'two.txt': '2\n' });
    });
    expect(workOfSteps(await session.state()).map(({ time }) => time && [typeof time.ms, time.since])).toEqual([
      ['number', undefined],
      ['number', undefined],
      undefined,
    ]);
    await session.turn((agent) => step(agent, { 'more.txt': '2\n' }, 'completed', 'completed', 'pending'));
    expect(await session.changed({ step: 1 })).toEqual(['added one.txt']);
    expect(await session.changed({ step: 2 })).toEqual(['added more.txt', 'added two.txt']);
    await expect(session.changed({ step: 3 })).rejects.toThrow('Step 3 has not begun.');
  });

  test('are combined with those of the steps that one snapshot spans', async () => {
    const { session, project } = await started();
    await session.turn(async (agent) => {
      agent.emit(planOf('in_progress', 'pending'));
      await session.work('turns');
      writeFiles(project, { 'one.txt': '1\n' });
      agent.emit(planOf('completed', 'in_progress'));
      writeFiles(project, { 'two.txt': '2\n' });
      agent.emit(planOf('completed', 'completed'));
    });
    expect(workOfSteps(await session.state())).toMatchObject([
      { changes: { files: 2 }, combinedWith: [2] },
      { changes: { files: 2 }, combinedWith: [1] },
    ]);
  });
});

describe('undo', () => {
  test('asks before it deletes what may be the only copy of an ignored file', async () => {
    const { session } = await started({ ...FILES, '.gitignore': '.env' }, { worktree: true });
    writeFiles(session.cwd, { '.env': 'KEY=1' });
    await session.turn(() => renameSync(join(session.cwd, '.env'), join(session.cwd, 'settings.ini')));
    expect(await session.work('undo')).toMatchObject({
      done: false,
      unexplained: ['settings.ini'],
      skipped: [{ path: '.env', reason: 'ignored' }],
    });
  });

  test('puts back what it has written if git fails halfway', async () => {
    const { session, project, home, git } = await started({ 'a.txt': 'first\n', 'z.txt': 'last\n' });
    await session.turn(() => {
      writeFiles(project, { 'a.txt': 'changed\n' });
      rmSync(join(project, 'z.txt'));
    });
    const { token } = await session.work('undo', { preview: true });
    const [store] = readdirSync(join(home, 'snapshots'));
    // A filter that fails stands in for a disk that fills up.
    writeFiles(join(home, 'snapshots', store), { 'info/attributes': 'z.txt filter=full\n' });
    for (const [key, value] of [
      ['smudge', 'false'],
      ['required', 'true'],
    ])
      git('config', '--file', join(home, 'snapshots', store, 'config'), `filter.full.${key}`, value);
    await expect(session.work('undo', { confirm: token })).rejects.toThrow('are as they were');
    expect(filesIn(project)).toEqual({ 'a.txt': 'changed\n' });
  });

  test('keeps later edits and permissions, goes back turn by turn, and tells the agent once', async () => {
    const { session } = await started(FILES, { worktree: true });
    const { cwd } = session;
    await session.turn(() => writeFiles(cwd, { 'a.txt': `agent\n${LINES}` }), 'First');
    await session.turn(() => writeFiles(cwd, { 'new.txt': 'new\n' }));
    await session.turn();
    writeFiles(cwd, { 'a.txt': `agent\n${LINES}person\n` });
    chmodSync(join(cwd, 'a.txt'), 0o600);
    expect([(await session.work('undo')).turn, (await session.work('undo')).turn]).toEqual([2, 1]);
    expect(filesIn(cwd)).toEqual({ ...FILES, 'a.txt': `${LINES}person\n` });
    expect(statSync(join(cwd, 'a.txt')).mode & 0o777).toBe(0o600);
    await expect(session.work('undo')).rejects.toThrow('No turn has changes left to undo.');

    expect(await session.turn(undefined, '/compact')).toEqual(['/compact']);
    expect(await session.turn()).toEqual([
      expect.stringContaining('new.txt'),
      expect.stringMatching(/undone.*"First".*a\.txt/),
      'Go',
    ]);
    expect(await session.turn()).toEqual(['Go']);
    expect((await session.work('undo', { redo: true })).turn).toBe(1);
    expect(read(cwd, 'a.txt')).toBe(`agent\n${LINES}person\n`);
  });

  test('refuses whole on a conflict, and where it would overwrite an ignored file', async () => {
    const { session, project } = await started({ ...FILES, local: 'old\n' });
    await session.turn(() => writeFiles(project, { 'b.txt': 'agent\n', 'new.txt': 'new\n' }));
    await session.turn(() => rmSync(join(project, 'local')));
    writeFiles(project, { 'b.txt': 'person\n' });
    const before = filesIn(project);
    expect(await session.undo({ turn: 1 })).toMatchObject({ done: false, conflicts: ['b.txt'] });
    expect(filesIn(project)).toEqual(before);

    makeRepository(project, project)('rm', '--cached', 'local');
    writeFiles(project, { '.git/info/exclude': 'local\n', local: 'precious\n' });
    expect(await session.undo({ turn: 2 })).toMatchObject({ done: false, conflicts: ['local'] });
  });

  test('in a shared folder needs confirming for files that no edit call touched, and does only what was shown', async () => {
    const { session, project } = await started();
    await session.turn((agent) => {
      agent.emit(editOf(join(project, 'b.txt')));
      writeFiles(project, { 'b.txt': 'agent\n', 'a.txt': `someone\n${LINES}` });
    });
    const plan = await session.work('undo');
    expect(plan).toMatchObject({ done: false, unexplained: ['a.txt'] });
    writeFiles(project, { 'a.txt': `someone\n${LINES}more\n` });
    await expect(session.work('undo', { confirm: plan.token })).rejects.toThrow('have changed since that preview');

    await session.turn((agent) => {
      agent.emit(editOf(join(project, 'c.txt')));
      writeFiles(project, { 'c.txt': 'c\n' });
    });
    expect(await session.work('undo')).toMatchObject({ done: true, turn: 2 });
  });

  test('refuses while a turn runs in the folder, and for a turn that switched branches', async () => {
    const { session, create, project, git } = await started({ ...FILES, 'src/c.txt': 'c\n' });
    await session.turn(() => {
      git('switch', '--create', 'other');
      writeFiles(project, { 'b.txt': 'changed\n' });
    });
    await expect(session.undo()).rejects.toThrow('switched from main to other');
    await (await create({ cwd: join(project, 'src') })).send();
    await expect(session.undo()).rejects.toThrow('is at work in that folder');
  });
});

describe('awkward repositories', () => {
  test('one with no commit', async () => {
    const { session, project, git, create } = await started({});
    await session.turn(() => {
      writeFiles(project, { 'first.txt': 'first\n' });
    });
    await expect(create({ worktree: true })).rejects.toThrow('a git repository that has a commit');
    await session.turn(() => git.commit({ 'second.txt': 'second\n' }));
    await session.undo();
    expect(filesIn(project)).toEqual({ 'first.txt': 'first\n' });
  });

  test('one in the middle of a rebase', async () => {
    const { session, project, git } = await started();
    git('branch', 'topic');
    git.commit({ 'b.txt': 'main\n' });
    git('switch', 'topic');
    git.commit({ 'b.txt': 'topic\n' });
    git.attempt(['rebase', 'main']);
    const [files, status] = [filesIn(project), git('status')];
    await session.turn(() => writeFiles(project, { 'b.txt': 'resolved\n' }));
    expect(await session.changed()).toEqual(['modified b.txt']);
    await session.undo();
    expect([filesIn(project), git('status')]).toEqual([files, status]);
  });

  test('a subfolder of a monorepo shows only itself, and its patch applies from anywhere in the repository', async () => {
    const { project, git, create } = await workingHost({ 'apps/[web]/a.txt': 'a\n', 'apps/w/b.txt': 'b\n' });
    const session = await create({ cwd: join(project, 'apps/[web]') });
    await session.turn(() => writeFiles(project, { 'apps/[web]/a.txt': 'new\n', 'apps/w/b.txt': 'secret\n' }));
    expect(await session.changed()).toEqual(['modified apps/[web]/a.txt']);
    const input = await session.patch();
    await session.undo();
    expect(filesIn(project)).toEqual({ 'apps/[web]/a.txt': 'a\n', 'apps/w/b.txt': 'secret\n' });
    git.attempt(['-C', 'apps/[web]', 'apply'], { input });
    expect(read(project, 'apps/[web]/a.txt')).toBe('new\n');
    expect(await session.work('files', { query: 'TXT' })).toEqual({ paths: ['a.txt'] });
  });

  test('files in Git LFS and a 1 GB untracked file are named, and left alone', async (context) => {
    const { project, home, git, create } = await workingHost(FILES);
    if (git.attempt(['lfs', 'install', '--local']).failed && !process.env.CI) context.skip('git-lfs is not installed');
    git('lfs', 'track', '*.psd');
    git.commit({ 'art.psd': 'layers', 'same.psd': 'same' });
    const session = await create();
    await session.turn(() => {
      writeFiles(project, { 'art.psd': 'more layers', 'dump.sql': '', 'b.txt': 'changed\n' });
      truncateSync(join(project, 'dump.sql'), 2 ** 30);
    });
    const skipped = [
      { path: 'art.psd', reason: 'lfs' },
      { path: 'dump.sql', reason: 'large' },
    ];
    expect(await session.work('changes')).toMatchObject({ files: [{ path: 'b.txt' }], skipped });
    expect(await session.undo()).toMatchObject({ done: true, skipped });
    expect([read(project, 'art.psd'), read(project, 'b.txt'), statSync(join(project, 'dump.sql')).size]).toEqual([
      'more layers',
      'b\n',
      2 ** 30,
    ]);
    const stored = readdirSync(join(home, 'snapshots'), { recursive: true }).map(
      (path) => statSync(join(home, 'snapshots', path)).size,
    );
    expect(Math.max(...stored)).toBeLessThan(100_000);

    const inWorktree = await create({ worktree: true });
    expect(read(inWorktree.cwd, 'art.psd')).toBe('layers');
    await inWorktree.turn(() => writeFiles(inWorktree.cwd, { 'art.psd': 'redrawn' }));
    expect((await inWorktree.work('archive', { archived: true })).because).toContain(
      'files that snapshots leave out (art.psd)',
    );
  });

  test('a snapshot that fails is told of once, and fails no turn', async () => {
    const { session, project, home } = await started();
    writeFiles(home, { snapshots: 'a file where the folder should be' });
    for (const _ of [1, 2]) await session.turn(() => writeFiles(project, { 'b.txt': 'changed\n' }));
    expect((await session.events('turn_ended')).map(({ outcome }) => outcome.stopReason)).toEqual([
      'end_turn',
      'end_turn',
    ]);
    expect(await session.events('remark')).toMatchObject([
      { title: expect.stringContaining('could not be snapshotted') },
    ]);

    rmSync(join(home, 'snapshots'));
    await session.turn(() => writeFiles(project, { 'c.txt': 'c\n' }));
    // As in a home that was restored from a backup.
    rmSync(join(home, 'snapshots'), { recursive: true });
    await session.turn(() => writeFiles(project, { 'd.txt': 'd\n' }));
    expect(await session.work('changes')).toMatchObject({ files: [{ path: 'd.txt' }], partial: true });
    await expect(session.undo({ turn: 3 })).rejects.toThrow('A backup holds none');
  });

  test("the user's home, the hub's own files and a folder outside any repository are not snapshotted", async () => {
    const { root, user, home, create } = await workingHost();
    writeFiles(root, { 'plain/a.txt': 'a' });
    const outside = await create({ cwd: join(root, 'plain') });
    await outside.turn();
    await expect(outside.changed()).rejects.toThrow('is not in a git repository');
    expect(await outside.work('files', { query: '../' })).toEqual({ paths: [] });

    makeRepository(user, user);
    await (await create({ cwd: user })).turn();
    expect(existsSync(join(home, 'snapshots'))).toBe(false);

    makeRepository(root, user);
    const above = await create({ cwd: root });
    await above.turn(() => writeFiles(root, { 'user/key': 'k', 'home/own': 'o', 'plain/b.txt': 'b' }));
    expect(await above.changed()).toEqual(['added plain/b.txt']);
  });

  test("no hook, filter or monitor of the repository's runs, and no symlink is followed", async () => {
    const { root, session, project, git } = await started({ ...FILES, 'dir/key': 'tracked\n' });
    const alarm = `touch ${join(root, 'ran')}`;
    for (const key of ['core.fsmonitor', 'filter.x.clean', 'filter.x.smudge']) git('config', key, alarm);
    for (const hook of ['post-index-change', 'reference-transaction', 'post-checkout']) git.hook(hook, alarm);
    writeFiles(root, { 'outside/key': 'private\n' });
    await session.turn(() => {
      writeFiles(project, { '.gitattributes': '* filter=x\n', 'b.txt': 'c\n' });
      rmSync(join(project, 'dir'), { recursive: true });
      symlinkSync(join(root, 'outside'), join(project, 'dir'));
    });
    expect(String(await session.patch())).not.toContain('private');
    await session.undo();
    expect([existsSync(join(root, 'ran')), read(root, 'outside/key'), read(project, 'dir/key')]).toEqual([
      false,
      'private\n',
      'tracked\n',
    ]);
  });

  test("snapshots outlast the repository's own objects, and go with their session", async () => {
    const { session, project, home, host, git, create } = await started();
    const other = await create({ worktree: true });
    await session.turn(() => writeFiles(project, { 'b.txt': 'a secret\n' }));
    const secret = git('hash-object', 'b.txt');
    await other.turn(() => writeFiles(other.cwd, { 'a.txt': 'other\n' }));
    const { changes: range } = await other.work('changes');
    const store = join(home, 'snapshots', readdirSync(join(home, 'snapshots'))[0]);
    const isStored = () => !git.attempt(['--git-dir', store, 'cat-file', '-e', secret]).failed;
    expect(isStored()).toBe(true);
    await host.remove(session.id);
    expect(isStored()).toBe(false);

    rmSync(join(project, '.git'), { recursive: true });
    expect(String(await other.patch({ range }))).toContain('-line 19');
    await host.remove(other.id);
    expect(readdirSync(join(home, 'snapshots'))).toEqual([]);
  });
});
