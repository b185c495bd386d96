import { createHash } from 'node:crypto';
import { realpath } from 'node:fs/promises';
import { hostname } from 'node:os';
import { assertNatsListens } from '@acphub/cluster';
import { serveWorker } from '@acphub/workers';
import { CliError, ExitCode } from '../exit-codes.ts';
import { home, inHome } from '../home.ts';
import { localAgents } from '../hub/backend.ts';
import { type Config, configReader } from '../hub/config.ts';
import { type NatsFlags, natsOptionsOf } from '../hub/nats-options.ts';
import { version } from '../installation.ts';
import { workerName } from '../keeper/files.ts';
import { takeOver } from '../keeper/take-over.ts';
import { hashTokenFile } from '../owner-credentials.ts';
import { print, printJson, warn } from '../terminal/output.ts';
import { nameOfWorker, readJoining } from '../worker/joining.ts';
import { hubUplink, natsUplink } from '../worker/uplinks.ts';

const DEFAULT_CAPACITY = 32;

interface WorkerFlags extends NatsFlags {
  name?: string;
  join?: string;
  label?: Record<string, string>;
  folder?: string[];
  capacity?: number;
  allowStdioMcp?: boolean;
  background?: boolean;
  json?: boolean;
}

const existing = (folder: string) =>
  realpath(folder).catch(() =>
    Promise.reject(new CliError(ExitCode.usage, `The folder ${folder} does not exist. Check --folder.`)),
  );

export async function worker(flags: WorkerFlags) {
  const name = nameOfWorker(flags);
  const joined = flags.nats ? undefined : readJoining(name);
  const {
    label: labels = joined?.labels ?? {},
    capacity = joined?.capacity ?? DEFAULT_CAPACITY,
    allowStdioMcp = joined?.allowStdioMcp ?? false,
    background,
  } = flags;
  const folders =
    flags.folder || !joined?.folders ? await Promise.all((flags.folder ?? ['.']).map(existing)) : joined.folders;
  const config = configReader(home.config);
  const natsOf = (config: Config) => {
    if (joined || flags.join) return undefined;
    const nats = natsOptionsOf(flags, config);
    if (nats) return nats;
    throw new CliError(
      ExitCode.usage,
      `This machine has not joined a hub as ${name}. Give --join LINK, or --nats URL.`,
    );
  };
  const check = async () => {
    const nats = natsOf(config());
    if (nats) await assertNatsListens(nats.url);
  };
  const { keeper, starting, log, gaveUpBecause, serve, stop } = await takeOver(workerName(name), config, check);
  const nats = natsOf(starting);

  // Agents here must not find the token of a hub that once ran in this home.
  inHome(hashTokenFile);
  const settings = { labels, capacity, folders, allowStdioMcp };
  const uplink = nats
    ? await natsUplink({ name, keeper, log }, nats)
    : hubUplink({ name, keeper, log }, { ...joined, ...settings }, flags.join);
  const { journal, directory, secrets } = uplink;
  const machine = { worker: name, capacity, secrets, background, gaveUpBecause };
  const { host, stopAgents, handOver } = localAgents({ journal, directory, keeper }, config, log, machine);
  const served = serveWorker(uplink.transport, host, {
    ...{ name, version, ...settings },
    // We hold this home's lock for the name, so an earlier worker with the same `holder` is dead, and need not be waited for.
    holder: createHash('sha256').update(`${hostname()} ${home.folder}`).digest('hex'),
    allowSetup: !nats,
    draining: keeper.recall('draining'),
    onDrain: (draining) => keeper.remember('draining', draining),
  });
  const started = served.started.then(() => {
    if (keeper.succeedsAHub) warn(`The worker ${name} has restarted.`);
    else if (flags.json) printJson({ name, folders });
    else print(`The worker ${name} is running sessions in ${folders.join(', ')}. Ctrl-C stops it.`);
  });
  const failed = Promise.race([
    uplink.refused,
    started.then(
      () => uplink.refused,
      (error: Error) => error,
    ),
  ]);
  let failure = uplink.waits ? undefined : await Promise.race([failed, served.started.then(() => undefined)]);
  if (failure) throw failure;
  const ended = serve();
  void failed.then((error) => {
    failure = error;
    log.error({ reason: error.message }, 'the worker has to stop');
    stop();
  });

  const ending = await ended;
  if (ending === 'replaced') {
    // The worker stays listed until the next process is there, so that its sessions are not shown as unreachable.
    await served.handOver();
    return handOver();
  }
  const cause = failure;
  served.stop();
  uplink.hurry();
  await stopAgents(ending);
  await uplink.close();
  if (cause) throw cause;
}
