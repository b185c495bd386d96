// Each implementation of the three seams, behind one shape.
import { join } from 'node:path';
import { gatewayTransport, joinCluster, workerTransport } from '@acphub/cluster';
import { LocalHost } from '@acphub/session';
import { openStore } from '@acphub/store';
import { FleetHost, serveWorker } from '@acphub/workers';
import { describe, onTestFinished } from 'vitest';
import { natsServer, startNats } from '../kit/cluster.ts';
import { fakeAgents, fakeSettings, noEnvironment } from '../kit/fake-agents.ts';
import { keeperInProcess } from '../kit/keeper.ts';
import { linkedHub } from '../kit/link.ts';
import { hostFolders, scratchFolder, silentLog } from '../kit/scratch.ts';

async function localHost({ journal, directory }, folder, worker) {
  const launches = fakeAgents({ onLaunch: (agent) => agent.ready() });
  const edges = {
    log: silentLog,
    keeper: await keeperInProcess().nextHub(),
    privatePaths: [],
    settings: fakeSettings,
    environment: noEnvironment,
    connect: launches.connect,
  };
  const host = new LocalHost({
    journal,
    directory,
    worker,
    folders: hostFolders(folder),
    ...edges,
  });
  onTestFinished(() => host.close());
  return { host, launches };
}

async function serve(seams, transport, folder) {
  const { host, launches } = await localHost(seams, folder, 'w');
  const options = { name: 'w', version: '1', holder: 'here', labels: {}, capacity: 8, folders: [folder] };
  await serveWorker(transport, host, options).started;
  return launches;
}

const fleetOf = ({ journal, directory }, transport) =>
  new FleetHost({ transport, journal, directory, version: '1', log: silentLog });

/** `other` is a second process's view of the same data, where there can be one. */
async function embedded() {
  const folder = scratchFolder();
  const store = openStore(join(folder, 'db'));
  onTestFinished(store.close);
  return { ...store, other: store, folder, startHost: async () => localHost(store, folder) };
}

async function cluster() {
  const folder = scratchFolder();
  const { url } = await startNats();
  const joinAs = async (role, name) => {
    const member = await joinCluster({ url }, role, name, silentLog);
    onTestFinished(member.close);
    return member;
  };
  const [gateway, other] = [await joinAs('gateway', 'a'), await joinAs('gateway', 'b')];
  async function startHost() {
    const worker = await joinAs('worker', 'w');
    const launches = await serve(worker, workerTransport(worker), folder);
    const late = await joinAs('gateway', 'c');
    return { host: fleetOf(late, gatewayTransport(late)), launches, directory: late.directory };
  }
  return { ...gateway, other, folder, startHost };
}

/** The sessions that the suites name. A linked worker reaches only those that are its own. */
const NAMED = ['s', 'other', 'a', 'b', 'aa', 'ab', 'ba', 'hidden'];

/** What a worker can do goes through its link, and the rest is the hub's own. */
async function link() {
  const folder = scratchFolder();
  const hub = await linkedHub();
  for (const id of NAMED)
    await hub.journal.append(id, { events: [], attachments: new Map([['spec', '{"worker":"v"}']]) }, 0);
  const worker = await hub.joined('v', { answer: async () => ({ error: { code: -32603, message: 'No host.' } }) });
  const directory = new Proxy(hub.directory, { get: (own, name) => worker.directory[name] ?? own[name].bind(own) });
  async function startHost() {
    const link = hub.linkFor('w');
    const launches = await serve(link, link, folder);
    return { host: fleetOf(hub, hub.links), launches, directory: hub.directory, journal: hub.journal };
  }
  return { journal: worker.journal, directory, other: hub, folder, startHost };
}

export function inEveryMode(define) {
  describe('embedded', () => define(embedded));
  describe('link', () => define(link));
  describe.skipIf(!natsServer)('cluster', () => define(cluster));
}
