import { isInstalled, type Profile } from '@acphub/agents';
import { ErrorCode, HubError } from '@acphub/protocol';

/** In seconds. */
export interface Timeouts {
  /** For an agent to start, or to take a new setting. */
  start: number;
  /** For an agent to end a cancelled turn, before it is replaced. */
  cancel: number;
  /** Until an idle agent is put to sleep. */
  idle: number;
  /** For a worktree's setup command, and for the hooks of a landing. */
  setup: number;
}

export const DEFAULT_TIMEOUTS: Timeouts = { start: 60, cancel: 5, idle: 1800, setup: 600 };

export interface SessionSettings {
  profiles: Profile[];
  defaultAgent?: string;
  timeouts: Timeouts;
  maxAgents: number;
  /** By the project's folder. */
  projects?: Record<string, { setup?: string }>;
}

export const defaultAgentOf = ({ profiles, defaultAgent }: SessionSettings): string =>
  defaultAgent ?? profiles.find((profile) => profile.name !== 'demo' && isInstalled(profile))?.name ?? 'demo';

export function findProfile({ profiles }: SessionSettings, name: string): Profile {
  const profile = profiles.find((each) => each.name === name);
  if (profile) return profile;
  const names = profiles.map((each) => each.name).join(', ');
  const message = `There is no agent "${name}". Choose from ${names}, or add it to "agents" in config.json.`;
  throw new HubError(ErrorCode.invalidParams, message);
}
