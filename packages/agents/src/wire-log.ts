import { createWriteStream, mkdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { isRecord } from '@acphub/protocol';
import type { Setup } from './driver.ts';

const MAX_BYTES = 256 * 1024 * 1024;
/** Shorter values, such as "1", are settings rather than secrets, and hiding them would garble the log. */
const SHORTEST_SECRET = 6;

const HIDDEN = '(hidden)';
const SECRET_SETTING = /"(env|headers|http_headers|experimental_bearer_token)":/;

/** Agents report their own settings, and the hub does not know the keys in those. So they are found by their place. */
function withoutSecretSettings(json: string): string {
  if (!SECRET_SETTING.test(json)) return json;
  return JSON.stringify(JSON.parse(json), (key, value) => {
    if (!SECRET_SETTING.test(`"${key}":`)) return value;
    if (isRecord(value)) return Object.fromEntries(Object.keys(value).map((name) => [name, HIDDEN]));
    return typeof value === 'string' ? HIDDEN : value;
  });
}

export interface WireLog {
  write(dir: 'in' | 'out', json: string): void;
  close(): void;
}

/** Records an agent's wire for a bug report, in the format of the test recordings. */
export function openWireLog(path: string, { profile, mcpServers }: Setup, maxBytes = MAX_BYTES): WireLog {
  const pairs = mcpServers.flatMap((server) =>
    'env' in server ? server.env : 'headers' in server ? server.headers : [],
  );
  // Inherited paths, numbers and the user's name stay readable: they are in most messages, and are no secret.
  const { USER: _, LOGNAME: __, ...inherited } = profile.inherited ?? {};
  const mayBeSecret = Object.values(inherited).filter((value) => !/^(\/|\d+$)/.test(value));
  const secrets = [...Object.values(profile.env), ...mayBeSecret, ...pairs.map(({ value }) => value)]
    .filter((value) => value.length >= SHORTEST_SECRET)
    .map((value) => JSON.stringify(value).slice(1, -1))
    // A value that is a part of a longer one must not be replaced first, or the rest of that one would stay.
    .sort((a, b) => b.length - a.length);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const file = createWriteStream(path, { flags: 'a', mode: 0o600 }).on('error', () => {});
  // Each start of the session's agent adds to the same file.
  let room = maxBytes - (statSync(path, { throwIfNoEntry: false })?.size ?? 0);
  return {
    write(dir, json) {
      if (room <= 0) return;
      const hidden = secrets.reduce(
        (text, secret) => text.replaceAll(secret, HIDDEN),
        withoutSecretSettings(json.trim()),
      );
      const line = Buffer.from(`{"dir":"${dir}","msg":${hidden}}\n`);
      room -= line.length;
      if (room >= 0) file.write(line);
    },
    close: () => file.end(),
  };
}
