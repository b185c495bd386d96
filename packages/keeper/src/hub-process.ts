import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { messageOf } from '@acphub/protocol';
import { frameWriter, readFrames, type Send } from './frames.ts';
import type { HeldSockets, SocketChannel, SocketReply, SocketRequest } from './held-sockets.ts';
import { type HubMessage, type KeeperMessage, PROTOCOL_VERSION } from './messages.ts';
import { STDERR_TAIL } from './processes/process.ts';

/** Tells a process that it is a keeper's hub, and which protocol the keeper speaks. */
export const KEEPER_VARIABLE = 'ACPHUB_KEEPER';
/** One pipe each way: a failed write closes a socket, and would lose what a dead hub had still sent on it. */
export const HUB_READS = 3;
export const HUB_WRITES = 4;

export type HubCommand = [program: string, ...args: string[]];

export interface HubExit {
  code: number | null;
  signal: NodeJS.Signals | null;
  stderr: string;
}

export interface HubProcess {
  pid?: number;
  send: Send<KeeperMessage>;
  kill(signal: NodeJS.Signals): void;
  /** Resolves to true when the hub says that it has loaded, or to false if it exits first. */
  loaded: Promise<boolean>;
  /** Settles once all that it sent has been read. */
  exited: Promise<HubExit>;
}

function neverStarted(error: Promise<unknown>): HubProcess {
  const exited = error.then((reason) => ({ code: 1, signal: null, stderr: messageOf(reason) }));
  return { send() {}, kill() {}, loaded: Promise.resolve(false), exited };
}

export function spawnHub(
  [program, ...args]: HubCommand,
  sockets: HeldSockets,
  onMessage: (message: HubMessage, body: Buffer) => void,
): HubProcess {
  let child: ChildProcess;
  try {
    child = spawn(program, args, {
      env: { ...process.env, [KEEPER_VARIABLE]: String(PROTOCOL_VERSION) },
      stdio: ['ignore', 'inherit', 'pipe', 'pipe', 'pipe', 'ipc'],
      // If the keeper's whole group is killed, the hub is left to end the agents.
      detached: true,
    });
  } catch (error) {
    return neverStarted(Promise.resolve(error));
  }
  if (child.pid === undefined) return neverStarted(once(child, 'error').then(([error]) => error));
  sockets.serve(child as SocketChannel<SocketReply, SocketRequest>);
  let stderr = '';
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-STDERR_TAIL);
    process.stderr.write(text);
  });
  const toHub = child.stdio[HUB_READS] as Writable;
  const exited = new Promise<HubExit>((resolve) =>
    child.on('close', (code, signal) => resolve({ code, signal, stderr })),
  );
  const loaded = new Promise<boolean>((resolve) => {
    void readFrames<HubMessage>(child.stdio[HUB_WRITES] as Readable, (message, body) =>
      message.type === 'loaded' ? resolve(true) : onMessage(message, body),
    );
    exited.then(() => resolve(false));
  });
  return {
    pid: child.pid,
    send: frameWriter(toHub, setImmediate),
    kill: (signal) => void child.kill(signal),
    loaded,
    exited,
  };
}
