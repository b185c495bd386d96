// Random changes by an agent and by a person, against the promises of snapshots, patches and undo.
import { chmodSync, lstatSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { filesIn, makeRepository } from '../../../../test/kit/repository.ts';
import { workingHost } from '../../../../test/kit/working.ts';

const bytes = (text) => Buffer.from(text).toString('latin1');
/** With one character for each byte. The last is not UTF-8. */
const NAMES = [
  ...['a.txt', 'b.txt', 'src', 'src/c.txt', 'src/deep/d.txt', 'crlf.txt', 'with space', '-dash', ':(glob)*'],
  ...['new\nline', 'quote"and\\slash', 'tab\there', bytes('日本語.txt'), 'caf\xe9'],
];
const lines = (label, ending = '\n') => Array.from({ length: 30 }, (_, n) => `${label} ${n}${ending}`).join('');
const CONTENTS = [lines('x'), lines('y', '\r\n'), 'mixed\r\nendings\nhere', '', '\0\x01\xff\xfe binary', 'caf\xe9\n'];
const START = {
  'a.txt': lines('a'),
  'src/c.txt': lines('c'),
  'crlf.txt': lines('w', '\r\n'),
  'notes.txt': lines('n'),
  '.gitignore': '*.secret\n',
};

const name = fc.constantFrom(...NAMES);
const change = fc.oneof(
  fc.record({ op: fc.constant('write'), name, content: fc.constantFrom(...CONTENTS) }),
  fc.record({ op: fc.constantFrom('append', 'remove', 'chmod', 'symlink'), name }),
  fc.record({ op: fc.constant('rename'), name, to: name }),
  fc.record({ op: fc.constantFrom('stage', 'commit', 'stash'), name }),
);
const turn = fc.record({
  agent: fc.array(change, { minLength: 1, maxLength: 6 }),
  person: fc.array(change, { maxLength: 2 }),
});

function apply(folder, git, { op, name, to, content }) {
  const at = (path) => Buffer.from(`${folder}/${path}`, 'latin1');
  const isFolder = (path) =>
    path === '.' || (isFolder(dirname(path)) && lstatSync(at(path), { throwIfNoEntry: false })?.isDirectory());
  const stats = isFolder(dirname(name)) ? lstatSync(at(name), { throwIfNoEntry: false }) : undefined;
  function clear(path) {
    for (const [index] of path.split('/').entries()) {
      const part = path.split('/', index + 1).join('/');
      if (part === path || !isFolder(part)) rmSync(at(part), { recursive: true, force: true });
      if (part !== path) mkdirSync(at(part), { recursive: true });
    }
    return at(path);
  }
  if (op === 'write') writeFileSync(clear(name), content, 'latin1');
  else if (op === 'symlink') symlinkSync('notes.txt', clear(name));
  else if (op === 'stage') git.attempt(['add', '--all']);
  else if (op === 'commit')
    for (const args of [
      ['add', '--all'],
      ['commit', '-m', 'Work'],
    ])
      git.attempt(args);
  else if (op === 'stash') git.attempt(['stash', 'store', git.attempt(['stash', 'create']).stdout]);
  else if (op === 'remove' && stats) rmSync(at(name), { recursive: true });
  else if (op === 'append' && stats?.isFile()) writeFileSync(at(name), 'more\n', { flag: 'a' });
  else if (op === 'chmod' && stats?.isFile()) chmodSync(at(name), stats.mode ^ 0o111);
  else if (op === 'rename' && stats && !to.startsWith(name) && !name.startsWith(to)) renameSync(at(name), clear(to));
}

const gitState = (folder, git) => [
  readFileSync(join(folder, '.git/index'), 'latin1'),
  git('for-each-ref'),
  git('stash', 'list'),
  git('rev-parse', 'HEAD'),
  git('count-objects'),
];

test('patches reproduce turns, undo and redo lose nothing, and git is left as it was', {
  timeout: 300_000,
}, async () => {
  const rig = await workingHost();
  let runs = 0;
  const seen = { undone: 0, refused: 0 };
  const property = fc.asyncProperty(
    fc.boolean(),
    fc.array(turn, { minLength: 1, maxLength: 3 }),
    async (autocrlf, turns) => {
      const folder = join(rig.root, `run-${++runs}`);
      const git = makeRepository(folder, rig.user);
      git('config', 'core.autocrlf', String(autocrlf));
      git.commit(START);
      const session = await rig.create({ cwd: folder });
      /** Whatever the hub does in `work` leaves the user's index, refs, stash and objects alone. */
      async function unseenByGit(work) {
        const before = gitState(folder, git);
        const result = await work();
        expect(gitState(folder, git)).toEqual(before);
        return result;
      }

      const ends = [];
      for (const [index, { agent, person }] of turns.entries()) {
        // Node cannot copy a folder with names that are not UTF-8.
        const copy = `${folder}-before-${index}`;
        makeRepository(copy, rig.user);
        git.attempt(['-c', `alias.copy=!tar --exclude=.git -cf - . | tar -xf - -C ${copy}`, 'copy']);
        const before = filesIn(folder);
        const driver = await unseenByGit(() => session.send().then(session.prompted));
        for (const each of agent) apply(folder, git, each);
        await unseenByGit(async () => {
          driver.endTurn();
          await session.work('turns');
        });
        const after = filesIn(folder);
        ends.push({ before, after });

        const input = await session.patch({ turn: index + 1 });
        if (input.length > 0)
          expect(git.attempt(['-C', copy, 'apply', '--whitespace=nowarn'], { input }).stderr).toBe('');
        expect(filesIn(copy)).toEqual(after);

        for (const each of person) apply(folder, git, each);
        writeFileSync(join(folder, 'notes.txt'), `person ${index}\n`, { flag: 'a' });
        writeFileSync(join(folder, 'key.secret'), `secret ${index}`);
      }

      for (const [index, { before, after }] of ends.entries()) {
        const touched = Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path]);
        if (touched.length === 0) continue;
        const now = filesIn(folder);
        const { done } = await unseenByGit(() => session.undo({ turn: index + 1 }));
        seen[done ? 'undone' : 'refused']++;
        const undone = filesIn(folder);
        const untouchedSince = touched.every((path) => now[path] === after[path]);
        const clashes = Object.keys(now).some(
          (path) =>
            !(path in after) && touched.some((other) => other.startsWith(`${path}/`) || path.startsWith(`${other}/`)),
        );
        const movedSince = Object.keys({ ...now, ...after }).some(
          (path) => path in now !== path in after && path !== 'key.secret',
        );
        if (untouchedSince && !clashes && !movedSince)
          expect(touched.map((path) => undone[path])).toEqual(touched.map((path) => before[path]));
        if (!done) expect(undone).toEqual(now);
        // Whatever has been written since is still somewhere, if only under the name that its file had before.
        const contents = Object.values(undone).map((content) => content.replace(/^executable /, ''));
        for (const [path, content] of Object.entries(now)) {
          if (!touched.includes(path) && path in after) expect(undone[path], path).toBe(content);
          else if (content !== after[path] && !Object.values(after).includes(content) && !content.includes('more\n'))
            expect([...contents, after[path]?.replace(/^executable /, '')], path).toContain(
              content.replace(/^executable /, ''),
            );
        }
        if (!done) continue;
        expect(await unseenByGit(() => session.undo({ redo: true }))).toMatchObject({ turn: index + 1, done: true });
        expect(filesIn(folder)).toEqual(now);
      }
      await rig.host.remove(session.id);
    },
  );
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 14),
    numRuns: Number(process.env.RUNS ?? 25),
    endOnFailure: true,
  });
  expect(seen.undone).toBeGreaterThan(10);
  expect(seen.refused).toBeGreaterThan(0);
});
