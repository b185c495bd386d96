import { renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Log } from '@acphub/protocol';
import pino from 'pino';
import { home } from '../home.ts';

const MAX_BYTES = 10 * 1024 * 1024;

/** A log of JSON lines. When it is full it becomes NAME.log.1, in place of the one before. */
export function openLog(name: string, maxBytes = MAX_BYTES, folder = home.logs): Log {
  const path = join(folder, `${name}.log`);
  const file = pino.destination({ dest: path, mode: 0o600, sync: true, maxLength: maxBytes });
  let size = statSync(path).size;
  // A full disk must not take the hub down with the log.
  file.on('error', () => {});
  function write(line: string) {
    file.write(line);
    size += Buffer.byteLength(line);
    if (size < maxBytes) return;
    size = 0;
    try {
      renameSync(path, `${path}.1`);
    } catch {
      // Someone has removed the log, so there is nothing to keep.
    }
    file.reopen();
  }
  return pino({ base: undefined, timestamp: pino.stdTimeFunctions.isoTime }, { write });
}
