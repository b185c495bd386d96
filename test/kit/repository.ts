import { chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execaSync } from 'execa';

/** Writes files, by their paths below a folder. */
export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export const read = (...path) => readFileSync(join(...path), 'utf8');

/** A person's git settings, in a scratch home. */
export const writeGitConfig = (home, more = '') =>
  writeFileSync(
    join(home, '.gitconfig'),
    `[user]\nname = Test User\nemail = user@example.com\n[init]\ndefaultBranch = main\n${more}`,
  );

/** A new repository in `folder`, with these files committed if there are any. Returns its git. */
export function makeRepository(folder, home, files = {}) {
  mkdirSync(folder, { recursive: true });
  const env = { PATH: '/usr/local/bin:/usr/bin:/bin', HOME: home, GIT_OPTIONAL_LOCKS: '0' };
  const run = (args, options) => execaSync('git', args, { cwd: folder, env, extendEnv: false, ...options });
  const git = (...args) => run(args).stdout;
  git.attempt = (args, options) => run(args, { reject: false, ...options });
  git.commit = (changed, message = 'Change') => {
    writeFiles(folder, changed);
    git('add', '--all');
    git('commit', '--quiet', '--message', message);
  };
  git.hook = (name, script) => {
    writeFiles(folder, { [`.git/hooks/${name}`]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(folder, '.git/hooks', name), 0o755);
  };
  git('init', '--quiet', '--initial-branch=main');
  if (Object.keys(files).length > 0) git.commit(files, 'Start');
  return git;
}

/** The hub's project folder as a repository. */
export function projectRepository(hub, files = { 'a.txt': 'one\ntwo\nthree\n' }) {
  writeGitConfig(hub.userHome);
  return makeRepository(hub.cwd, hub.userHome, files);
}

/** Every file and symlink below a folder, less `.git`, with one character for each byte of names and contents. */
export function filesIn(folder, below = '') {
  const at = (path) => Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(path, 'latin1')]);
  const names = readdirSync(at(below), 'latin1').filter((name) => name !== '.git');
  return Object.fromEntries(
    names.sort().flatMap((name) => {
      const path = below + name;
      const stats = lstatSync(at(path));
      if (stats.isDirectory()) return Object.entries(filesIn(folder, `${path}/`));
      if (stats.isSymbolicLink()) return [[path, `link to ${readlinkSync(at(path), 'latin1')}`]];
      return [[path, `${stats.mode & 0o100 ? 'executable ' : ''}${readFileSync(at(path), 'latin1')}`]];
    }),
  );
}
