// Asking a keeper of this home for another hub or worker.
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { ErrorCode, HubError } from '@acphub/client';
import { isLocked } from '@acphub/store/lock';
import { CliError, ExitCode } from '../exit-codes.ts';
import { home, inHome, writeWhole } from '../home.ts';
import { script } from '../installation.ts';
import { filesOf, type RestartRequest, type Running, readRunning, titleOf } from './files.ts';

const POLL_MS = 10;
const DEADLINE_MS = 45_000;

/**
 * The hub or worker of this name if its keeper is alive, even between two of its processes. The keeper's lock is the
 * test, because a dead keeper's pid may be another program's by now.
 */
export function underLiveKeeper(name: string): (Running & { keeperPid: number }) | undefined {
  const { keeperLock } = filesOf(name);
  const running = existsSync(keeperLock) && isLocked(keeperLock) ? readRunning(name) : undefined;
  return running?.keeperPid ? { ...running, keeperPid: running.keeperPid } : undefined;
}

export const namesWithKeepers = (): string[] =>
  (existsSync(home.keepers) ? readdirSync(home.keepers) : []).filter(underLiveKeeper);

export async function keeperGone(name: string, keeperPid: number | undefined): Promise<void> {
  while (keeperPid && underLiveKeeper(name)?.keeperPid === keeperPid) await sleep(5 * POLL_MS);
}

/** Resolves once a process of this command's installation serves in place of the one that does now. */
export async function replace(name: string): Promise<Running> {
  const files = filesOf(name);
  const gone = new HubError(ErrorCode.unavailable, `${titleOf(name)} has stopped. See ${home.logs}.`);
  const before = underLiveKeeper(name);
  if (!before) throw gone;
  inHome(() => {
    rmSync(files.refusal, { force: true });
    writeWhole(files.request, JSON.stringify({ node: process.execPath, script } satisfies RestartRequest));
  });
  process.kill(before.keeperPid, 'SIGUSR2');

  for (const deadline = Date.now() + DEADLINE_MS; Date.now() < deadline; await sleep(POLL_MS)) {
    const now = readRunning(name);
    if (now?.keeperPid !== before.keeperPid) throw gone;
    if (existsSync(files.refusal))
      throw new CliError(
        ExitCode.failed,
        `${titleOf(name)} was not replaced, because the next one cannot start: ${readFileSync(files.refusal, 'utf8')}`,
      );
    if (now.pid !== before.pid) return now;
  }
  throw new HubError(
    ErrorCode.unavailable,
    `${titleOf(name)} has not come back yet, and its agents wait. See ${home.logs}.`,
  );
}
