// A hub that a command started on the way serves every project, so its environment is that of a fresh login.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Env, inheritable, messageOf, standingWarning } from '@acphub/protocol';
import type { Layer } from '@acphub/session';
import { execa } from 'execa';

/** An agent waits this long for the shell. The shell may run on until the deadline, so that later agents get its variables. */
const PATIENCE_MS = 5000;
const DEADLINE_MS = 60_000;

/** Resolves at the closing mark rather than at the exit, because a profile may start programs that keep the pipe open. */
function readLoginEnv(shell: string, env: Env): Promise<Env> {
  const mark = randomUUID();
  // Interactive, because most people set PATH and keys in .zshrc or .bashrc. Marks set it apart from banners.
  const child = execa(shell, ['-i', '-l', '-c', `printf ${mark}; /usr/bin/env -0; printf ${mark}`], {
    cwd: env.HOME,
    env,
    extendEnv: false,
    detached: true,
    stdio: ['ignore', 'pipe', 'ignore'],
    buffer: false,
    timeout: DEADLINE_MS,
    killSignal: 'SIGKILL',
    reject: false,
  });
  return new Promise((resolve, reject) => {
    let output = '';
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      output += text;
      if (!output.includes(mark)) output = output.slice(-mark.length);
      const [, listing, after] = output.split(mark);
      if (!listing || after === undefined) return;
      child.stdout.destroy();
      resolve(
        Object.fromEntries(
          listing.split('\0').flatMap((pair) => (pair.includes('=') ? [pair.split(/=(.*)/s, 2)] : [])),
        ),
      );
    });
    child.then(({ code, exitCode, timedOut }) =>
      reject(new Error(timedOut ? 'it never finished' : (code ?? `it exited with ${exitCode} first`))),
    );
  });
}

/** Starts the login shell now. A slow or broken one costs a warning, and agents get the PATH of the command instead. */
export function loginEnvironment(): () => Promise<Layer> {
  const own = inheritable(process.env);
  const shell = own.SHELL || '/bin/sh';
  const without = (why: string): Layer => ({
    env: { ...own, PATH: process.env.ACPHUB_FALLBACK_PATH ?? '' },
    warnings: [
      standingWarning(
        `The login shell ${shell} gave no environment`,
        `${why}, so the agent lacks whatever only your profile sets.`,
      ),
    ],
  });
  const read = readLoginEnv(shell, own).then(
    (env) => ({ env: inheritable({ ...own, ...env }), warnings: [] }),
    (error) => without(messageOf(error)),
  );
  const late = sleep(PATIENCE_MS, without(`it took over ${PATIENCE_MS / 1000} seconds`), { ref: false });
  return () => Promise.race([read, late]);
}
