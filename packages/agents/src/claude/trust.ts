// In its terminal, Claude asks before it runs anything of a new project's. `claude -p` does not, so the hub has to.
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { mainCheckout, projectRoot } from '../paths.ts';
import type { Profile } from '../profiles.ts';
import { stateFile, userHome } from './folders.ts';

/** The settings that name a program, or can make Claude run one. */
const RUNS_SOMETHING = /^(hooks|env|statusLine|fileSuggestion)$|(Helper|Refresh|Export|Plugins|Marketplaces|Command)$/;

const ancestors = (folder: string): string[] =>
  folder === dirname(folder) ? [folder] : [folder, ...ancestors(dirname(folder))];

/** Whether a JSON file passes the test. One that cannot be parsed here passes, since Claude might still accept it. */
function has(file: string, test: (content: Record<string, unknown>) => boolean): boolean {
  try {
    return existsSync(file) && test(JSON.parse(readFileSync(file, 'utf8')));
  } catch {
    return true;
  }
}

const isSet = (value: unknown) => Boolean(value) && Object.keys(Object(value)).length > 0;
const runsSomething = (settings: object) =>
  Object.entries(settings).some(([key, value]) => RUNS_SOMETHING.test(key) && isSet(value));

function automationIn(folder: string): string[] {
  const own = join(folder, '.claude');
  const skills = join(own, 'skills');
  const plugins = existsSync(`${skills}/.`)
    ? readdirSync(skills).map((name) => join(skills, name, '.claude-plugin'))
    : [];
  const settings = ['settings.json', 'settings.local.json'].map((name) => join(own, name));
  return [...settings.filter((file) => has(file, runsSomething)), ...plugins.filter(existsSync)];
}

function trustedByClaude(profile: Profile, folders: string[]): boolean {
  try {
    const { projects } = JSON.parse(readFileSync(stateFile(profile), 'utf8'));
    return folders.some((folder) => projects[folder]?.hasTrustDialogAccepted === true);
  } catch {
    return false;
  }
}

/** The files of a project that would run something as the agent starts, unless the agent trusts that project already. */
export function projectAutomation(profile: Profile, folder: string): { project: string; files: string[] } | undefined {
  if (profile.driver !== 'claude' || !existsSync(folder)) return undefined;
  const cwd = realpathSync(folder);
  const root = projectRoot(cwd);
  const project = mainCheckout(root);
  const upwards = ancestors(cwd);
  // Trust in a parent folder does not cover a repository inside it, which may have been cloned from anyone.
  const covering = existsSync(join(root, '.git')) ? upwards.slice(0, upwards.indexOf(root) + 1) : upwards;
  const home = userHome(profile);
  const files = [
    ...[...new Set([cwd, root, project])].filter((each) => each !== home).flatMap(automationIn),
    ...upwards
      .filter((each) => !ancestors(home).includes(each) || each === cwd)
      .map((each) => join(each, '.mcp.json'))
      .filter((file) => has(file, ({ mcpServers }) => isSet(mcpServers))),
  ];
  return files.length === 0 || trustedByClaude(profile, [...covering, folder, project])
    ? undefined
    : { project, files };
}
