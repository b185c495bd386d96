import { createHash } from 'node:crypto';
import { realpath } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { joinCluster, workerTransport } from '@acphub/cluster';
import { acquireLock } from '@acphub/store';
import { serveWorker } from '@acphub/workers';
import { CliError, ExitCode } from '../exit-codes.ts';
import { home, inHome } from '../home.ts';
import { localAgents } from '../hub/backend.ts';
import { configReader } from '../hub/config.ts';
import { openLog } from '../hub/log.ts';
import { type NatsFlags, natsOptionsOf } from '../hub/nats-options.ts';
import { hashTokenFile } from '../owner-credentials.ts';
import { print, printJson } from '../terminal/output.ts';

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
  if (!/^[\w-]{1,64}$/.test(name))
    throw new CliError(ExitCode.usage, `"${name}" cannot name a worker. Use letters, digits, - and _.`);
  const config = configReader(home.config);
  const nats = natsOptionsOf(flags, config());
  if (!nats) throw new CliError(ExitCode.usage, 'A worker needs NATS. Give --nats URL.');
  const folders = await Promise.all(folder.map(existing));
  const unlock = inHome(() => acquireLock(join(home.folder, `worker-${name}.lock`)));
  if (!unlock)
    throw new CliError(ExitCode.alreadyRunning, `The worker ${name} is already running here. Choose another --name.`);

  // Agents here must not find the token of a hub that once ran in this home.
  inHome(hashTokenFile);
  const log = inHome(() => openLog(`worker-${name}`));
  const cluster = await joinCluster(nats, 'worker', name, log);
  const { journal, directory } = cluster;
  const secrets = [nats.creds, nats.key].filter((file) => file !== undefined);
  const { host, stopAgents } = localAgents({ journal, directory }, config, log, { worker: name, capacity, secrets });
  try {
    // The lock shows that an earlier holder of the name from this very home is dead.
    const holder = createHash('sha256').update(`${hostname()} ${home.folder}`).digest('hex');
    const stopServing = await serveWorker(workerTransport(cluster), cluster.directory, host, {
      name,
      holder,
      labels,
      capacity,
      folders,
      allowStdioMcp,
    });
    const stopping = new Promise((resolve) => {
      for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
    });
    if (flags.json) printJson({ name, folders });
    else print(`The worker ${name} is running sessions in ${folders.join(', ')}. Ctrl-C stops it.`);
    await stopping;
    stopServing();
  } finally {
    await stopAgents();
    await cluster.close();
    unlock();
  }
}
