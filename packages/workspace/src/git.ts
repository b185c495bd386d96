import { type Env, ErrorCode, HubError } from '@acphub/protocol';
import { execa } from 'execa';

const DEFAULT_TIMEOUT_MS = 60_000;
const LONG_TIMEOUT_MS = 3_600_000;
const MAX_OUTPUT = 512 * 2 ** 20;
const STRAY_OUTPUT_MS = 500;
export const MAX_SAID = 4000;

/** git's output has one character for each byte, since file names need not be UTF-8. These convert to and from it. */
export const toText = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();
export const toBytes = (text: string): string => Buffer.from(text).toString('latin1');

/** For `fs`: a path from git's output, below a root. */
export const onDisk = (root: string, path: string): Buffer => Buffer.from(`${toBytes(root)}/${path}`, 'latin1');

/** The fields of output that was asked for with `-z`. */
export const fieldsOf = (output: string): string[] => output.split('\0').slice(0, -1);
export const asFields = (fields: string[]): string => fields.map((field) => `${field}\0`).join('');

export const asLines = (lines: string[]): string => lines.map((line) => `${line}\n`).join('');

/** The folders that a relative path lies in, the outermost first. */
export const parentsOf = (path: string): string[] => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));

export const refusal = (message: string) => new HubError(ErrorCode.conflict, message);

/** Bytes for git to read, and a file to write its output to, where that may be larger than memory. */
export type Input = string | { from: string | { file: string }; to?: string };

export interface Outcome {
  ok: boolean;
  exitCode?: number;
  stdout: string;
  /** The end of what it printed, as text, or why it could not run. */
  said: string;
}

/** Runs the user's git in one folder. */
export class Git {
  readonly cwd: string;
  readonly env: Env;
  readonly #timeoutMs: number;

  constructor(cwd: string, env: Env, timeoutMs = DEFAULT_TIMEOUT_MS) {
    this.cwd = cwd;
    this.env = env;
    this.#timeoutMs = timeoutMs;
  }

  at(cwd: string): Git {
    return new Git(cwd, this.env, this.#timeoutMs);
  }

  with(env: Env): Git {
    return new Git(this.cwd, { ...this.env, ...env }, this.#timeoutMs);
  }

  /** With a long timeout, for work that grows with the whole repository. */
  get patient(): Git {
    return new Git(this.cwd, this.env, LONG_TIMEOUT_MS);
  }

  /** Runs git, and reports a failure in the result and not by throwing. */
  async attempt(args: string[], input?: Input, signal?: AbortSignal): Promise<Outcome> {
    signal?.throwIfAborted();
    const { from, to } = typeof input === 'object' ? input : { from: input, to: undefined };
    const child = execa('git', args, {
      cwd: this.cwd,
      env: { ...this.env, GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0' },
      extendEnv: false,
      ...(typeof from === 'string'
        ? { input: Buffer.from(from, 'latin1') }
        : from
          ? { inputFile: from.file }
          : { stdin: 'ignore' }),
      ...(to && { stdout: { file: to }, buffer: { stdout: false } }),
      encoding: 'buffer',
      stripFinalNewline: false,
      maxBuffer: MAX_OUTPUT,
      reject: false,
      // In a group of its own, so that a hook which hangs can be ended with it.
      detached: true,
    });
    let overdue = false;
    const end = () => endGroup(child.pid);
    const deadline = setTimeout(() => {
      overdue = true;
      end();
    }, this.#timeoutMs);
    signal?.addEventListener('abort', end);
    // A process that a hook has left running would hold stderr open, and git would never seem to end.
    child.once('exit', () => setTimeout(() => child.stderr.destroy(), STRAY_OUTPUT_MS).unref());
    const result = await child;
    clearTimeout(deadline);
    signal?.removeEventListener('abort', end);
    signal?.throwIfAborted();
    const { exitCode, failed } = result;
    const stdout = Buffer.from(result.stdout ?? []).toString('latin1');
    const printed = Buffer.from(result.stderr ?? []).toString() || (failed ? toText(stdout.slice(-MAX_SAID)) : '');
    const trouble = overdue
      ? `git, or a hook that it ran, had not finished after ${this.#timeoutMs / 1000} seconds.`
      : failed && exitCode === undefined
        ? `git could not be run in ${this.cwd}. Check that git is installed and that the folder exists.`
        : '';
    const said = `${printed.slice(-MAX_SAID).trim()}\n${trouble}`.trim();
    return { ok: !failed && !overdue, exitCode, stdout, said };
  }

  /** Its output, or an error in git's own words. */
  async run(args: string[], input?: Input): Promise<string> {
    const { ok, stdout, said } = await this.attempt(args, input);
    if (ok) return stdout;
    throw refusal(said.replace(/^(fatal|error): /gm, '') || `git ${args[0]} failed.`);
  }

  /** The paths that a command lists when it is given `-z`, as text. */
  async paths(command: string, ...args: string[]): Promise<string[]> {
    return fieldsOf(toText(await this.run([command, '-z', ...args])));
  }

  /** One value, such as an id or a name, as text. */
  async value(...args: string[]): Promise<string> {
    return toText(await this.run(args)).trimEnd();
  }

  /** Likewise, or nothing if git fails or has no answer. */
  async find(...args: string[]): Promise<string | undefined> {
    const { ok, stdout } = await this.attempt(args);
    return (ok && toText(stdout).trimEnd()) || undefined;
  }

  async succeeds(...args: string[]): Promise<boolean> {
    return (await this.attempt(args)).ok;
  }

  commitOf(revision: string): Promise<string | undefined> {
    return this.find('rev-parse', '--quiet', '--verify', '--end-of-options', `${revision}^{commit}`);
  }

  /** Merges two commits without touching any file. With conflicts, the tree is of no use. */
  async merge(ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }> {
    const options = ['--write-tree', '--name-only', '--no-messages', '-z'];
    const { exitCode, stdout, said } = await this.attempt(['merge-tree', ...options, ours, theirs]);
    const [tree, ...conflicts] = fieldsOf(stdout);
    if (tree && exitCode === 1) return { tree, conflicts: conflicts.length > 0 ? conflicts.map(toText) : ['a folder'] };
    if (tree && exitCode === 0) return { tree, conflicts: [] };
    throw refusal(said.includes('usage:') ? 'This needs git 2.38 or later. Upgrade git.' : said);
  }
}

function endGroup(leader: number | undefined): void {
  const signal = (name: NodeJS.Signals) => {
    try {
      if (leader) process.kill(-leader, name);
    } catch {
      // It has ended.
    }
  };
  // git removes its lock files on SIGTERM.
  signal('SIGTERM');
  setTimeout(signal, 2000, 'SIGKILL').unref();
}
