import { setTimeout as sleep } from 'node:timers/promises';
import { type HubClient, type SessionSummary, withRetry } from '@acphub/client';
import { type CommonOptions, withClient } from '../connect.ts';
import { CliError, ExitCode } from '../exit-codes.ts';
import { HUB, readAddress, titleOf } from '../keeper/files.ts';
import { keeperGone, namesWithKeepers, underLiveKeeper } from '../keeper/replace.ts';
import { isAlive, remoteUrl, runningHub } from '../locate.ts';
import { oneLine, report, warn } from '../terminal/output.ts';

type StopOptions = CommonOptions & { wait?: boolean };

const POLL_MS = 50;

function awaitedIn({ id, name, turnStartedAt, asks, worker }: SessionSummary): string[] {
  // A gateway leaves the workers' turns running.
  if (!turnStartedAt || worker) return [];
  const request = asks[0] && `, which waits for an answer (\`acphub status ${id.slice(0, 8)}\`): ${asks[0].title}`;
  return [oneLine(`Waiting for the turn of "${name}"${request ?? '.'}`)];
}

function tellWhatIsAwaited(client: HubClient): void {
  warn(
    'The hub takes no new turn, and stops when those that run have ended, even if you leave this command. `acphub stop` interrupts them.',
  );
  const overview = client.overview();
  let told: string[] = [];
  overview.subscribe(() => {
    const awaited = overview.get()?.flatMap(awaitedIn) ?? [];
    for (const line of awaited) if (!told.includes(line)) warn(line);
    told = awaited;
  });
}

const stopByRequest = (options: StopOptions) =>
  withClient({ ...options, start: false }, async (client) => {
    await client.request('_acphub/stop', { wait: options.wait });
    if (options.wait && !options.json) tellWhatIsAwaited(client);
    // The hub closes its connections last, once its agents are gone and its home is free for another.
    // A restart closes them too. For this home's hub, `stopHere` goes on to wait for the keeper's exit.
    await client.status.until(({ state, intent }) => (remoteUrl(options) ? intent === 'stopping' : state !== 'open'));
  });

/** For a hub of version 0.1.0 that was running before an upgrade, which this version cannot sign in to. */
async function stopBySignal(pid: number, { wait }: StopOptions) {
  if (wait) {
    const message = 'This earlier hub cannot be asked to wait. Once its turns have ended, run `acphub stop`.';
    throw new CliError(ExitCode.conflict, message);
  }
  process.kill(pid, 'SIGTERM');
  while (isAlive(pid) && readAddress()?.pid === pid) await sleep(POLL_MS);
}

/** Stops this home's hub, or signals its keeper if that is between two hubs. Resolves to whether anything was running. */
async function stopHere(options: StopOptions): Promise<boolean> {
  let hub = await runningHub();
  if (hub && !hub.keeperPid) return stopBySignal(hub.pid, options).then(() => true);
  const keeperPid = underLiveKeeper(HUB)?.keeperPid;
  while (!hub && options.wait && underLiveKeeper(HUB)) hub = await sleep(POLL_MS).then(runningHub);
  if (hub) await stopByRequest(options);
  else if (keeperPid && !options.wait) process.kill(keeperPid, 'SIGTERM');
  // A hub that restarts meanwhile leaves the stopping to the next.
  await keeperGone(HUB, keeperPid);
  return Boolean(hub || keeperPid);
}

export async function stop(options: StopOptions) {
  const stopped = remoteUrl(options)
    ? await stopByRequest(options).then(() => true)
    : await withRetry(() => stopHere(options), { waitMs: POLL_MS, tries: 3 });
  report(options, { stopped }, stopped ? 'The hub has stopped.' : 'The hub is not running.');
  for (const name of remoteUrl(options) ? [] : namesWithKeepers())
    if (name !== HUB)
      warn(
        `${titleOf(name)} is still running here. To stop it, send SIGTERM to process ${underLiveKeeper(name)?.keeperPid}.`,
      );
}
