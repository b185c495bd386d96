import { randomBytes } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { messageOf } from '@acphub/client';

const folder = resolve(process.env.ACPHUB_HOME || join(homedir(), '.acphub'));

export const home = {
  folder,
  config: join(folder, 'config.json'),
  database: join(folder, 'acphub.db'),
  search: join(folder, 'search.db'),
  worktrees: join(folder, 'worktrees'),
  wireLogs: join(folder, 'logs/wire'),
  token: join(folder, 'token'),
  lock: join(folder, 'hub.lock'),
  /** Says where the running hub is. */
  address: join(folder, 'hub.json'),
  /** Exists if this home's hub last ran as a cluster's gateway. */
  gatewayMark: join(folder, 'gateway'),
  /** A page that sends a browser on to the dashboard, signed in. */
  signIn: join(folder, 'sign-in.html'),
  logs: join(folder, 'logs'),
};

/** Runs `work`, and explains a refusal of the file system in terms of the home folder. */
export function inHome<Result>(work: () => Result): Result {
  try {
    mkdirSync(home.logs, { recursive: true, mode: 0o700 });
    return work();
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall) throw error;
    throw new Error(
      `The home folder ${folder} cannot be used (${messageOf(error)}). Make it writable and free some space, or set ACPHUB_HOME to another.`,
    );
  }
}

/** Writes beside `path` first, so that no reader ever sees half a file. */
function writeWhole(path: string, text: string, publish: (draft: string, path: string) => void) {
  const draft = `${path}.${process.pid}`;
  try {
    writeFileSync(draft, text, { mode: 0o600 });
    publish(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

export function ownerToken(): string {
  if (!existsSync(home.token)) {
    try {
      // A link fails if another command has made the token meanwhile; theirs then stands.
      inHome(() => writeWhole(home.token, `${randomBytes(32).toString('base64url')}\n`, linkSync));
    } catch (error) {
      if (!existsSync(home.token)) throw error;
    }
  }
  const token = readFileSync(home.token, 'utf8').trim();
  if (/^[\w-]{20,}$/.test(token)) return token;
  throw new Error(
    `${home.token} does not hold a token of 20 or more letters, digits, - and _. Delete it to get a new one.`,
  );
}

export interface HubAddress {
  pid: number;
  url: string;
}

export const writeAddress = (address: HubAddress) =>
  inHome(() => writeWhole(home.address, JSON.stringify(address), renameSync));

export function readAddress(): HubAddress | undefined {
  try {
    return JSON.parse(readFileSync(home.address, 'utf8'));
  } catch {
    return undefined;
  }
}
