// The few git settings that go along with a project, so that its copy ignores and writes the same files.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { GitSettings } from '@acphub/protocol';
import type { Git } from '../git.ts';

const ALWAYS = ['core.autocrlf', 'core.eol'];
/** So that an agent can commit on a machine where nobody has. */
const UNLESS_SET = ['user.name', 'user.email'];

export async function readSettings(git: Git): Promise<GitSettings> {
  const { XDG_CONFIG_HOME, HOME = '' } = git.env;
  const [listing, own, configured] = await Promise.all([
    git.find('config', '--get-regexp', `^(${[...ALWAYS, ...UNLESS_SET].join('|')})$`),
    git.value('rev-parse', '--path-format=absolute', '--git-path', 'info/exclude'),
    git.find('config', '--type=path', 'core.excludesFile'),
  ]);
  const files = [configured ?? join(XDG_CONFIG_HOME || join(HOME, '.config'), 'git/ignore'), own];
  const texts = await Promise.all(files.map((file) => readFile(file, 'utf8').catch(() => '')));
  const pairs = listing?.split('\n').map((line) => line.split(/ (.*)/, 2)) ?? [];
  return { config: Object.fromEntries(pairs), excludes: texts.join('\n') };
}

export async function applySettings(mirror: Git, { config, excludes }: GitSettings): Promise<void> {
  for (const key of [...ALWAYS, ...UNLESS_SET]) {
    const value = config[key];
    if (value && (ALWAYS.includes(key) || !(await mirror.find('config', key))))
      await mirror.run(['config', '--', key, value]);
  }
  await mkdir(join(mirror.cwd, '.git/info'), { recursive: true });
  await writeFile(join(mirror.cwd, '.git/info/exclude'), excludes);
}
