import { join } from 'node:path';
import type { Log } from '@acphub/protocol';
import pino from 'pino';
import { home } from '../home.ts';

export function openLog(name: string): Log {
  const file = pino.destination({ dest: join(home.logs, `${name}.log`), mode: 0o600, sync: true });
  // A full disk must not take the hub down with the log.
  file.on('error', () => {});
  return pino({ base: undefined, timestamp: pino.stdTimeFunctions.isoTime }, file);
}
