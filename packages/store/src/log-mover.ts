// Moving SQLite's log into its file waits for the disk, for tens of milliseconds on a busy one. A thread does that, so
// that no session waits with it.
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';

const PATIENCE_MS = 10_000;

/**
 * SQLite reuses the log only once all of it has been moved, so later passes take what commits have added meanwhile. A
 * failure, such as a full disk, leaves the log beside the file, and nothing is lost. No statement is prepared here: one
 * would keep the connection's files open after `close`, until it was garbage collected.
 */
const THREAD = `
  const { parentPort, workerData } = require('node:worker_threads');
  const { DatabaseSync } = require(workerData);
  parentPort.on('message', ({ path, done }) => {
    let database;
    try {
      database = new DatabaseSync(path);
      database.exec('PRAGMA synchronous = NORMAL; PRAGMA checkpoint_fullfsync = ON');
      for (let pass = 0; pass < 3; pass++) database.exec('PRAGMA wal_checkpoint(PASSIVE)');
    } catch {}
    database?.close();
    Atomics.store(done, 0, 1);
    Atomics.notify(done, 0);
    parentPort.postMessage(null);
  });`;

export interface Move {
  finished: Promise<void>;
  /** Blocks until then. */
  wait(): void;
}

let thread: Worker | undefined;
/** What ends each move that the thread has been given, in their order. */
const underWay: (() => void)[] = [];

/** The thread takes some tens of milliseconds to start, which the first move need not wait for. */
export function startLogMover(): Worker {
  if (thread) return thread;
  const workerData = createRequire(import.meta.url).resolve('@photostructure/sqlite');
  const started = new Worker(THREAD, { eval: true, execArgv: [], workerData });
  started.on('message', () => {
    underWay.shift()?.();
    if (underWay.length === 0) started.unref();
  });
  // Without the thread, SQLite moves the log by itself, inside a commit.
  started.on('error', () => {});
  started.on('exit', () => {
    thread = undefined;
    for (const finish of underWay.splice(0)) finish();
  });
  started.unref();
  thread = started;
  return started;
}

export function moveLog(path: string): Move {
  const worker = startLogMover();
  const done = new Int32Array(new SharedArrayBuffer(4));
  worker.ref();
  worker.postMessage({ path, done });
  return {
    finished: new Promise((resolve) => underWay.push(resolve)),
    wait: () => void Atomics.wait(done, 0, 0, PATIENCE_MS),
  };
}
