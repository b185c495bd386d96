// Both implementations of the three seams, behind one shape.
import { join } from 'node:path';
import { gatewayTransport, joinCluster, workerTransport } from '@acphub/cluster';
import { LocalHost } from '@acphub/session';
import { openStore } from '@acphub/store';
import { RemoteHost, serveWorker } from '@acphub/workers';
import { describe, onTestFinished } from 'vitest';
import { natsServer, startNats } from '../kit/cluster.ts';
import { fakeAgents, fakeSettings, noEnvironment } from '../kit/fake-agents.ts';
import { keeperInProcess } from '../kit/keeper.ts';
import { scratchFolder, silentLog } from '../kit/scratch.ts';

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
    folders: { worktrees: folder, snapshots: join(folder, 'snapshots'), wireLogs: folder, marks: folder },
    ...edges,
  });
  onTestFinished(() => host.close());
  return { host, launches };
}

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
    const { host, launches } = await localHost(worker, folder, 'w');
    await serveWorker(workerTransport(worker), worker.directory, host, {
      name: 'w',
      holder: 'here',
      labels: {},
      capacity: 8,
      folders: [folder],
      allowStdioMcp: false,
    });
    const late = await joinAs('gateway', 'c');
    return { host: new RemoteHost(gatewayTransport(late), late.directory), launches, directory: late.directory };
  }
  return { ...gateway, other, folder, startHost };
}

export function inBothModes(define) {
  describe('embedded', () => define(embedded));
  describe.skipIf(!natsServer)('cluster', () => define(cluster));
}
