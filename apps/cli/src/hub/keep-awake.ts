import { type ChildProcess, spawn } from 'node:child_process';
import type { Log } from '@acphub/protocol';

/** Well under a minute, which is the soonest that a Mac goes to sleep. */
const CHECK_MS = 5000;

/** Keeps an idle Mac from sleeping while `isWorking`. A closed lid still puts it to sleep. */
export function keepAwake(isWorking: () => boolean, log: Pick<Log, 'warn'>, program = '/usr/bin/caffeinate'): void {
  if (process.platform !== 'darwin') return;
  let holder: ChildProcess | undefined;
  const timer = setInterval(() => {
    if (!isWorking()) return void holder?.kill();
    // With -w it ends with this process, however that ends.
    holder ??= spawn(program, ['-i', '-w', String(process.pid)], { stdio: 'ignore' })
      .on('exit', () => {
        holder = undefined;
      })
      .on('error', ({ message }) => {
        clearInterval(timer);
        log.warn({ reason: message }, 'cannot keep this Mac awake during turns');
      });
    holder.unref();
  }, CHECK_MS).unref();
}
