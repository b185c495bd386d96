import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, fstatSync, openSync, readFileSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { home, inHome } from './home.ts';
import { script } from './installation.ts';
import { lastError } from './terminal/output.ts';

const HUB_VARIABLES = /^(HOME|USER|SHELL|LANG|ACPHUB_NATS_URL|NODE_EXTRA_CA_CERTS)$/;

/**
 * A hub or a worker serves every project, so it must not inherit this shell's variables. Nor may it inherit the lineage
 * of an agent that ran this command, or it would be ended with that agent.
 */
function backgroundEnv() {
  const kept = Object.entries(process.env).filter(([name]) => HUB_VARIABLES.test(name));
  return { ...Object.fromEntries(kept), ACPHUB_HOME: home.folder, ACPHUB_FALLBACK_PATH: process.env.PATH };
}

/** Starts a hub or a worker that outlives this command. Resolves only if it exits, with the reason. */
export async function spawnInBackground(
  args: string[],
  onSpawn?: (child: ChildProcess) => void,
): Promise<{ code: number | null; message: string }> {
  const errors = join(home.logs, 'stderr.log');
  const stderr = inHome(() => openSync(errors, 'a', 0o600));
  const offset = fstatSync(stderr).size;
  const hub = spawn(process.execPath, [script, ...args, '--background'], {
    cwd: home.folder,
    env: backgroundEnv(),
    detached: true,
    stdio: ['ignore', 'ignore', stderr],
  });
  closeSync(stderr);
  hub.unref();
  onSpawn?.(hub);
  const [code] = await once(hub, 'exit');
  const said = lastError(readFileSync(errors).subarray(offset).toString());
  // On a full disk, it could not write down why.
  const why =
    statfsSync(home.folder).bavail === 0 ? `The disk of ${home.folder} is full: free some space.` : `See ${home.logs}.`;
  return { code, message: said || `The ${args[0] === 'serve' ? 'hub' : 'worker'} exited as it started. ${why}` };
}
