import { startAcphub, startBaseline, startRelay, withHubs } from '../hubs.mjs';
import { interleaved, measureTurn } from '../loads.mjs';

export const fanOut = ({ report, rounds, scale }) =>
  withHubs([startAcphub, startBaseline, startRelay], async (hubs) => {
    for (const [clients, updates, cpuTarget, rateTarget] of [
      [1, 20_000, 10, 9],
      [10, 10_000, 25, 12],
      [100, 2000, 100, 12],
    ]) {
      const text = `mixed ${scale(updates)}`;
      const [ours, baseline, relay] = await interleaved(hubs, rounds, (hub) => measureTurn(hub, clients, text));
      report.less(
        `\`${text}\` to ${clients}: CPU per delivery, µs`,
        ours.cpuPerDelivery,
        baseline.cpuPerDelivery,
        cpuTarget,
      );
      report.more(`\`${text}\` to ${clients}: updates a second`, ours.perSecond, baseline.perSecond, rateTarget);
      report.within('… CPU beside the bare relay', ours.cpuPerDelivery, relay.cpuPerDelivery);
    }

    const text = `paced ${scale(600)} 200`;
    const [ours, baseline, relay] = await interleaved(hubs, rounds, (hub) => measureTurn(hub, 100, text));
    report.less('200 updates a second to 100: p99 latency, ms', ours.p99, baseline.p99, 2);
    report.less('200 updates a second to 100: CPU per delivery, µs', ours.cpuPerDelivery, baseline.cpuPerDelivery, 2);
    report.within('… p99 beside the bare relay', ours.p99, relay.p99);
    report.within('… CPU beside the bare relay', ours.cpuPerDelivery, relay.cpuPerDelivery);
    const memory = await Promise.all(hubs.map((hub) => hub.usageAtRest()));
    report.within('Memory after all that, MB, beside the bare relay', memory[0].rss / 1e6, memory[2].rss / 1e6);
  });
