import { join } from 'node:path';
import type { AgentConnection, ConnectOptions } from '@acphub/agents';
import type { KeeperClient } from '@acphub/keeper';
import {
  type Caller,
  ErrorCode,
  type Failure,
  type HostDirectory,
  type HostJournal,
  type Log,
  RETRY_ADVICE,
} from '@acphub/protocol';
import type { Snapshots } from '@acphub/workspace';
import type { createActor } from 'xstate';
import type { Alarms } from './runtime/alarms.ts';
import type { Environments, Layer } from './runtime/environments.ts';
import type { Marks } from './runtime/marks.ts';
import type { SessionSettings } from './settings.ts';
import type { Ledgers } from './work/ledger.ts';

/** What a host is given of the world. */
export interface HostEdges {
  journal: HostJournal;
  directory: HostDirectory;
  log: Log;
  keeper: KeeperClient;
  /** This machine's name, unless it is the hub's own. */
  worker?: string;
  privatePaths: string[];
  /** The user's home folder and the hub's, which are never snapshotted. */
  homes?: string[];
  /** Hosts may share a home. Each has `snapshots` and `shipping` to itself. */
  folders: { worktrees: string; snapshots: string; shipping: string; wireLogs: string; marks: string };
  /** Read anew for every agent that starts. */
  settings(): SessionSettings;
  /** The hub's own layer of every agent's environment. */
  environment(): Promise<Layer>;
  /** The journal refuses a session's commits, so its agent is made to wait. */
  onStalled?(sessionId: string, reason: string): void;
  /** What ended the turns that `recover` finds without an agent, if that is known. */
  cutOffBy?: Failure;
  connect?: (options: ConnectOptions) => AgentConnection;
  clock?: NonNullable<Parameters<typeof createActor>[1]>['clock'];
}

/** That, and what the host's sessions share. */
export interface SessionEdges extends HostEdges {
  environments: Environments;
  marks: Marks;
  snapshots: Snapshots;
  ledgers: Ledgers;
  /** For retries that wait for a usage limit to reset. */
  alarms: Alarms;
}

export const hostTitle = ({ worker }: Pick<HostEdges, 'worker'>): string =>
  worker ? `The worker ${worker}` : 'The hub';

/** The failure of a turn that was running when its host died. `how` goes on with the sentence. */
export const stoppedUnexpectedly = (host: Pick<HostEdges, 'worker'>, how?: string): Failure => ({
  code: ErrorCode.unavailable,
  message: `${hostTitle(host)} stopped unexpectedly during this turn${how ? `, ${how}` : ''}. ${RETRY_ADVICE}`,
});

export const wireLogPath = ({ wireLogs }: HostEdges['folders'], id: string) => join(wireLogs, `${id}.jsonl`);

/** The settings, with each profile over the environment that this caller's sessions would have. */
export async function settingsFor({ settings, environments }: SessionEdges, caller?: Caller): Promise<SessionSettings> {
  const { profiles, ...rest } = settings();
  const inherited = await environments.ofCaller(caller?.env);
  return { ...rest, profiles: profiles.map((profile) => ({ ...profile, inherited })) };
}
