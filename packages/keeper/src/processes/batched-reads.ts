import type { Readable } from 'node:stream';

/** After this many small reads in quick succession, what comes is left to gather for a moment between reads. */
const RAPID_READS = { reads: 8, bytes: 16 * 1024, ms: 1 };
const WAIT_MS = 4;

/**
 * Reads a stream as it comes. Each read costs a commit and a write to every client, however small it is, so
 * thousands of small ones a second are taken together. Slower output never waits.
 */
export function readBatched(stream: Readable, onBytes: (bytes: Buffer) => void) {
  let paused = false;
  let waiting = false;
  let rapidReads = 0;
  let lastRead = 0;

  function read() {
    while (!paused && !waiting) {
      const bytes: Buffer | null = stream.read();
      if (bytes === null) return;
      rapidReads =
        bytes.length < RAPID_READS.bytes && performance.now() - lastRead < RAPID_READS.ms ? rapidReads + 1 : 0;
      onBytes(bytes);
      lastRead = performance.now();
      if (rapidReads < RAPID_READS.reads) continue;
      waiting = true;
      setTimeout(() => {
        waiting = false;
        lastRead = performance.now();
        read();
      }, WAIT_MS);
    }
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
