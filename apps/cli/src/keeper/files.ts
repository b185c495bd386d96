// How commands find the hub or a worker of this home, and speak to its keeper.
import { join } from 'node:path';
import { CliError, ExitCode } from '../exit-codes.ts';
import { home, readJson } from '../home.ts';

export const HUB = 'hub';
/** The keeper's note of a `--nats` that holds a password. */
export const NATS_NOTE = 'nats';

export function workerName(name: string): string {
  if (/^[\w-]{1,64}$/.test(name)) return `worker-${name}`;
  throw new CliError(ExitCode.usage, `"${name}" cannot name a worker. Use letters, digits, - and _.`);
}

export const titleOf = (name: string) => `The ${name.replace('-', ' ')}`;

/** Written by each hub or worker once it serves. It stays while its keeper starts the next. */
export interface Running {
  pid: number;
  /** Absent for version 0.1.0, which has no keeper and none of the fields that follow. */
  keeperPid?: number;
  version: string;
  /** The command that it was started from, and `stampOf` that command at the time. */
  script: string;
  stamp?: string;
}

export interface HubAddress extends Running {
  /** Plain HTTP on this machine. */
  url: string;
  /** Where browsers and invitations lead. */
  publicUrl: string;
  /** The port that the hub was given, the one that it listens on, and on which host. */
  port: { wanted: number; actual: number; host: string };
  gateway: boolean;
}

export interface RestartRequest {
  node: string;
  script: string;
}

export function filesOf(name: string) {
  const folder = join(home.keepers, name);
  return {
    folder,
    running: name === HUB ? home.address : join(folder, 'running.json'),
    /** The first is held by the hub or the worker, and the second by its keeper. */
    lock: join(home.folder, `${name}.lock`),
    keeperLock: join(folder, 'lock'),
    agents: join(folder, 'agents'),
    /** A `RestartRequest` for the keeper's next SIGUSR2, and why it was refused. */
    request: join(folder, 'restart.json'),
    refusal: join(folder, 'refusal.txt'),
    /** Why the last keeper's hubs failed to start, if that made it give up. */
    gaveUp: join(folder, 'gave-up.json'),
  };
}

export const readRunning = (name: string) => readJson<Running>(filesOf(name).running);
export const readAddress = () => readJson<HubAddress>(home.address);

export function alreadyRunning(name: string): CliError {
  const other = readAddress();
  const where = other ? ` at ${other.url} (pid ${other.pid})` : '';
  return new CliError(
    ExitCode.alreadyRunning,
    name === HUB
      ? `A hub is already running for ${home.folder}${where}. Use it, or stop it with \`acphub stop\`.`
      : `${titleOf(name)} is already running here. Choose another --name.`,
  );
}
