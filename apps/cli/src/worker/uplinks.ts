// The two ways in which a worker reaches the journal and its gateways.

import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { type NatsOptions, workerTransport } from '@acphub/cluster';
import type { KeeperClient } from '@acphub/keeper';
import { ErrorCode, type HostDirectory, type HostJournal, HubError, type Log } from '@acphub/protocol';
import { type HubAddress, HubLink, hashSecret, newSecret, type WorkerTransport } from '@acphub/workers';
import { readJson } from '../home.ts';
import { reachCluster } from '../hub/backend.ts';
import { startAgain } from '../keeper/take-over.ts';
import { plain, warn } from '../terminal/output.ts';
import { type Joining, joiningFiles, parseJoinLink, readJoining, writeJoining } from './joining.ts';

/** A link that is back within this time has only seen a restart, and the user is not told of it. */
const QUIET_MS = 5000;

export interface Uplink {
  journal: HostJournal;
  directory: HostDirectory;
  transport: WorkerTransport;
  /** Files that agents are kept from. */
  secrets: string[];
  /** Whether the worker starts, and keeps trying, while its hub cannot be reached. One that is joining fails instead. */
  waits: boolean;
  /** Resolves with the reason if this worker has to end its agents and stop. */
  refused: Promise<Error>;
  /** From now on, nothing waits for a hub that is away. */
  hurry(): void;
  close(): Promise<void> | void;
}

interface Worker {
  name: string;
  keeper: KeeperClient;
  log: Log;
}

export async function natsUplink({ name, keeper, log }: Worker, nats: NatsOptions): Promise<Uplink> {
  const cluster = await reachCluster(keeper, nats, 'worker', name, log);
  void cluster.broken.then((why) => startAgain(log, why));
  const refused = new Promise<Error>((resolve) => {
    const message = `Another worker has the name ${name} now, so this one has stopped.`;
    cluster.members.onOusted = () => resolve(new HubError(ErrorCode.conflict, message));
  });
  const secrets = [nats.creds, nats.key].filter((file) => file !== undefined);
  return { ...cluster, transport: workerTransport(cluster), secrets, refused, waits: false, hurry() {} };
}

/** A join link works only once. If it is given again, as at a restart, the credential that it was exchanged for is used. */
function dialsFor(name: string, link: string): { dials: Joining['dials']; token?: string } {
  const { url, token } = parseJoinLink(link);
  const invitation = hashSecret(token);
  const joined = readJoining(name)?.dials;
  if (joined?.invitation === invitation) return { dials: joined };
  const pending = readJson<Joining>(joiningFiles(name).pending)?.dials;
  return { token, dials: pending?.invitation === invitation ? pending : { url, invitation, credential: newSecret() } };
}

export function hubUplink({ name, keeper, log }: Worker, settings: Joining, link: string | undefined): Uplink {
  const files = joiningFiles(name);
  const { dials, token } = link === undefined ? { dials: settings.dials, token: undefined } : dialsFor(name, link);
  const joining: Joining = { ...settings, dials, sshFrom: dials ? undefined : settings.sshFrom };
  const address: HubAddress = dials ? { ...dials, invitation: token } : { socket: files.socket };
  if (token || !keeper.succeedsAHub) writeJoining(name, joining, token ? files.pending : files.joined);
  if (!keeper.recall('keeper')) keeper.remember('keeper', randomUUID());

  let isJoining = token !== undefined;
  let trouble: { since: number; told?: boolean } | undefined;
  let giveUp = (_: Error) => {};
  const hub = new HubLink({
    ...{ name, address, log },
    keeper: keeper.recall('keeper') as string,
    returning: keeper.recall('welcomed') === true,
    onWelcome() {
      if (isJoining) writeJoining(name, joining);
      if (isJoining) rmSync(files.pending, { force: true });
      if (trouble?.told) warn('The link to the hub is back.');
      [isJoining, trouble] = [false, undefined];
      keeper.remember('welcomed', true);
    },
    onTrouble(reason) {
      const advice = /certificate/.test(reason)
        ? 'If your own authority signed it, name that in NODE_EXTRA_CA_CERTS.'
        : 'The link can be tried again.';
      if (isJoining)
        return giveUp(
          new HubError(ErrorCode.unavailable, `The hub at ${dials?.url} cannot be joined (${reason}). ${advice}`),
        );
      trouble ??= { since: Date.now() };
      if (trouble.told || Date.now() - trouble.since < QUIET_MS) return;
      trouble.told = true;
      warn(`The hub cannot be reached (${plain(reason)}). Agents go on, and this worker keeps trying.`);
    },
  });
  const unreachable = new Promise<Error>((resolve) => {
    giveUp = resolve;
  });
  return {
    journal: hub.journal,
    directory: hub.directory,
    transport: hub,
    secrets: [files.joined, files.pending],
    waits: !token,
    refused: Promise.race([hub.refused, unreachable]),
    hurry: () => hub.hurry(),
    close: () => hub.close(),
  };
}
