import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import type { Env } from '@acphub/protocol';

export const DRIVERS = ['claude', 'codex', 'acp'] as const;

/** How to run one agent. */
export interface Profile {
  name: string;
  driver: (typeof DRIVERS)[number];
  command: string;
  args: string[];
  env: Env;
  /** The hub's environment, and that of whoever made the session. `env` overrides it. */
  inherited?: Env;
  /** The id of the ACP authentication method to call when the agent asks for one. */
  authMethod?: string;
  /** Commands that a person runs to install the agent, and to log in to it. */
  install?: string;
  login?: string;
  /** Worked out for one launch of Codex: a key to log in with, and the settings of the `--profile` in `args`. */
  codex?: { apiKey?: string; settings?: Record<string, unknown> };
}

export const envOf = ({ inherited, env }: Pick<Profile, 'env' | 'inherited'>): Env => ({ ...inherited, ...env });

/** The agent's own login command, unless the profile has a program or variables that only `acphub login` would use. */
export function loginCommand({ name, command, env, login }: Profile): string {
  return login?.split(' ')[0] === command && Object.keys(env).length === 0 ? login : `acphub login ${name}`;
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
  qwen: {
    driver: 'acp',
    command: 'qwen',
    args: ['--acp'],
    install: 'npm install -g @qwen-code/qwen-code',
    login: 'qwen',
  },
  copilot: {
    driver: 'acp',
    command: 'copilot',
    args: ['--acp'],
    install: 'npm install -g @github/copilot',
    login: 'copilot login',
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

export function isInstalled(profile: Pick<Profile, 'command' | 'env' | 'inherited'>): boolean {
  const { command } = profile;
  const folders = command.includes('/') ? [''] : (envOf(profile).PATH ?? '').split(delimiter);
  return folders.some((folder) => isExecutable(resolve(folder, command)));
}
