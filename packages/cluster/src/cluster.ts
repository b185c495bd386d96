import { ErrorCode, HubError, type Invitation, type Log, type SessionSummary } from '@acphub/protocol';
import { DiscardPolicy, type JetStreamManager, jetstreamManager, StorageType } from '@nats-io/jetstream';
import { Kvm } from '@nats-io/kv';
import { type NatsConnection, nanos } from '@nats-io/transport-node';
import { BucketCache } from './bucket-cache.ts';
import { Continuity, FORMAT, newDescription, streamInfo } from './continuity.ts';
import { NatsDirectory } from './directory.ts';
import { NatsJournal } from './journal.ts';
import { Members, SILENCE_MS } from './members.ts';
import { connectNats, isToken, type NatsOptions, withStartRetries } from './nats-connection.ts';
import { COMMITTED, JOURNAL, Records, STREAM } from './records.ts';

const BUCKETS = {
  sessions: 'acphub-sessions',
  invitations: 'acphub-invitations',
  marks: 'acphub-marks',
  members: 'acphub-members',
};
const REQUEST_MS = 3000;

export interface Cluster {
  connection: NatsConnection;
  journal: NatsJournal;
  directory: NatsDirectory;
  members: Members;
  connected(): boolean;
  /** The journal's size, unless NATS is away. */
  storedBytes(): Promise<number | undefined>;
  /** Resolves, to what has happened, if NATS has lost data. The process then has to start again. */
  broken: Promise<string>;
  close(): Promise<void>;
}

/** Creates what is missing, or sets the replicas of what is there. Returns the journal's id. */
async function setUp(
  connection: NatsConnection,
  manager: JetStreamManager,
  replicas: number | undefined,
): Promise<string> {
  const { streams } = manager;
  const existing = await streamInfo(manager);
  const wanted = replicas ?? (connection.info?.cluster ? 3 : 1);
  if (!existing) {
    for (const name of Object.values(BUCKETS)) {
      const ttl = name === BUCKETS.members ? SILENCE_MS : 0;
      await new Kvm(connection).create(name, { replicas: wanted, ttl, allow_direct: false });
    }
  } else if (replicas && existing.config.num_replicas !== replicas) {
    for (const name of [...Object.values(BUCKETS).map((bucket) => `KV_${bucket}`), STREAM])
      await streams.update(name, { num_replicas: replicas });
  }
  // Last, so that if it exists everything does.
  const { config } =
    existing ??
    (await streams.add({
      name: STREAM,
      description: newDescription(),
      subjects: [`${JOURNAL}.>`],
      republish: { src: `${JOURNAL}.*.events`, dest: `${COMMITTED}.$1` },
      storage: StorageType.File,
      // A full stream must refuse new events, never drop old ones.
      discard: DiscardPolicy.New,
      allow_rollup_hdrs: true,
      duplicate_window: nanos(30_000),
      num_replicas: wanted,
    }));
  const [, format, id] = /format (\d+) journal (\w+)/.exec(config.description ?? '') ?? [];
  if (id && Number(format) <= FORMAT) return id;
  throw new HubError(
    ErrorCode.conflict,
    `The stream ${STREAM} was not made by this acphub or an older one. Upgrade acphub, or use another NATS account.`,
  );
}

/** Connects to NATS as a gateway or a worker, and gives the seams that live there. */
export async function joinCluster(
  options: NatsOptions,
  role: 'gateway' | 'worker',
  name: string,
  log: Log,
): Promise<Cluster> {
  if (!isToken(name))
    throw new HubError(ErrorCode.invalidParams, `"${name}" cannot name a ${role}. Use letters, digits, - and _.`);
  const connection = await connectNats(options, role, name);
  try {
    const manager = await jetstreamManager(connection, { checkAPI: false, timeout: REQUEST_MS });
    const journalId = await withStartRetries(() => setUp(connection, manager, options.replicas));
    const open = (bucket: string) =>
      withStartRetries(() => new Kvm(manager.jetstream()).open(bucket, { allow_direct: false }));

    const members = new Members(await open(BUCKETS.members), `${role}.${name}`, log);
    const sessions = new BucketCache<SessionSummary>(await open(BUCKETS.sessions), log);
    const invitations = new BucketCache<Invitation>(await open(BUCKETS.invitations), log);
    const records = new Records(connection, manager);
    const continuity = new Continuity(manager, records, journalId);
    async function mayWrite() {
      await continuity.assertWhole();
      await members.assertHoldsName();
    }
    const directory = new NatsDirectory({
      mayWrite,
      listsCatchUp: role === 'worker',
      members,
      sessions,
      invitations,
      marks: await open(BUCKETS.marks),
      name,
    });
    const caches = role === 'gateway' ? [sessions, invitations] : [sessions];
    await Promise.all([members, ...caches].map((watch) => withStartRetries(() => watch.start())));
    const restartCaches = () => {
      for (const cache of caches) cache.restart();
    };
    members.onDeaf = restartCaches;
    if (role === 'gateway') await withStartRetries(() => members.join(() => ({ presence: directory.localPresence })));

    let connected = true;
    void (async () => {
      for await (const { type } of connection.status()) {
        if (type !== 'disconnect' && type !== 'reconnect') continue;
        connected = type === 'reconnect';
        log.warn({}, connected ? 'NATS is back' : 'NATS is away');
        continuity.doubt();
        if (!connected) continue;
        continuity.assertWhole().catch(() => {});
        members.restart();
        restartCaches();
        void members.announce();
      }
    })();

    return {
      connection,
      directory,
      members,
      journal: new NatsJournal(journalId, connection, records, mayWrite),
      connected: () => connected && !continuity.isBroken,
      storedBytes: async () => (connected ? await streamInfo(manager).catch(() => undefined) : undefined)?.state.bytes,
      broken: continuity.broken,
      async close() {
        continuity.stop();
        for (const cache of caches) cache.stop();
        await members.leave();
        await connection.close();
      },
    };
  } catch (error) {
    await connection.close();
    throw error;
  }
}
