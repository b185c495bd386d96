// What `serve` and `worker` do in the process that was started: it becomes the keeper, and runs the command again.
import { mkdirSync, rmSync } from 'node:fs';
import { type HubCommand, Supervisor } from '@acphub/keeper';
import { acquireLock } from '@acphub/store/lock';
import { inHome, readJson, writeWhole } from '../home.ts';
import { hidePassword } from '../hub/nats-options.ts';
import { script } from '../installation.ts';
import { lastError } from '../terminal/output.ts';
import { alreadyRunning, filesOf, type RestartRequest, readRunning } from './files.ts';

/** These are for whoever started the first hub. */
const FIRST_ONLY = ['--json', '--open'];

export async function keep(name: string, { nats }: { nats?: string }): Promise<never> {
  const files = filesOf(name);
  const args = process.argv.slice(2);
  const commandOf = (node: string, script: string, args: string[]): HubCommand => [
    node,
    ...process.execArgv,
    script,
    ...args,
  ];
  const later = args.filter((arg) => !FIRST_ONLY.includes(arg));
  hidePassword(nats);

  let unlock = inHome(() => {
    mkdirSync(files.folder, { recursive: true, mode: 0o700 });
    return acquireLock(files.keeperLock);
  });
  if (!unlock) throw alreadyRunning(name);
  // With the lock held, this file can only be a dead keeper's, and no signal may go to that pid.
  if (readRunning(name)?.keeperPid) rmSync(files.running, { force: true });

  const supervisor = new Supervisor({
    first: commandOf(process.execPath, script, args),
    later: commandOf(process.execPath, script, later),
    agentNotes: files.agents,
    // The hub's own lock covers the rest, and it is free by the time that `stop` returns.
    onStopping() {
      unlock?.();
      unlock = undefined;
    },
  });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => supervisor.stop());
  process.on('SIGUSR2', async () => {
    const request = readJson<RestartRequest>(files.request);
    rmSync(files.request, { force: true });
    const failed = await supervisor.replace(request && commandOf(request.node, request.script, later));
    try {
      if (failed)
        writeWhole(
          files.refusal,
          lastError(failed.stderr) || `It exited as it loaded (${failed.signal ?? failed.code}).`,
        );
    } catch {
      // The reason is on stderr too.
    }
  });

  const code = await supervisor.run();
  if (readRunning(name)?.keeperPid === process.pid) rmSync(files.running, { force: true });
  process.exit(code);
}
