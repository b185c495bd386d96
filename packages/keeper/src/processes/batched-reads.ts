// Each read of an agent's output costs a commit and a write to every client, however small it is. So while agents write
// a lot, their pipes are not listened to, but read all together once a tick.
import { readSync } from 'node:fs';
import type { Readable } from 'node:stream';

/** A tick is longer the more pipes wait for it. A pipe holds only some hundred writes, so one flood needs a short one. */
const TICK_MS = { perPipe: 2.5, least: 10, most: 28 };
/** Output is busy from this many lines in a period, from all agents together. */
const BUSY = { lines: 30, periodMs: 100 };
/** A pipe is streaming after this many reads that were each this soon after the last. A first token never waits. */
const STREAMING = { reads: 8, gapMs: 40 };
/** An agent that has written this much at once would fill its pipe before the next tick. */
const LARGE_BYTES = 60 * 1024;
const NEWLINE = 10;

/**
 * What is under a child's stream, by Node's own names. The stream's `pause` will not do: it takes effect only after
 * another read, and so saves no wake-up.
 */
interface Pipe {
  fd: number;
  readStart(): void;
  readStop(): void;
}

const scratch = Buffer.allocUnsafe(64 * 1024);
/** For each pipe that waits, what reads it. */
const waiting = new Set<() => void>();
let tick: NodeJS.Timeout | undefined;
let period = { endsAt: 0, lines: 0, followsBusy: false };

function isBusyWith(bytes: Buffer, now: number): boolean {
  if (now >= period.endsAt) {
    const followsBusy = period.lines >= BUSY.lines && now < period.endsAt + BUSY.periodMs;
    period = { endsAt: now + BUSY.periodMs, lines: 0, followsBusy };
  }
  for (let at = -1; period.lines < BUSY.lines; period.lines++) {
    at = bytes.indexOf(NEWLINE, at + 1);
    if (at < 0) return period.followsBusy;
  }
  return true;
}

function scheduleTick(): void {
  if (tick || waiting.size === 0) return;
  const waitMs = Math.min(TICK_MS.most, Math.max(TICK_MS.least, TICK_MS.perPipe * waiting.size));
  tick = setTimeout(() => {
    tick = undefined;
    scheduleTick();
    for (const read of waiting) read();
  }, waitMs);
}

/** Empty if the pipe has nothing now, has ended or has failed. Its stream finds out which. */
function readNow({ fd }: Pipe): Buffer {
  try {
    return Buffer.from(scratch.subarray(0, readSync(fd, scratch, 0, scratch.length, null)));
  } catch {
    return Buffer.alloc(0);
  }
}

export function readBatched(stream: Readable, onBytes: (bytes: Buffer) => void) {
  const pipe: Pipe = Reflect.get(stream, '_handle');
  let mode: 'listening' | 'waiting' | 'paused' = 'listening';
  let lastReadAt = 0;
  let closeReads = 0;

  function enter(next: typeof mode): void {
    if (next === mode) return;
    const open = !stream.destroyed;
    if (open && mode === 'listening') pipe.readStop();
    if (open && next === 'listening') pipe.readStart();
    mode = next;
    if (mode === 'waiting') waiting.add(readAtTick);
    else waiting.delete(readAtTick);
    scheduleTick();
  }

  function take(bytes: Buffer): void {
    const now = performance.now();
    closeReads = now - lastReadAt < STREAMING.gapMs ? closeReads + 1 : 0;
    lastReadAt = now;
    const waits = isBusyWith(bytes, now) && closeReads >= STREAMING.reads && bytes.length < LARGE_BYTES;
    if (mode !== 'paused') enter(waits ? 'waiting' : 'listening');
    onBytes(bytes);
  }

  function readAtTick(): void {
    const bytes = stream.destroyed ? undefined : readNow(pipe);
    if (bytes?.length) take(bytes);
    else enter('listening');
  }

  stream.on('data', take);
  return {
    pause: () => enter('paused'),
    resume() {
      if (mode === 'paused') enter('listening');
    },
    /** What comes next answers something, and must not wait. */
    expectReply() {
      closeReads = 0;
      if (mode === 'waiting') enter('listening');
    },
  };
}
