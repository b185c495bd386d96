import { createWriteStream, mkdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Setup } from './driver.ts';

const MAX_BYTES = 256 * 1024 * 1024;
/** Shorter values, such as "1", are settings rather than secrets, and hiding them would garble the log. */
const SHORTEST_SECRET = 6;

export interface WireLog {
  write(dir: 'in' | 'out', json: string): void;
  close(): void;
}

/** Records an agent's wire for a bug report, in the format of the test recordings. */
export function openWireLog(path: string, { profile, mcpServers }: Setup, maxBytes = MAX_BYTES): WireLog {
  const pairs = mcpServers.flatMap((server) =>
    'env' in server ? server.env : 'headers' in server ? server.headers : [],
  );
  // Of the inherited values, paths and the user's name are in most messages, and are no secret.
  const { USER: _, LOGNAME: __, ...inherited } = profile.inherited ?? {};
  const mayBeSecret = Object.values(inherited).filter((value) => !/^(\/|\d+$)/.test(value));
  const secrets = [...Object.values(profile.env), ...mayBeSecret, ...pairs.map(({ value }) => value)]
    .filter((value) => value.length >= SHORTEST_SECRET)
    .map((value) => JSON.stringify(value).slice(1, -1));
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const file = createWriteStream(path, { flags: 'a', mode: 0o600 }).on('error', () => {});
  // Each start of the session's agent adds to the same file.
  let room = maxBytes - (statSync(path, { throwIfNoEntry: false })?.size ?? 0);
  return {
    write(dir, json) {
      if (room <= 0) return;
      const hidden = secrets.reduce((text, secret) => text.replaceAll(secret, '(hidden)'), json.trim());
      const line = Buffer.from(`{"dir":"${dir}","msg":${hidden}}\n`);
      room -= line.length;
      if (room >= 0) file.write(line);
    },
    close: () => file.end(),
  };
}
