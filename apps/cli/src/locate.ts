import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants } from 'node:fs';
import { createConnection } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Address, type Env, ErrorCode, HubError, inheritable, messageOf } from '@acphub/client';
import { spawnInBackground } from './background.ts';
import { CliError, ExitCode } from './exit-codes.ts';
import { home, inHome } from './home.ts';
import { script, stampOf, version } from './installation.ts';
import { HUB, type HubAddress, readAddress } from './keeper/files.ts';
import { newProof } from './owner-credentials.ts';
import { plain, warn } from './terminal/output.ts';

const START_DEADLINE_MS = 30_000;
const POLL_MS = 10;

export interface Target {
  /** Another hub than this home's. */
  url?: string;
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/**
 * This home's hub, if it is up. Its processes are checked as well as its port: a killed keeper leaves the address file
 * behind, and another program that has taken the port must not be sent a proof.
 */
export async function runningHub(): Promise<HubAddress | undefined> {
  const address = readAddress();
  if (!address) return undefined;
  // Between two hubs nobody accepts connections, and those of a command that polls would fill the socket's queue.
  if (address.keeperPid && isAlive(address.keeperPid) && !isAlive(address.pid)) return undefined;
  // A sandbox may hide both processes. So its refusals are looked for first, or the hub would seem to be absent.
  inHome(() => accessSync(home.proofs, constants.W_OK));
  const { hostname, port } = new URL(address.url);
  const socket = createConnection(Number(port), hostname.replace(/^\[|\]$/g, ''));
  const listening = await once(socket, 'connect').catch(({ code }) => {
    if (code !== 'EPERM' && code !== 'EACCES') return undefined;
    const message = `This command may not connect to the hub at ${address.url}. Run it outside any sandbox, such as an agent's.`;
    throw new HubError(ErrorCode.forbidden, message);
  });
  socket.destroy();
  return listening && isAlive(address.pid) && isAlive(address.keeperPid ?? address.pid) ? address : undefined;
}

/** Refuses a hub of version 0.1.0, which has no keeper. */
export function assertCurrent(address: HubAddress): HubAddress {
  if (address.keeperPid) return address;
  const message =
    'The running hub is from an earlier version of acphub, which cannot hand its agents over. Run `acphub stop` once, then try again.';
  throw new HubError(ErrorCode.unavailable, message);
}

let versionChecked = false;

/** After an upgrade in place, the hub is replaced. Another installation's is left alone, or the two would take turns. */
async function upToDate(hub: HubAddress): Promise<HubAddress> {
  if (versionChecked) return hub;
  versionChecked = true;
  const stamp = stampOf(script);
  if (stamp === stampOf(hub.script) && stamp !== hub.stamp) {
    const { replace } = await import('./keeper/replace.ts');
    await replace(HUB).catch((error) => warn(`acphub: ${plain(messageOf(error))}`));
    return ensureHub();
  }
  if (hub.version !== version)
    warn(
      `acphub: The hub runs acphub ${hub.version}, and this is ${version}. \`acphub restart\` changes it to this one, and keeps its turns running.`,
    );
  return hub;
}

/** This home's hub, which is started in the background if it is not running. */
export async function ensureHub(): Promise<HubAddress> {
  let nextAttemptAt = 0;
  let failure: string | undefined;
  let own: ChildProcess | undefined;
  let timeoutMessage = `The hub did not start in time. See ${home.logs}.`;
  for (const deadline = Date.now() + START_DEADLINE_MS; Date.now() < deadline && !failure; await sleep(POLL_MS)) {
    const address = await runningHub();
    // Another command's hub has won. Ours is ended, or it could start late, after the user has stopped that one.
    if (address && address.keeperPid !== own?.pid) own?.kill();
    if (address) return upToDate(assertCurrent(address));
    if (process.env.ACPHUB_WORKER_HOME === home.folder) {
      const message = 'This command runs on a worker, where there is no hub. Give --url, and a token in ACPHUB_TOKEN.';
      throw new HubError(ErrorCode.unavailable, message);
    }
    if (Date.now() < nextAttemptAt) continue;
    if (readAddress() && (await import('./keeper/replace.ts')).underLiveKeeper(HUB)) {
      timeoutMessage = `The hub's keeper is running, but the hub has not come back. See ${home.logs}.`;
      continue;
    }
    nextAttemptAt = Number.POSITIVE_INFINITY;
    spawnInBackground(['serve'], (hub) => (own = hub)).then(
      ({ code, message }) => {
        // A hub that found the home taken lost a race: to one that is starting, or to one that is just stopping.
        if (code !== ExitCode.alreadyRunning) failure = message;
        nextAttemptAt = Date.now() + 1000;
        timeoutMessage = `A hub has ${home.folder} but cannot be reached from here. If this is a sandbox, run the command outside it.`;
      },
      (error) => {
        failure = error.message;
      },
    );
  }
  throw new HubError(ErrorCode.unavailable, failure ?? timeoutMessage);
}

export const remoteUrl = ({ url }: Target): string | undefined => url ?? (process.env.ACPHUB_URL || undefined);

/** This command's environment, for the agents of its own hub. Another hub is never told. */
export const localEnv = (target: Target): Env | undefined => (remoteUrl(target) ? undefined : inheritable(process.env));

function remoteAddress(url: string): Address {
  if (!URL.canParse(url) || !/^(http|ws)s?:$/.test(new URL(url).protocol)) {
    throw new CliError(ExitCode.usage, `"${url}" is not a hub's address. Give one such as https://hub.example.com.`);
  }
  // A proof for this home is never sent to another hub.
  const token = process.env.ACPHUB_TOKEN?.trim();
  if (!token)
    throw new CliError(
      ExitCode.usage,
      'Another hub needs its own token. Put it in ACPHUB_TOKEN. In a link, it follows "#token=".',
    );
  return { url, token };
}

/** How to find the hub before each attempt to connect. This home's hub is started if `mayStart` says so. */
export function addressOf(target: Target, mayStart: () => boolean): () => Promise<Address> {
  const url = remoteUrl(target);
  const remote = url && remoteAddress(url);
  return async () => {
    if (remote) return remote;
    const hub = mayStart() ? await ensureHub() : await runningHub();
    if (!hub) throw new HubError(ErrorCode.unavailable, 'The hub is not running. Start it with `acphub serve`.');
    return { url: assertCurrent(hub).url, token: newProof() };
  };
}
