// How a hub or a worker starts and ends as a keeper's child.
import { rmSync, statSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { connectToKeeper, STOP_SIGNALS, unlessRefused } from '@acphub/keeper';
import type { Log } from '@acphub/protocol';
import { acquireLock } from '@acphub/store/lock';
import { inHome, readJson, writeWhole } from '../home.ts';
import type { Config } from '../hub/config.ts';
import { openLog } from '../hub/log.ts';
import { script, stampOf, version } from '../installation.ts';
import { isAlive } from '../locate.ts';
import { warn } from '../terminal/output.ts';
import { alreadyRunning, filesOf, type Running, readRunning, titleOf } from './files.ts';

const LOCK_WAIT_MS = 15_000;
/** Read as this process loads, since the files may be replaced at any time after. */
const stamp = stampOf(script);

export type Ending = 'stopped' | 'replaced' | 'lost';

/**
 * Waits for the lock. Our keeper is the only one of this name, so a process that still holds it is stopping. The
 * exception is one of version 0.1.0, which has no keeper.
 */
async function lock(name: string): Promise<() => void> {
  for (const deadline = Date.now() + LOCK_WAIT_MS; Date.now() < deadline; await sleep(10)) {
    const unlock = inHome(() => acquireLock(filesOf(name).lock));
    if (unlock) return unlock;
    const other = readRunning(name);
    if (other && !other.keeperPid) break;
  }
  throw alreadyRunning(name);
}

/** Exits, so that the keeper starts a new process, which takes the agents over and reads the journal afresh. */
export function startAgain(log: Log, why: string): never {
  log.error({}, `${why}, so this process makes way for a new one`);
  warn(`acphub: ${why}. Starting again from what it has.`);
  process.exit(0);
}

/** Takes the place of this keeper's last process. If that is still serving, it is told to leave only once `check` passes. */
export async function takeOver(name: string, config: () => Config, check: () => Promise<void>) {
  const before = readRunning(name);
  if (before?.keeperPid === process.ppid && isAlive(before.pid)) await check();
  const keeper = await connectToKeeper();
  // Only a restart applies a change of address, and a mistake in config.json must not keep agents waiting after a crash.
  const starting = (keeper.crash && keeper.recall<Config>('config')) || config();
  const unlock = await lock(name);
  const { running, gaveUp } = filesOf(name);
  let stop = () => {};
  const stopped = new Promise<Ending>((resolve) => {
    stop = () => resolve('stopped');
  });
  const log = inHome(() => openLog(name));
  if (keeper.crash) {
    log.error({ cause: keeper.crash }, 'the last process died, and this one takes its agents over');
    warn(`${titleOf(name)} died (${keeper.crash}), and is starting again.`);
  }
  return {
    keeper,
    starting,
    log,
    gaveUpBecause: readJson<string>(gaveUp),
    unlock,
    stop,
    /** Says that this process serves. Resolves when it is to end, with why. */
    serve(facts: object = {}): Promise<Ending> {
      const own: Running = { pid: process.pid, keeperPid: keeper.pid, version, script, stamp };
      const json = JSON.stringify({ ...own, ...facts });
      try {
        inHome(() => writeWhole(running, json));
      } catch (error) {
        if (!keeper.succeedsAHub) throw error;
        // The disk may be full. Overwriting the last process's file in place needs no new space.
        writeFileSync(running, json.padEnd(statSync(running).size), { flag: 'r+' });
      }
      unlessRefused(() => rmSync(gaveUp));
      keeper.remember('config', starting);
      keeper.announce('ready');
      for (const signal of STOP_SIGNALS) process.on(signal, stop);
      // A file size limit should fail a write, as a full disk does. execa's exit hook would make it end the process.
      process.on('SIGXFSZ', () => {});

      return Promise.race([stopped, keeper.dismissed]).then((ending) => {
        if (ending === 'replaced') return ending;
        if (readRunning(name)?.keeperPid === keeper.pid) rmSync(running, { force: true });
        keeper.announce('stopping');
        // With the keeper dead, nothing else would end this process if its stop hung on a journal that is unreachable.
        if (ending === 'lost') setTimeout(() => process.exit(1), LOCK_WAIT_MS / 2).unref();
        return ending;
      });
    },
  };
}
