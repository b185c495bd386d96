import { existsSync, rmSync, statSync, watchFile, writeFileSync } from 'node:fs';
import { type Gateway, startGateway } from '@acphub/gateway';
import { KeptSockets } from '@acphub/keeper';
import { SqliteSearch } from '@acphub/store';
import { home, inHome } from '../home.ts';
import { builtFile, version } from '../installation.ts';
import { filesOf, HUB, type HubAddress, readAddress } from '../keeper/files.ts';
import { startAgain, takeOver } from '../keeper/take-over.ts';
import { hashTokenFile, ownerCredentials } from '../owner-credentials.ts';
import { clusterBackend, embeddedBackend } from './backend.ts';
import { type Config, configReader } from './config.ts';
import { diskUse } from './disk-use.ts';
import { type ExposureFlags, exposureOf } from './exposure.ts';
import { assertCanListen, onKeptSockets } from './listening.ts';
import { type NatsFlags, natsOptionsOf } from './nats-options.ts';

const HOME_CHECK_MS = 2000;

export interface HubOptions extends ExposureFlags, NatsFlags {
  /** Started by another command, which finds it wherever it listens. */
  background?: boolean;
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

function planOf(options: HubOptions, config: Config) {
  const { portChosen, ...exposure } = exposureOf(options, config);
  return { exposure, anyPortWillDo: options.background === true && !portChosen, nats: natsOptionsOf(options, config) };
}

async function assertCanReplace(before: HubAddress, { exposure, anyPortWillDo, nats }: ReturnType<typeof planOf>) {
  if (before.gateway !== (nats !== undefined))
    throw new Error('A restart cannot join or leave a cluster. Run `acphub stop`, then start the hub again.');
  await assertCanListen(exposure.listen, anyPortWillDo, before);
  if (nats) await (await import('@acphub/cluster')).assertNatsListens(nats.url);
}

/** Wires the packages together into a running hub. */
export async function startHub(options: HubOptions) {
  const config = configReader(home.config);
  const check = () => assertCanReplace(readAddress() as HubAddress, planOf(options, config()));
  const { keeper, starting, log, gaveUpBecause, unlock, serve, stop: stopNow } = await takeOver(HUB, config, check);
  const sockets = await KeptSockets.inherit();
  const { exposure, anyPortWillDo, nats } = planOf(options, starting);
  const before = keeper.succeedsAHub ? readAddress() : undefined;
  inHome(hashTokenFile);
  if (!before) noteMode(nats !== undefined, options);
  const warnOfStall = (sessionId: string, reason: string) => gateway.warn(sessionId, 'The agent is paused', reason);
  const backend = nats
    ? await clusterBackend(keeper, nats, log)
    : embeddedBackend(keeper, config, log, { onStalled: warnOfStall, background: options.background, gaveUpBecause });
  const { journal, directory, host, fleet, roster, notice, healthy } = backend;
  const search = new SqliteSearch(home.search, { journal, directory, log });

  function stop(wait?: boolean) {
    keeper.remember('stopping', { wait });
    if (!wait) return stopNow();
    backend.holdTurns();
    void backend.turnsEnded().then(stopNow);
  }
  const owner = { name: process.env.USER || process.env.LOGNAME || 'owner', ...ownerCredentials };
  const processes = () => ({
    pid: process.pid,
    keeperPid: keeper.pid,
    stopping: keeper.recall('stopping') !== undefined,
  });
  const services = { journal, directory, host, fleet, roster, notice, healthy, search, log, version, processes, stop };
  const gateway: Gateway = await startGateway({
    ...services,
    publicUrl: exposure.publicUrl,
    listen: onKeptSockets(sockets, exposure.listen, anyPortWillDo, before),
    diskUse: async () => ({ ...(await diskUse()), natsBytes: await backend.natsBytes?.() }),
    owner,
    dashboard: builtFile('dashboard'),
    webhook: () => config().webhook,
  });
  const stopping = keeper.recall<{ wait?: boolean }>('stopping');
  if (stopping) backend.holdTurns();
  await backend.start();
  if (stopping) stop(stopping.wait);
  await sockets.release(sockets.unused);
  const port = { wanted: exposure.listen.port, actual: gateway.port, host: exposure.listen.host };
  const served = serve({
    url: gateway.localUrl,
    publicUrl: exposure.publicUrl ?? gateway.url,
    port,
    gateway: nats !== undefined,
  });
  whenReplaced(filesOf(HUB).lock, () => {
    log.error({}, 'the home folder was removed, so nothing more could be stored');
    stop();
  });
  void backend.broken?.then((why) => startAgain(log, why));
  log.info({ version, url: gateway.url, pid: process.pid, restarted: keeper.succeedsAHub }, 'the hub is running');

  const ended = served.then(async (ending) => {
    if (ending === 'replaced') {
      log.info({}, 'the next hub is waiting');
      await gateway.handOver(backend.leaveWorkers);
      return backend.handOver();
    }
    backend.leaveWorkers();
    await backend.stopAgents(ending);
    if (keeper.alive) await keeper.announceTidying();
    await search.close();
    // `acphub stop` returns when its connection closes, so the home and the port must be free before that.
    const free = async () => {
      await sockets.release();
      await backend.close();
      unlock();
    };
    await gateway.close(free, ending === 'lost' ? 'broken' : 'stopping');
    log.info({ ending }, 'the hub has stopped');
  });
  return { url: gateway.url, localUrl: gateway.localUrl, restarted: keeper.succeedsAHub, notice, ended };
}
