import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { NatsOptions } from '@acphub/cluster';
import type { GatewayOptions } from '@acphub/gateway';
import type { KeeperClient } from '@acphub/keeper';
import {
  counted,
  type Directory,
  type Fleet,
  type Host,
  type HostDirectory,
  type HostJournal,
  inheritable,
  isUnavailable,
  type Journal,
  type Log,
  messageOf,
  withRetry,
} from '@acphub/protocol';
import { LocalHost, stoppedUnexpectedly } from '@acphub/session';
import { openStore } from '@acphub/store';
import { FleetHost, LinkServer } from '@acphub/workers';
import { home, inHome, snapSignIn } from '../home.ts';
import { version } from '../installation.ts';
import { NATS_NOTE } from '../keeper/files.ts';
import type { Ending } from '../keeper/take-over.ts';
import { type Config, profilesOf } from './config.ts';
import { keepAwake } from './keep-awake.ts';
import { loginEnvironment } from './login-shell.ts';

/** Where a gateway's sessions are stored and run: on this machine and its linked workers, or in a cluster. */
export interface Backend {
  journal: Journal;
  directory: Directory;
  host: Host;
  fleet: Fleet;
  roster?: GatewayOptions['roster'];
  notice?: string;
  /** Resolves with the reason if this process has to exit, so that its keeper starts a new one. */
  broken?: Promise<string>;
  healthy?(): boolean;
  natsBytes?(): Promise<number | undefined>;
  /** Takes up what was under way. */
  start(): Promise<void>;
  /** Starts no more turns here. */
  holdTurns(): void;
  turnsEnded(): Promise<void>;
  stopAgents(ending: Ending): Promise<void>;
  /** Closes the links to workers, whose agents go on. */
  leaveWorkers(): void;
  /** Leaves the agents running, for the next hub. */
  handOver(): Promise<void>;
  close(): Promise<void> | void;
}

interface Machine {
  worker?: string;
  capacity?: number;
  /** A command started this hub on the way, rather than a person on purpose. */
  background?: boolean;
  /** More files to keep from agents than the home's. */
  secrets?: string[];
  /** Why the last keeper's hubs failed to start, if that made it give up and end the agents. */
  gaveUpBecause?: string;
  onStalled?(sessionId: string, reason: string): void;
}

const IDLE_CHECK_MS = 200;
/** How long a leaving hub waits for its last commits. The next hub reads again whatever output was not committed. */
const HAND_OVER_MS = 1000;

const PRIVATE_PATHS = [
  ...[home.tokens, home.proofs, home.marks, home.signIn, snapSignIn('*'), home.config, home.logs],
  ...[home.database, home.search].flatMap((file) => [file, `${file}-wal`, `${file}-shm`]),
];

const ownFolders = (worker: string) => ({
  snapshots: join(home.workers, worker, 'snapshots'),
  shipping: join(home.workers, worker, 'shipping'),
});

/** The host that runs agents on this machine. */
export function localAgents(
  seams: { journal: HostJournal; directory: HostDirectory; keeper: KeeperClient },
  config: () => Config,
  log: Log,
  machine: Machine = {},
) {
  const base = machine.background ? loginEnvironment() : async () => ({ env: inheritable(process.env), warnings: [] });
  // An agent's own `acphub` commands then reach this hub, or learn that a worker has none.
  const whereabouts = { ACPHUB_HOME: home.folder, ...(machine.worker && { ACPHUB_WORKER_HOME: home.folder }) };
  const host = new LocalHost({
    ...seams,
    log,
    worker: machine.worker,
    onStalled: machine.onStalled,
    cutOffBy: machine.gaveUpBecause
      ? stoppedUnexpectedly(machine, `and then kept failing to start (${machine.gaveUpBecause})`)
      : undefined,
    privatePaths: [...PRIVATE_PATHS, ...(machine.secrets ?? [])],
    folders: { ...home, ...(machine.worker && ownFolders(machine.worker)) },
    homes: [homedir(), home.folder],
    async environment() {
      const { env, warnings } = await base();
      return { env: { ...env, ...whereabouts }, warnings };
    },
    settings() {
      const { defaultAgent, timeouts, maxAgents, projects } = config();
      return {
        defaultAgent,
        timeouts,
        projects,
        maxAgents: machine.capacity ?? maxAgents,
        profiles: profilesOf(config()),
      };
    },
  });
  keepAwake(() => host.working, log);
  return {
    host,
    environment: async () => (await base()).env,
    holdTurns: () => host.drain(),
    async turnsEnded() {
      while (host.load.busy > 0) await sleep(IDLE_CHECK_MS);
    },
    stopAgents: (ending: Ending) =>
      host.close(ending === 'lost' ? stoppedUnexpectedly(machine, 'because its keeper was killed') : undefined),
    handOver: () => Promise.race([host.handOver(), sleep(HAND_OVER_MS)]),
  };
}

export function embeddedBackend(keeper: KeeperClient, config: () => Config, log: Log, machine: Machine): Backend {
  const store = inHome(() => openStore(home.database));
  const { journal, directory, workers: stored } = store;
  const swept = store.sweep().catch((err) => log.warn({ err }, 'could not delete what a crash has left'));
  const { host: local, environment, ...agents } = localAgents({ journal, directory, keeper }, config, log, machine);
  const onPresence = (name: string) => directory.announceSessionsOf(name);
  const links = new LinkServer({ journal, directory, stored, version, log, environment, onPresence });
  directory.isAway = (name) => links.isAway(name);
  const localCapacity = () => keeper.recall<Config>('config')?.maxAgents ?? 0;
  const host = new FleetHost({ transport: links, journal, directory, version, log, local, localCapacity });
  const leaveWorkers = () => {
    host.close();
    links.close();
  };
  return {
    ...{ journal, directory, host, ...agents },
    fleet: host,
    roster: links,
    leaveWorkers,
    async start() {
      await local.recover();
      host.start();
    },
    async close() {
      await swept;
      try {
        store.scrub();
      } catch (err) {
        log.warn({ err }, 'could not clear the database of traces of deleted sessions; the next stop tries again');
      }
      store.close();
    },
  };
}

/** A notice about the sessions in this home's own database, if it has any, since a cluster's gateway does not show them. */
async function hiddenSessions(): Promise<string | undefined> {
  if (!existsSync(home.database)) return undefined;
  const { directory, close } = openStore(home.database);
  const { length } = await directory.list({ limit: Number.MAX_SAFE_INTEGER }).finally(close);
  if (length === 0) return undefined;
  return `This home has ${counted(length, 'session')} of its own, in ${home.database}, which a cluster's gateway does not show. To get back to them, run \`acphub stop\`, then \`acphub serve\` with no NATS in its flags, environment or config.json. Workers need no NATS: see \`acphub workers --help\`.`;
}

/** The first start fails at once if NATS is away. A later one has agents to go back to, and waits however long it takes. */
export async function reachCluster(
  keeper: KeeperClient,
  nats: NatsOptions,
  role: 'gateway' | 'worker',
  name: string,
  log: Log,
) {
  const { joinCluster } = await import('@acphub/cluster');
  const url = keeper.recall<string>(NATS_NOTE) ?? nats.url;
  return withRetry(() => joinCluster({ ...nats, url }, role, name, log), {
    waitMs: 500,
    retries(error, failures) {
      if (failures === 1 && keeper.succeedsAHub) log.warn({ reason: messageOf(error) }, 'could not join the cluster');
      return keeper.succeedsAHub && keeper.alive && isUnavailable(error);
    },
  });
}

/** A gateway runs no agents, so stopping one touches no turn. */
export async function clusterBackend(keeper: KeeperClient, nats: NatsOptions, log: Log): Promise<Backend> {
  const { gatewayTransport } = await import('@acphub/cluster');
  const cluster = await reachCluster(keeper, nats, 'gateway', randomUUID(), log);
  const { journal, directory, connected, broken, close } = cluster;
  const host = new FleetHost({ transport: gatewayTransport(cluster), journal, directory, version, log });
  const nothing = async () => {};
  return {
    journal,
    directory,
    host,
    fleet: host,
    healthy: connected,
    natsBytes: cluster.storedBytes,
    broken,
    notice: await hiddenSessions().catch(messageOf),
    start: async () => host.start(),
    leaveWorkers: () => host.close(),
    holdTurns: nothing,
    turnsEnded: nothing,
    stopAgents: nothing,
    handOver: () => Promise.race([close(), sleep(HAND_OVER_MS)]),
    close,
  };
}
