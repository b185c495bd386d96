import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { readBatched } from './batched-reads.ts';
import { LINEAGE_VARIABLE, noteStarted, surveySoon } from './process-list.ts';
import { endLineage } from './process-tree.ts';

const MAX_LINE_MEGABYTES = 64;
const MAX_LOG_LINE = 64 * 1024;
const DRAIN_MS = 500;
/** More than a pipe holds. After an exit, output beyond this is a descendant's, and is dropped so that memory stays bounded. */
const PIPE_BYTES = 1024 * 1024;
const NEWLINE = 10;
export const STDERR_TAIL = 2000;

export interface Launch {
  command: string;
  args: string[];
  cwd: string;
  env: Record<string, string | undefined>;
}

export interface Exit {
  cause: 'no_folder' | 'not_found' | 'not_started' | 'endless_line' | 'exited';
  detail: string;
  stderr: string;
}

export type Stream = 'stdout' | 'stderr';

/** Gets the complete lines of each read together, each with its line break. */
export type OnLines = (stream: Stream, lines: Buffer) => void;

export interface AgentProcess {
  write(lines: string): void;
  /** The last of it. */
  stderr(): string;
  /** Ends the process and all of its descendants. */
  end(): Promise<void>;
  /** Settles after the last line was delivered and the last descendant is gone. */
  exited: Promise<Exit>;
}

export interface ChildAgent extends AgentProcess {
  /** Absent if it could not be started. */
  pid?: number;
  write(lines: string | Buffer): void;
  pause(): void;
  resume(): void;
}

/** A shell that reached the folder through a symlink says so in PWD, and agents then take both names for it. */
function workingFolder({ cwd, env: { PWD = cwd } }: Launch): string {
  try {
    const [named, actual] = [statSync(PWD), statSync(cwd)];
    return named.ino === actual.ino && named.dev === actual.dev ? PWD : cwd;
  } catch {
    return cwd;
  }
}

/** Holds back an unfinished line. Once that is past `limit`, the rest of it is dropped. */
function wholeLines(limit: number, onLines: (lines: Buffer) => void) {
  let unfinished: Buffer[] = [];
  let size = 0;
  function finish(last: Buffer) {
    onLines(size === 0 ? last : Buffer.concat([...unfinished, last]));
    [unfinished, size] = [[], 0];
  }
  return {
    /** Returns whether the unfinished line is within the limit. */
    push(bytes: Buffer): boolean {
      const end = bytes.lastIndexOf(NEWLINE) + 1;
      if (end > 0) finish(bytes.subarray(0, end));
      if (end < bytes.length && size <= limit) unfinished.push(bytes.subarray(end));
      size += bytes.length - end;
      return size <= limit;
    },
    end: () => size > 0 && finish(Buffer.of(NEWLINE)),
  };
}

function neverStarted({ cwd }: Launch, failure: Promise<NodeJS.ErrnoException>): ChildAgent {
  const nothing = () => {};
  const exited = failure.then(({ code, message }): Exit => {
    const cause = !existsSync(cwd) ? 'no_folder' : code === 'ENOENT' ? 'not_found' : 'not_started';
    return { cause, detail: code ?? message, stderr: '' };
  });
  return { write: nothing, pause: nothing, resume: nothing, stderr: () => '', end: async () => {}, exited };
}

/** `lineage` marks the process and its descendants. */
export function startProcess(launch: Launch, lineage: string, onLines: OnLines): ChildAgent {
  const { command, args, cwd } = launch;
  const env = { ...launch.env, PWD: workingFolder(launch), [LINEAGE_VARIABLE]: lineage };
  let child: ChildProcessWithoutNullStreams;
  try {
    child = spawn(command, args, { cwd, env, detached: true });
  } catch (error) {
    return neverStarted(launch, Promise.resolve(error as Error));
  }
  const { pid } = child;
  if (pid === undefined)
    return neverStarted(
      launch,
      once(child, 'error').then(([error]) => error),
    );

  child.once('exit', noteStarted(pid, lineage));
  let stderr = Buffer.alloc(0);
  let endless = false;
  let gone = false;
  let ending: Promise<void> | undefined;
  // Codex ends its own commands when its stdin closes.
  const end = () => (ending ??= endLineage(lineage, { agents: [pid], onSurveyed: () => child.stdin.end() }));

  const output = wholeLines(MAX_LINE_MEGABYTES * 2 ** 20, (lines) => onLines('stdout', lines));
  const log = wholeLines(MAX_LOG_LINE, (lines) => onLines('stderr', lines));
  let afterExit = 0;
  const isStray = ({ length }: Buffer) => {
    if (gone) afterExit += length;
    return afterExit > PIPE_BYTES;
  };
  const readers = [
    readBatched(child.stdout, (bytes) => {
      if (isStray(bytes)) return;
      surveySoon();
      endless ||= !output.push(bytes);
      if (endless) void end();
    }),
    readBatched(child.stderr, (bytes) => {
      if (isStray(bytes)) return;
      stderr = Buffer.concat([stderr, bytes.subarray(-STDERR_TAIL)]).subarray(-STDERR_TAIL);
      log.push(bytes);
    }),
  ];
  const resume = () => {
    for (const reader of readers) reader.resume();
  };
  // A write to a dying agent fails. Its exit is what gets reported.
  child.stdin.on('error', () => {});

  // An orphan can hold the pipes open, and they have to close.
  child.once('exit', async () => {
    gone = true;
    resume();
    await end();
    setTimeout(() => {
      child.stdout.destroy();
      child.stderr.destroy();
    }, DRAIN_MS).unref();
  });

  const exited = once(child, 'close').then(async ([code, signal]): Promise<Exit> => {
    if (!endless) output.end();
    await end();
    if (endless) return { cause: 'endless_line', detail: `${MAX_LINE_MEGABYTES} MB`, stderr: String(stderr) };
    return { cause: 'exited', detail: signal ? `signal ${signal}` : `exit code ${code}`, stderr: String(stderr) };
  });

  return {
    pid,
    write(lines) {
      surveySoon();
      for (const reader of readers) reader.expectReply();
      if (child.stdin.writable) child.stdin.write(lines);
    },
    pause() {
      for (const reader of readers) if (!gone) reader.pause();
    },
    resume,
    stderr: () => String(stderr),
    end,
    exited,
  };
}
