import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** A collection follows each such amount that is read, and every eighth is a full one. */
const COLLECT_BYTES = 1024 * 1024;

/**
 * Keeps this process small. Left to itself, V8 spends some 60 MB on dead buffers, its young generation and its
 * optimising compiler, which is more than all the rest of a keeper. Returns a function to call with the size of each read.
 */
export function limitGarbage(): (bytes: number) => void {
  setFlagsFromString('--semi-space-growth-factor=1 --no-opt --no-concurrent-array-buffer-sweeping --expose-gc');
  const collect: (options?: { type: 'minor' }) => void = runInNewContext('gc');
  let read = 0;
  let collections = 0;
  return (bytes) => {
    read += bytes;
    if (read < COLLECT_BYTES) return;
    read = 0;
    if (++collections % 8 === 0) collect();
    else collect({ type: 'minor' });
  };
}
