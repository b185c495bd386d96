import { type Readable, setDefaultHighWaterMark } from 'node:stream';

const TICK_MS = 10;
/** Timers may fire this much early. */
const TIMER_SLACK_MS = 1;
/** Output counts as busy after this many ticks in a row with this many lines each, from all agents together. */
const BUSY = { ticks: 4, lines: 4 };
/** Neither a large read nor the first after a quiet spell is made to wait. */
const LARGE_BYTES = 60 * 1024;
const QUIET_MS = 100;
const NEWLINE = 10;

let tickEndsAt = 0;
let linesInTick = 0;
let busyTicks = 0;
/** Readers that wait for the end of this tick. */
const waiting: (() => void)[] = [];

function countLines(bytes: Buffer, now: number): void {
  for (let at = bytes.indexOf(NEWLINE); at >= 0 && linesInTick < BUSY.lines; at = bytes.indexOf(NEWLINE, at + 1))
    linesInTick++;
  if (now < tickEndsAt) return;
  busyTicks = linesInTick >= BUSY.lines && now < tickEndsAt + TICK_MS ? busyTicks + 1 : 0;
  [tickEndsAt, linesInTick] = [now + TICK_MS - TIMER_SLACK_MS, 0];
}

function atNextTick(read: () => void): void {
  if (waiting.push(read) > 1) return;
  setTimeout(() => {
    for (const each of waiting.splice(0)) each();
  }, TICK_MS);
}

/** Has this process's streams read no further than they are asked to, so that a waiting one is not woken by each write. */
export const readNothingAhead = () => setDefaultHighWaterMark(false, 1);

/**
 * Reads a stream as it comes. Each read costs a commit and a write to every client, however small it is, so while
 * output is busy, all streams are read together once a tick.
 */
export function readBatched(stream: Readable, onBytes: (bytes: Buffer) => void) {
  let paused = false;
  let waits = false;
  let beginning: NodeJS.Immediate | undefined;
  let lastReadAt = Number.NEGATIVE_INFINITY;

  function read() {
    while (!paused && !waits) {
      const bytes: Buffer | null = stream.read();
      if (bytes === null) return;
      const now = performance.now();
      countLines(bytes, now);
      const gathers = busyTicks >= BUSY.ticks && bytes.length < LARGE_BYTES && now - lastReadAt < QUIET_MS;
      lastReadAt = now;
      // Not at once, because what the kernel has gathered comes later in this turn of the event loop.
      if (gathers) beginning ??= setImmediate(wait);
      else if (beginning) beginning = void clearImmediate(beginning);
      onBytes(bytes);
    }
  }
  function wait() {
    [waits, beginning] = [true, undefined];
    atNextTick(() => {
      waits = false;
      read();
    });
  }

  stream.on('readable', read);
  return {
    pause() {
      paused = true;
    },
    resume() {
      if (!paused) return;
      paused = false;
      read();
    },
  };
}
