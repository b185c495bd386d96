import { once } from 'node:events';
import { acphub } from '../../kit/binaries.mjs';
import { startNatsServers } from '../../kit/nats.mjs';
import { findProgram } from '../../kit/programs.mjs';
import { newPlace, spawnMeasured, startAcphub, withHubs } from '../hubs.mjs';
import { interleaved, measureTurn, openSession, turn, withCpu } from '../loads.mjs';

export async function cluster({ report, rounds, scale }) {
  const program = findProgram('nats-server', 'apt-get install nats-server, or brew install nats-server');
  if (!program) return;
  for (const count of [1, 3]) {
    const place = newPlace();
    const nats = await startNatsServers(program, place.root, { count });
    const worker = spawnMeasured([acphub, 'worker', '--nats', nats.url, '--name', 'bench', '--json'], place);
    const where = count === 1 ? 'One NATS node' : 'Three NATS nodes';
    try {
      await once(worker.child.stdout, 'data');
      const startGateway = () => startAcphub({ ...newPlace(), cwd: place.cwd }, ['--nats', nats.url]);
      await withHubs([startGateway, startAcphub], async (hubs) => {
        const burst = `mixed ${scale(10_000)}`;
        const [remote, embedded] = await interleaved(hubs, 2 * rounds, (hub) => measureTurn(hub, 10, burst));
        report.more(
          `${where}: \`${burst}\` to 10, updates a second, beside embedded`,
          remote.perSecond,
          embedded.perSecond,
          0.5,
        );

        const updates = scale(400);
        const [far, near] = await interleaved(hubs, rounds, (hub) => measureTurn(hub, 10, `paced ${updates} 200`));
        report.within(`${where}: 200 updates a second to 10, p50 ms, beside embedded`, far.p50, near.p50);
        report.within(`${where}: the same, p99 ms`, far.p99, near.p99);
        if (count > 1) return;

        const session = await openSession(hubs[0], 3);
        const { result: gateway, cpuMicros } = await withCpu(worker, () =>
          withCpu(hubs[0], () => turn(session, `paced ${updates} 50`)),
        );
        report.under("A worker's CPU per update at 50 a second, µs", cpuMicros / updates);
        report.under("A gateway's CPU per update at 50 a second to 3, µs", gateway.cpuMicros / updates);
        session.close();
      });
    } finally {
      await worker.stop();
      await nats.stop();
    }
  }
}
