// An agent's own files for one conversation, as they go to another machine. Its login and its settings never do.
import { existsSync } from 'node:fs';
import { cp, lstat, mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { type DriverMemory, ErrorCode, HubError } from '@acphub/protocol';
import type { Profile } from './profiles.ts';

export interface ConversationPlace {
  profile: Profile;
  nativeId: string;
  cwd: string;
  /** The conversation is another session's, which this one has yet to fork. */
  isBorrowed?: boolean;
}

export interface ConversationFiles {
  /** Copies them into a folder of their own. */
  gather(where: ConversationPlace, folder: string): Promise<void>;
  /** Puts such a copy where the agent will look for it, and resolves to what that changes in its driver's memory. */
  install(where: ConversationPlace, folder: string): Promise<{ changed?: DriverMemory; displaced?: string }>;
}

/** The id names files, and may have come from another machine. */
export function assertNativeId(nativeId: string): void {
  if (!/^\w[\w-]*$/.test(nativeId)) throw new HubError(ErrorCode.invalidParams, "That is not a conversation's id.");
}

const isPlain = async (path: string) => {
  const stats = await lstat(path).catch(() => undefined);
  return stats !== undefined && (stats.isFile() || stats.isDirectory());
};

/** Follows no link, since one from another machine could lead to any file of this one. */
export async function copyIfPlain(from: string, to: string): Promise<void> {
  if (await isPlain(from)) await cp(from, to, { recursive: true, filter: isPlain });
}

/**
 * Puts an arriving transcript in place. A conversation only grows, so if one copy begins with the other, the longer
 * wins. If they have diverged, this machine's copy is renamed, and the result is its new path. But the copy of a
 * borrowed conversation stays as it is, since another session uses it.
 */
export async function installTranscript(from: string, to: string, { isBorrowed = false }): Promise<string | undefined> {
  if (!(await isPlain(from))) return;
  const [arriving, present] = await Promise.all([readFile(from), existsSync(to) ? readFile(to) : undefined]);
  const hasDiverged = present !== undefined && !present.equals(arriving.subarray(0, present.length));
  if (present?.subarray(0, arriving.length).equals(arriving) || (hasDiverged && isBorrowed)) return;
  await mkdir(dirname(to), { recursive: true, mode: 0o700 });
  await writeFile(`${to}.arriving`, arriving, { mode: 0o600, flush: true });
  const displaced = hasDiverged ? `${to}.before-${Date.now()}` : undefined;
  if (displaced) await rename(to, displaced);
  await rename(`${to}.arriving`, to);
  return displaced;
}
