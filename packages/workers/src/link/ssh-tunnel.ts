// A link through the user's own ssh. A relay at the far end starts the worker, and joins its link to ssh's stdio.
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Env, headline, type Log } from '@acphub/protocol';
import type { Member } from './members.ts';
import { RELAY_READY, type RelayRequest } from './relay.ts';

const JOIN_MS = 45_000;
const REOPEN_MS = { first: 100, last: 15_000 };
/** Time for the worker to hear why its link is closed. */
const LINGER_MS = 2000;
const MAX_SAID = 2000;

const OPTIONS = [
  ...['BatchMode=yes', 'ConnectTimeout=10', 'ServerAliveInterval=5', 'ServerAliveCountMax=3'],
  ...['RemoteCommand=none', 'ClearAllForwardings=yes', 'ForwardAgent=no', 'ForwardX11=no'],
].flatMap((option) => ['-o', option]);

const EXIT = { noNode: 91, oldNode: 92, noAcphub: 93 };
/** Any login shell has to pass this on, so it has no single quote, backslash or exclamation mark. */
const REMOTE = [
  // Version managers add to PATH only in an interactive shell.
  'command -v acphub >/dev/null && command -v node >/dev/null || PATH=$("$SHELL" -ilc /usr/bin/env </dev/null 2>/dev/null | sed -n "s/^PATH=//p"):$PATH',
  `command -v node >/dev/null || exit ${EXIT.noNode}`,
  `case $(node -v) in v1[0-9].*|v20.[0-9].*|v20.1[0-8].*) exit ${EXIT.oldNode};; esac`,
  `command -v acphub >/dev/null || exit ${EXIT.noAcphub}`,
  'exec acphub relay',
].join('; ');

/** Where the user's shell finds ssh and its agent. */
export const sshEnvOf = (env: Env = {}): Env =>
  Object.fromEntries(Object.entries(env).filter(([name]) => ['PATH', 'SSH_AUTH_SOCK'].includes(name)));

function explain(url: string, code: number | null, stderr: string): string {
  const host = new URL(url).hostname;
  const said = headline(
    stderr
      .trim()
      .split(/^acphub: /m)
      .at(-1)
      ?.split('\n')
      .slice(-3)
      .join(' ') ?? '',
    400,
  );
  const install = `\`npm install -g acphub\` on ${host}`;
  if (code === EXIT.noNode || code === EXIT.oldNode)
    return `${host} has ${code === EXIT.noNode ? 'no Node' : 'a Node that is too old'}. Install Node 20.19 or later there (https://nodejs.org), then run ${install}.`;
  if (code === EXIT.noAcphub) return `${host} has no acphub. Run ${install}.`;
  if (/unknown command|too many arguments/.test(stderr)) return `The acphub on ${host} is too old. Run ${install}.`;
  if (code === 255)
    return `ssh could not reach ${host} (${said || 'the connection broke'}). Make \`ssh ${url} true\` work without a question or a password.`;
  return said ? `On ${host}: ${said}` : `The worker on ${host} has ended its link.`;
}

interface TunnelOptions {
  name: string;
  hub: string;
  ssh: NonNullable<Member['ssh']>;
  environment(): Promise<Env>;
  log: Log;
  onStream(stream: Duplex): void;
}

/** One ssh after another. Each carries one link, and ends with it. */
export class SshTunnel {
  /** Why the last ssh failed, unless it had carried a link. */
  problem?: string;
  readonly #options: TunnelOptions;
  #end = () => {};
  #reopening?: NodeJS.Timeout;
  #failures = 0;
  #closed = false;

  constructor(options: TunnelOptions) {
    this.#options = options;
  }

  keepUp(): void {
    void this.#run(false);
  }

  /** The same, but fails if the first ssh ends, or takes too long, before the worker has `arrived`. */
  async open(arrived: Promise<void>): Promise<void> {
    const late = `${this.#options.ssh.url} has not answered for ${JOIN_MS / 1000} seconds. See whether \`acphub doctor\` runs there.`;
    const problem = await Promise.race([arrived, this.#run(true), sleep(JOIN_MS, late, { ref: false })]);
    if (problem) throw new Error(problem);
  }

  close({ linger = false } = {}): void {
    this.#closed = true;
    clearTimeout(this.#reopening);
    if (linger) setTimeout(this.#end, LINGER_MS).unref();
    else this.#end();
  }

  /** Resolves when this ssh has ended, to why. */
  async #run(adding: boolean): Promise<string> {
    const { name, hub, ssh, environment, log, onStream } = this.#options;
    // An agent's socket is gone after a reboot, and a fresh login may know the new one.
    const { SSH_AUTH_SOCK: agent = '', ...paths } = ssh.env;
    const env = { ...(await environment()), ...paths, ...(existsSync(agent) && { SSH_AUTH_SOCK: agent }) };
    if (this.#closed) return 'The worker was removed.';
    const child = spawn('ssh', ['-T', ...OPTIONS, '--', ssh.url, `sh -c '${REMOTE}'`], { env, detached: true });
    const { stdin, stdout } = child;
    const request: RelayRequest = { ...ssh.settings, name, hub, adding };
    let [stderr, greeting, carried] = ['', '', false];
    const greeted = () => {
      carried = true;
      this.problem = undefined;
    };
    this.#end = () => child.kill();
    stdin.on('error', () => {}).write(`${JSON.stringify(request)}\n`);
    child.stderr.setEncoding('utf8').on('data', (text) => {
      stderr = (stderr + text).slice(-MAX_SAID);
    });
    stdout.on('data', function skipGreeting(bytes: Buffer) {
      greeting = greeting.slice(-RELAY_READY.length) + bytes.toString('latin1');
      const at = greeting.indexOf(RELAY_READY);
      if (at === -1) return;
      greeted();
      stdout.off('data', skipGreeting).pause();
      stdout.unshift(Buffer.from(greeting.slice(at + RELAY_READY.length), 'latin1'));
      const stream = Duplex.from({ readable: stdout, writable: stdin });
      onStream(stream.on('error', () => {}).on('close', () => child.kill()));
    });
    const problem = await new Promise<string>((resolve) => {
      child.on('error', ({ message }) => resolve(`ssh could not be run (${message}). Install OpenSSH's client.`));
      // A shared connection's master holds the pipes open after this ssh has gone.
      child.on('exit', (code) => setTimeout(() => resolve(explain(ssh.url, code, stderr)), 50));
    });
    for (const stream of child.stdio) stream?.destroy();
    if (!carried && problem !== this.problem) log.warn({ worker: name, reason: problem }, 'ssh has failed');
    this.problem = carried ? undefined : problem;
    if (carried) this.#failures = Math.min(this.#failures, 1);
    const wait = Math.min(REOPEN_MS.last, REOPEN_MS.first * 2 ** this.#failures++);
    if (!this.#closed) this.#reopening = setTimeout(() => this.keepUp(), wait).unref();
    return problem;
  }
}
