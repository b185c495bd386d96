// What `serve` and `worker` do in the process that was started: it becomes the keeper, and runs the command again.
import { mkdirSync, rmSync } from 'node:fs';
import { type HubCommand, type HubExit, STOP_SIGNALS, Supervisor, unlessRefused } from '@acphub/keeper';
import { acquireLock } from '@acphub/store/lock';
import { inHome, readJson, writeWhole } from '../home.ts';
import { script } from '../installation.ts';
import { lastError, warn } from '../terminal/output.ts';
import { alreadyRunning, filesOf, NATS_NOTE, type RestartRequest, readRunning, titleOf } from './files.ts';

/** Only the first hub gets these flags: a restart must not print the address or open a browser again. */
const FIRST_ONLY = ['--json', '--open'];

const howItExited = ({ signal, code }: HubExit) => `It exited as it started (${signal ?? `exit code ${code}`}).`;

/** One line for a session to show: acphub's own message, or the error in a stack trace. */
function briefCause(exit: HubExit): string {
  const [, own] = /.*^acphub: ([^\n]*)/ms.exec(exit.stderr) ?? [];
  return own ?? /^\w*Error\b.*/m.exec(exit.stderr)?.[0] ?? howItExited(exit);
}

export async function becomeKeeper(name: string, { nats }: { nats?: string }): Promise<never> {
  const files = filesOf(name);
  // Agents can run `ps`. So a NATS password is cut from the arguments, and reaches each hub as a note of the keeper's.
  const secretUrl = nats?.includes('@') ? nats : undefined;
  const args = process.argv
    .slice(2)
    .map((arg) => (secretUrl ? arg.replace(secretUrl, () => secretUrl.replace(/[^,]*@/g, '')) : arg));
  if (secretUrl) process.title = `acphub ${args[0]}`;
  const commandOf = (node: string, script: string, args: string[]): HubCommand => [
    node,
    ...process.execArgv,
    script,
    ...args,
  ];
  const later = args.filter((arg) => !FIRST_ONLY.includes(arg));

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
    notes: { [NATS_NOTE]: secretUrl },
    agentNotes: files.agents,
    onRefused: (exit) => unlessRefused(() => writeWhole(files.refusal, lastError(exit.stderr) || howItExited(exit))),
    onGivingUp(exit) {
      warn(`acphub: ${titleOf(name)} keeps failing to start, so its agents are ended.`);
      unlessRefused(() => writeWhole(files.gaveUp, JSON.stringify(briefCause(exit))));
    },
    // The next keeper may start now. Its hub waits for the stopping hub's own lock.
    onStopping() {
      unlock?.();
      unlock = undefined;
    },
  });
  for (const signal of STOP_SIGNALS) process.on(signal, () => supervisor.stop());
  process.on('SIGUSR2', () => {
    const request = readJson<RestartRequest>(files.request);
    unlessRefused(() => rmSync(files.request));
    void supervisor.replace(request && commandOf(request.node, request.script, later));
  });

  const code = await supervisor.run();
  if (readRunning(name)?.keeperPid === process.pid) rmSync(files.running, { force: true });
  process.exit(code);
}
