import { createHash } from 'node:crypto';
import { realpath } from 'node:fs/promises';
import { hostname } from 'node:os';
import { assertNatsListens, workerTransport } from '@acphub/cluster';
import { serveWorker } from '@acphub/workers';
import { CliError, ExitCode } from '../exit-codes.ts';
import { home, inHome } from '../home.ts';
import { localAgents, reachCluster } from '../hub/backend.ts';
import { type Config, configReader } from '../hub/config.ts';
import { type NatsFlags, natsOptionsOf } from '../hub/nats-options.ts';
import { workerName } from '../keeper/files.ts';
import { takeOver } from '../keeper/kept.ts';
import { hashTokenFile } from '../owner-credentials.ts';
import { print, printJson, warn } from '../terminal/output.ts';

interface WorkerFlags extends NatsFlags {
  name: string;
  label?: Record<string, string>;
  folder?: string[];
  capacity: number;
  allowStdioMcp?: boolean;
  json?: boolean;
}

const existing = (folder: string) =>
  realpath(folder).catch(() =>
    Promise.reject(new CliError(ExitCode.usage, `The folder ${folder} does not exist. Check --folder.`)),
  );

export async function worker(flags: WorkerFlags) {
  const { name, label: labels = {}, folder = ['.'], capacity, allowStdioMcp = false } = flags;
  const config = configReader(home.config);
  const natsOf = (config: Config) => {
    const nats = natsOptionsOf(flags, config);
    if (!nats) throw new CliError(ExitCode.usage, 'A worker needs NATS. Give --nats URL.');
    return nats;
  };
  const folders = await Promise.all(folder.map(existing));
  const check = () => assertNatsListens(natsOf(config()).url);
  const { keeper, starting, log, serve } = await takeOver(workerName(name), config, check);
  const nats = natsOf(starting);

  // Agents here must not find the token of a hub that once ran in this home.
  inHome(hashTokenFile);
  const cluster = await reachCluster(keeper, nats, 'worker', name, log);
  const { journal, directory } = cluster;
  const secrets = [nats.creds, nats.key].filter((file) => file !== undefined);
  const { host, stopAgents, handOver } = localAgents({ journal, directory, keeper }, config, log, {
    worker: name,
    capacity,
    secrets,
  });
  // The lock shows that an earlier holder of the name from this very home is dead.
  const holder = createHash('sha256').update(`${hostname()} ${home.folder}`).digest('hex');
  const served = await serveWorker(workerTransport(cluster), cluster.directory, host, {
    name,
    holder,
    labels,
    capacity,
    folders,
    allowStdioMcp,
    draining: keeper.recall('draining'),
    onDrain: (draining) => keeper.remember('draining', draining),
  });
  const ended = serve();
  if (keeper.succeedsAHub) warn(`The worker ${name} has restarted.`);
  else if (flags.json) printJson({ name, folders });
  else print(`The worker ${name} is running sessions in ${folders.join(', ')}. Ctrl-C stops it.`);

  const ending = await ended;
  if (ending === 'replaced') {
    // It stays listed, so that nobody is told that its sessions are lost.
    await served.handOver();
    return handOver();
  }
  void served.stop();
  await stopAgents(ending);
  await cluster.close();
}
