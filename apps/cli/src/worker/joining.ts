// What a worker keeps so that `acphub worker` is enough from then on: its hub, its credential and its flags.
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isLoopback, isWorkerName, type WorkerSettings } from '@acphub/protocol';
import { CliError, ExitCode } from '../exit-codes.ts';
import { home, inHome, readJson, writeWhole } from '../home.ts';

export interface Joining extends WorkerSettings {
  /** For a worker that dials. `invitation` is the hash of the one that it used. */
  dials?: { url: string; credential: string; invitation: string };
  /** For one that a hub reaches through ssh: that hub's journal. */
  sshFrom?: string;
  allowStdioMcp?: boolean;
}

/** `pending` has a credential that the hub may not have taken yet, and so does not replace the last one. */
export const joiningFiles = (name: string) => ({
  joined: join(home.workers, name, 'hub.json'),
  pending: join(home.workers, name, 'joining.json'),
  socket: join(home.workers, name, 'link'),
});

export const readJoining = (name: string) => readJson<Joining>(joiningFiles(name).joined);

export function writeJoining(name: string, joining: Joining, file = joiningFiles(name).joined): void {
  inHome(() => {
    mkdirSync(join(home.workers, name), { recursive: true, mode: 0o700 });
    writeWhole(file, JSON.stringify(joining));
  });
}

export function parseJoinLink(link: string): { url: string; name: string; token: string } {
  const { origin, protocol, hostname, hash } = URL.canParse(link.trim()) ? new URL(link.trim()) : ({} as Partial<URL>);
  const [, name = '', token] = /^#join=(.*)\.([\w-]{43})$/.exec(hash ?? '') ?? [];
  if (!origin || !token || !isWorkerName(name) || !/^https?:$/.test(protocol ?? ''))
    throw new CliError(ExitCode.usage, "That is not a worker's link. Copy all that `acphub workers invite` printed.");
  if (protocol === 'http:' && !isLoopback(hostname ?? ''))
    throw new CliError(
      ExitCode.usage,
      `The link to ${origin} would cross the network unencrypted. Give the hub TLS, or add this machine with \`acphub workers add ssh://HOST\`.`,
    );
  return { url: origin, name, token };
}

/** The name that `acphub worker` runs under with these flags. */
export function nameOfWorker({ name, join: link }: { name?: string; join?: string }): string {
  const invited = link === undefined ? undefined : parseJoinLink(link).name;
  if (invited && name && name !== invited)
    throw new CliError(ExitCode.usage, `That link is for a worker named ${invited}. Leave --name out.`);
  const joined = (existsSync(home.workers) ? readdirSync(home.workers) : []).filter(readJoining);
  const chosen = invited ?? name ?? (joined.length === 1 ? joined[0] : undefined);
  if (chosen !== undefined) return chosen;
  throw new CliError(
    ExitCode.usage,
    joined.length > 1
      ? `This machine has joined as ${joined.join(' and ')}. Choose one with --name.`
      : "This machine has not joined a hub. Run `acphub workers invite NAME` on the hub's machine, or give --nats and --name for a cluster.",
  );
}
