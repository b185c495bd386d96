import { startAcphub, startBaseline, withHubs } from '../hubs.mjs';
import { interleaved, measureTurn } from '../loads.mjs';

export const fanOut = ({ report, rounds, scale }) =>
  withHubs([startAcphub, startBaseline], async (hubs) => {
    for (const [clients, updates, cpuTarget, rateTarget] of [
      [1, 20_000, 10, 9],
      [10, 10_000, 25, 12],
      [100, 2000, 100, 12],
    ]) {
      const text = `mixed ${scale(updates)}`;
      const [ours, baseline] = await interleaved(hubs, rounds, (hub) => measureTurn(hub, clients, text));
      report.less(
        `\`${text}\` to ${clients}: CPU per delivery, µs`,
        ours.cpuPerDelivery,
        baseline.cpuPerDelivery,
        cpuTarget,
      );
      report.more(`\`${text}\` to ${clients}: updates a second`, ours.perSecond, baseline.perSecond, rateTarget);
    }

    const text = `paced ${scale(600)} 200`;
    const [ours, baseline] = await interleaved(hubs, rounds, (hub) => measureTurn(hub, 100, text));
    report.less('200 updates a second to 100: p99 latency, ms', ours.p99, baseline.p99, 2);
    report.less('200 updates a second to 100: CPU per delivery, µs', ours.cpuPerDelivery, baseline.cpuPerDelivery, 2);
  });
