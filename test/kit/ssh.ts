import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { ended } from './processes.ts';

export const assignments = (env) =>
  Object.entries(env)
    .map(([name, value]) => `'${name}=${value}'`)
    .join(' ');

/** The `ssh` on a hub's PATH. */
export const writeSsh = (hub, script) =>
  writeFileSync(join(hub.root, 'bin/ssh'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });

/** A worker that a relay starts is detached from everything, so the test has to end it. */
export function endRelayedWorker(hub, box, name) {
  box.runningFile = `keepers/worker-${name}/running.json`;
  box.writeProfile();
  onTestFinished(async () => {
    if (hub.process) await hub.kill('SIGTERM');
    try {
      const { keeperPid } = box.running;
      process.kill(keeperPid);
      await ended(keeperPid);
    } catch {
      // It never started, or has ended.
    }
  });
}
