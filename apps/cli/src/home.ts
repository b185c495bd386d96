import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { ErrorCode, HubError, messageOf } from '@acphub/protocol';

const folder = resolve(process.env.ACPHUB_HOME || join(homedir(), '.acphub'));

export const home = {
  folder,
  config: join(folder, 'config.json'),
  database: join(folder, 'acphub.db'),
  search: join(folder, 'search.db'),
  worktrees: join(folder, 'worktrees'),
  snapshots: join(folder, 'snapshots'),
  /** Copies of other machines' repositories, and files that are on their way. */
  shipping: join(folder, 'shipping'),
  /** For each worker of this home: its own snapshots and shipping, and how it reaches its hub. */
  workers: join(folder, 'workers'),
  wireLogs: join(folder, 'logs/wire'),
  /** The owner's tokens and one-time proofs, as files named after their hashes. */
  tokens: join(folder, 'tokens'),
  proofs: join(folder, 'proofs'),
  /** What sessions' host remembers about this machine: see `Marks`. */
  marks: join(folder, 'marks'),
  /** Says where the running hub is. */
  address: join(folder, 'hub.json'),
  /** A folder for the keeper of the hub, and one for that of each worker. */
  keepers: join(folder, 'keepers'),
  /** Exists if this home's hub last ran as a cluster's gateway. */
  gatewayMark: join(folder, 'gateway'),
  /** A page that sends a browser on to the dashboard, with a proof that signs it in. */
  signIn: join(folder, 'sign-in.html'),
  logs: join(folder, 'logs'),
};

/** Where the sign-in page goes for a browser that is a snap, which may read neither hidden folders nor /tmp. */
export const snapSignIn = (snap: string): string => join(homedir(), 'snap', snap, 'common/acphub-sign-in.html');

/** Runs `work`, and explains a refusal of the file system in terms of the home folder. */
export function inHome<Result>(work: () => Result): Result {
  try {
    for (const part of [home.logs, home.proofs]) mkdirSync(part, { recursive: true, mode: 0o700 });
    return work();
  } catch (error) {
    const { syscall, code = '' } = error as NodeJS.ErrnoException;
    if (!syscall) throw error;
    const problem = `The home folder ${folder} cannot be used (${messageOf(error)}).`;
    if (!['EROFS', 'EACCES', 'EPERM'].includes(code))
      throw new Error(`${problem} Make it a folder with free space, or set ACPHUB_HOME to another.`);
    throw new HubError(
      ErrorCode.forbidden,
      `${problem} Only a command that can write there is the hub's owner. Run it outside any sandbox, such as an agent's, or make the folder writable.`,
    );
  }
}

/** Writes beside `path` first, so that no reader ever sees half a file. */
export function writeWhole(path: string, text: string): void {
  const draft = `${path}.${process.pid}`;
  try {
    writeFileSync(draft, text, { mode: 0o600 });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

export function readJson<Value>(path: string): Value | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8'));
  } catch {
    return undefined;
  }
}
