import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

export const DRIVERS = ['claude', 'codex', 'acp'] as const;

/** How to run one agent. */
export interface Profile {
  name: string;
  driver: (typeof DRIVERS)[number];
  command: string;
  args: string[];
  env: Record<string, string>;
  /** Commands that a person runs to install the agent, and to log in to it. */
  install?: string;
  login?: string;
}

type Preset = Pick<Profile, 'driver' | 'command'> & Partial<Profile>;

const PRESETS: Record<string, Preset> = {
  claude: {
    driver: 'claude',
    command: 'claude',
    install: 'npm install -g @anthropic-ai/claude-code',
    login: 'claude auth login',
  },
  codex: { driver: 'codex', command: 'codex', install: 'npm install -g @openai/codex', login: 'codex login' },
  gemini: {
    driver: 'acp',
    command: 'gemini',
    args: ['--acp'],
    install: 'npm install -g @google/gemini-cli',
    login: 'gemini',
  },
  opencode: {
    driver: 'acp',
    command: 'opencode',
    args: ['acp'],
    install: 'npm install -g opencode-ai',
    login: 'opencode auth login',
  },
};

export const BUILT_IN_AGENTS = [...Object.keys(PRESETS), 'demo'];

/** The built-in profiles under the configured ones, field by field. */
export function resolveProfiles(configured: Record<string, Partial<Profile>>, demoScript: string): Profile[] {
  const demo: Preset = { driver: 'acp', command: process.execPath, args: [demoScript] };
  const presets = new Map(Object.entries({ ...PRESETS, demo }));
  return [...new Set([...presets.keys(), ...Object.keys(configured)])].map((name) => {
    const driver = configured[name]?.driver;
    const preset = presets.get(name) ?? (driver === 'acp' ? undefined : presets.get(driver ?? ''));
    return { name, driver: 'acp', command: name, args: [], env: {}, ...preset, ...configured[name] };
  });
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function isInstalled({ command, env }: Profile): boolean {
  const folders = command.includes('/') ? [''] : (env.PATH ?? process.env.PATH ?? '').split(delimiter);
  return folders.some((folder) => isExecutable(resolve(folder, command)));
}
