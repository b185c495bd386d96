// What a hub and a worker both do as a keeper's child.
import { rmSync, statSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { connectToKeeper } from '@acphub/keeper';
import { acquireLock } from '@acphub/store/lock';
import { inHome, writeWhole } from '../home.ts';
import { script, stampOf, version } from '../installation.ts';
import { alreadyRunning, filesOf, type Running, readRunning } from './files.ts';

const LOCK_WAIT_MS = 15_000;
/** Read as this process loads, since the files may be replaced at any time after. */
const stamp = stampOf(script);

export type Ending = 'stopped' | 'replaced' | 'lost';

/** Whoever has the lock, while our keeper has its own, is stopping, unless it is too old to have a keeper. */
async function lock(name: string): Promise<() => void> {
  for (const deadline = Date.now() + LOCK_WAIT_MS; Date.now() < deadline; await sleep(10)) {
    const unlock = inHome(() => acquireLock(filesOf(name).lock));
    if (unlock) return unlock;
    const other = readRunning(name);
    if (other && !other.keeperPid) break;
  }
  throw alreadyRunning(name);
}

/** Call this once the configuration is known to be good: the process before this one then leaves. */
export async function takeOver(name: string) {
  const keeper = await connectToKeeper();
  const unlock = await lock(name);
  const { running } = filesOf(name);
  let stop = () => {};
  const stopped = new Promise<Ending>((resolve) => {
    stop = () => resolve('stopped');
  });
  return {
    keeper,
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
        // On a full disk there is still the room that the last one's file has.
        writeFileSync(running, json.padEnd(statSync(running).size), { flag: 'r+' });
      }
      keeper.announce('ready');
      for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, stop);
      // A file size limit should fail a write, as a full disk does. execa's exit hook would make it end the process.
      process.on('SIGXFSZ', () => {});

      return Promise.race([stopped, keeper.dismissed]).then((ending) => {
        if (ending === 'replaced') return ending;
        if (readRunning(name)?.keeperPid === keeper.pid) rmSync(running, { force: true });
        keeper.announce('stopping');
        return ending;
      });
    },
  };
}
