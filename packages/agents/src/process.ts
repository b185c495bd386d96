import { existsSync, statSync } from 'node:fs';
import { LineSplitter } from '@acphub/protocol';
import { execa } from 'execa';
import { readBatched } from './batched-reads.ts';
import { LINEAGE_VARIABLE } from './process-list.ts';
import { endLineage } from './process-tree.ts';

const MAX_LINE_MEGABYTES = 64;
const STDERR_TAIL = 2000;
const MAX_LOG_LINE = 64 * 1024;
const DRAIN_MS = 500;

export interface Launch {
  command: string;
  args: string[];
  cwd: string;
  env: Record<string, string | undefined>;
  lineage: string;
}

export interface Exit {
  cause: 'no_folder' | 'not_found' | 'not_started' | 'endless_line' | 'exited';
  detail: string;
  stderr: string;
}

export interface AgentProcess {
  write(line: string): void;
  pause(): void;
  resume(): void;
  stderr(): string;
  /** Ends the process and all of its descendants. */
  end(): Promise<void>;
  /** Settles after the last line was delivered and the last descendant is gone. */
  exited: Promise<Exit>;
}

/** The pids of the agents that this process is running, for whoever must end them if it dies. */
export const runningAgents = { pids: new Set<number>(), onChange: () => {} };

/** A shell that reached the folder through a symlink says so in PWD, and agents then take both names for it. */
function workingFolder({ cwd, env: { PWD = cwd } }: Launch): string {
  try {
    const [named, actual] = [statSync(PWD), statSync(cwd)];
    return named.ino === actual.ino && named.dev === actual.dev ? PWD : cwd;
  } catch {
    return cwd;
  }
}

interface Readers {
  /** The complete lines of each read of the agent's stdout, together. */
  onLines(lines: string[], size: number): void;
  onLogLines?(lines: string[]): void;
}

export function startProcess(launch: Launch, { onLines, onLogLines }: Readers): AgentProcess {
  const { command, args, cwd, env, lineage } = launch;
  const child = execa(command, args, {
    cwd,
    env: { ...env, PWD: workingFolder(launch), [LINEAGE_VARIABLE]: lineage },
    extendEnv: false,
    detached: true,
    buffer: false,
    reject: false,
  });
  const agents = child.pid === undefined ? [] : [child.pid];
  for (const pid of agents) runningAgents.pids.add(pid);
  runningAgents.onChange();
  let stderr = '';
  const log = new LineSplitter();
  const splitter = new LineSplitter();
  let endless = false;
  let gone = false;
  let ending: Promise<void> | undefined;

  const end = () => {
    // Codex ends its own commands when its stdin closes.
    ending ??= endLineage(lineage, { agents, onSurveyed: () => child.stdin.end() }).then(() => {
      for (const pid of agents) runningAgents.pids.delete(pid);
      runningAgents.onChange();
    });
    return ending;
  };

  const stdout = readBatched(child.stdout, (text) => {
    if (endless) return;
    const lines = splitter.push(text);
    if (lines.length > 0) onLines(lines, text.length);
    if (splitter.partial.length > MAX_LINE_MEGABYTES * 2 ** 20) {
      [endless, splitter.partial] = [true, ''];
      void end();
    }
  });
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-STDERR_TAIL);
    onLogLines?.(log.push(text));
    log.partial = log.partial.slice(0, MAX_LOG_LINE);
  });
  // A write to a dying agent fails; its exit tells the story.
  child.stdin.on('error', () => {});

  // An orphan can hold the pipes open, and execa waits for them.
  child.once('exit', async () => {
    gone = true;
    stdout.resume();
    await end();
    setTimeout(() => {
      child.stdout.destroy();
      child.stderr.destroy();
    }, DRAIN_MS).unref();
  });

  const exited = child.then(async ({ code, exitCode, signal, originalMessage }): Promise<Exit> => {
    if (child.pid === undefined) {
      const cause = !existsSync(cwd) ? 'no_folder' : code === 'ENOENT' ? 'not_found' : 'not_started';
      return { cause, detail: code ?? originalMessage ?? 'unknown error', stderr };
    }
    if (splitter.partial) onLines([splitter.partial], splitter.partial.length);
    await end();
    if (endless) return { cause: 'endless_line', detail: `${MAX_LINE_MEGABYTES} MB`, stderr };
    return { cause: 'exited', detail: signal ? `signal ${signal}` : `exit code ${exitCode}`, stderr };
  });

  return {
    write: (line) => child.stdin.writable && child.stdin.write(`${line}\n`),
    pause: () => gone || stdout.pause(),
    resume: stdout.resume,
    stderr: () => stderr,
    end,
    exited,
  };
}
