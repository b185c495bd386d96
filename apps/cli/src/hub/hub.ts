import { existsSync, rmSync, statSync, watchFile, writeFileSync } from 'node:fs';
import { type Gateway, type GatewayOptions, startGateway } from '@acphub/gateway';
import { acquireLock, SqliteSearch } from '@acphub/store';
import { CliError, ExitCode } from '../exit-codes.ts';
import { home, inHome, readAddress, writeAddress } from '../home.ts';
import { builtFile, version } from '../installation.ts';
import { hashTokenFile, ownerCredentials } from '../owner-credentials.ts';
import { clusterBackend, embeddedBackend } from './backend.ts';
import { configReader } from './config.ts';
import { type ExposureFlags, exposureOf } from './exposure.ts';
import { openLog } from './log.ts';
import { type NatsFlags, natsOptionsOf } from './nats-options.ts';

const HOME_CHECK_MS = 2000;

export interface HubOptions extends ExposureFlags, NatsFlags {
  /** Started by another command, which finds it wherever it listens. */
  background?: boolean;
}

function lockHome(): () => void {
  const unlock = inHome(() => acquireLock(home.lock));
  if (unlock) return unlock;
  const other = readAddress();
  const where = other ? ` at ${other.url} (pid ${other.pid})` : '';
  throw new CliError(
    ExitCode.alreadyRunning,
    `A hub is already running for ${home.folder}${where}. Use it, or stop it with \`acphub stop\`.`,
  );
}

function whenReplaced(file: string, then: () => void): void {
  const { ino } = statSync(file);
  watchFile(file, { persistent: false, interval: HOME_CHECK_MS }, (now) => now.ino !== ino && then());
}

/** A command must not quietly start a hub of its own, and run agents here, in place of a gateway that is down. */
function noteMode(isGateway: boolean, { background }: HubOptions): void {
  if (isGateway) inHome(() => writeFileSync(home.gatewayMark, '', { mode: 0o600 }));
  else if (!background) rmSync(home.gatewayMark, { force: true });
  else if (existsSync(home.gatewayMark)) {
    throw new Error(
      'The gateway of this home is not running. Start it with `acphub serve --nats URL`, or run `acphub serve` once to use this home without a cluster.',
    );
  }
}

async function listen(options: GatewayOptions, anyPortWillDo: boolean) {
  const { host, port } = options.listen;
  try {
    return await startGateway(options);
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code === 'EADDRINUSE' && anyPortWillDo)
      return startGateway({ ...options, listen: { ...options.listen, port: 0 } });
    if (code === 'EADDRINUSE')
      throw new Error(`Port ${port} is taken by another program. Choose another with --port, or --port 0 for any.`);
    if (syscall)
      throw new Error(`The hub cannot listen on ${host}:${port} (${code}). Choose another --host or --port.`);
    throw error;
  }
}

/** Wires the packages together into a running hub. */
export async function startHub(options: HubOptions) {
  const config = configReader(home.config);
  const { portChosen, ...exposure } = exposureOf(options, config());
  const nats = natsOptionsOf(options, config());
  const owner = { name: process.env.USER || process.env.LOGNAME || 'owner', ...ownerCredentials };
  const unlock = lockHome();
  inHome(hashTokenFile);
  noteMode(nats !== undefined, options);
  const log = inHome(() => openLog('hub'));
  const warnOfStall = (sessionId: string, reason: string) => gateway.warn(sessionId, 'The agent is paused', reason);
  const backend = nats
    ? await clusterBackend(nats, log)
    : embeddedBackend(config, log, { onStalled: warnOfStall, background: options.background });
  const { journal, directory, host, fleet, healthy } = backend;
  const search = new SqliteSearch(home.search, { journal, directory, log });

  let stop = (_wait?: boolean) => {};
  const stopping = new Promise<void>((resolve) => {
    stop = (wait) => (wait === true ? void backend.finishTurns().then(resolve) : resolve());
  });
  const services = { journal, directory, host, fleet, healthy, search, log, version, stop };
  const gateway: Gateway = await listen(
    { ...services, ...exposure, owner, dashboard: builtFile('dashboard'), webhook: () => config().webhook },
    options.background === true && !portChosen,
  );
  await backend.start();
  writeAddress({ pid: process.pid, url: gateway.localUrl, takesProofs: true });
  whenReplaced(home.lock, () => {
    log.error({}, 'the home folder was removed, so nothing more could be stored');
    stop();
  });
  log.info({ version, url: gateway.url }, 'the hub is running');

  const stopped = stopping.then(async () => {
    if (readAddress()?.pid === process.pid) rmSync(home.address, { force: true });
    await backend.stopAgents();
    await search.close();
    // Clients take the close of their connections to mean that the home and the port are free.
    await gateway.close(async () => {
      await backend.close();
      unlock();
    });
    log.info({}, 'the hub has stopped');
  });
  return { url: gateway.url, localUrl: gateway.localUrl, stop, stopped };
}
