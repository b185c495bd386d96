import type { Readable } from 'node:stream';

/** After this many small reads in quick succession, what comes is left to gather for a moment between reads. */
const PATTER = { reads: 8, characters: 16 * 1024, ms: 1 };
const GATHER_MS = 4;

/**
 * Reads a stream's text as it comes. Each read costs a commit and a write to every client, however small it is, so
 * thousands of small ones a second are taken together. Slower output never waits.
 */
export function readGathering(stream: Readable, onText: (text: string) => void) {
  let paused = false;
  let gathering = false;
  let patter = 0;
  let lastRead = 0;

  function read() {
    while (!paused && !gathering) {
      const text: string | null = stream.read();
      if (text === null) return;
      patter = text.length < PATTER.characters && performance.now() - lastRead < PATTER.ms ? patter + 1 : 0;
      onText(text);
      lastRead = performance.now();
      if (patter < PATTER.reads) continue;
      gathering = true;
      setTimeout(() => {
        gathering = false;
        lastRead = performance.now();
        read();
      }, GATHER_MS);
    }
  }

  stream.setEncoding('utf8').on('readable', read);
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
