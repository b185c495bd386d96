import { startAcphub, startBaseline, withHubs } from '../hubs.mjs';
import { interleaved, measureTurn, openSession, percentile, turn } from '../loads.mjs';
import { startMultiplex } from '../multiplex.mjs';

/** Clients, updates, and how many times the peer's rate and how many times less CPU than it we aim for. */
const BURSTS = [
  [1, 20_000, 2, 1],
  [10, 10_000, 3, 3],
  [100, 2000, 4, 8],
];

/** Each round has hubs of its own, which have served one short turn. */
const onFreshHubs = (starters, rounds) => (measure) =>
  interleaved(
    starters,
    rounds,
    (start) =>
      withHubs([start], async ([hub]) => {
        await measureTurn(hub, 1, 'mixed 400');
        return measure(hub);
      }),
    { warmUp: false },
  );

/** Turns of one update, each timed from its prompt to its response. */
async function shortTurns(hub, count) {
  const session = await openSession(hub, 3);
  const times = [];
  while (times.length < count) times.push(await turn(session, 'flood 1'));
  session.close();
  return { p99: percentile(times, 0.99) };
}

async function compare({ report, scale, multiplex }, age, onEach) {
  const target = (ratio) => multiplex && ratio;
  for (const [clients, updates, rateTarget, cpuTarget] of BURSTS) {
    const text = `mixed ${scale(updates)}`;
    const [ours, other] = await onEach((hub) => measureTurn(hub, clients, text));
    const work = `${age}: \`${text}\` to ${clients}`;
    report.more(`${work}, updates a second`, ours.perSecond, other.perSecond, target(rateTarget));
    report.less(`${work}, CPU µs per delivery`, ours.cpuPerDelivery, other.cpuPerDelivery, target(cpuTarget));
  }
  for (const [sessionCount, rate, cpuTarget, p99Limit] of [
    [20, 50, 1, 35],
    [1, 100, undefined, 5],
  ]) {
    const text = `paced ${scale(4 * rate)} ${rate}`;
    const [ours, other] = await onEach((hub) => measureTurn(hub, 3, text, { sessionCount }));
    const work = `${age}: ${sessionCount} at ${rate} updates a second to 3 each`;
    report.less(`${work}, CPU µs per delivery`, ours.cpuPerDelivery, other.cpuPerDelivery, target(cpuTarget));
    report.under(`${work}, p99 ms`, ours.p99, p99Limit, other.p99);
  }
  const [ours, other] = await onEach((hub) => shortTurns(hub, scale(200)));
  report.under(`${age}: prompt to first token, p99 ms`, ours.p99, 5, other.p99);
}

/** Beside acp-multiplex if its path is given, and otherwise beside the baseline. */
export async function fanOut(run) {
  const starters = [startAcphub, run.multiplex ? () => startMultiplex(run.multiplex) : startBaseline];
  await compare(run, 'Fresh', onFreshHubs(starters, run.rounds));
  await withHubs(starters, (hubs) => compare(run, 'Warm', (measure) => interleaved(hubs, run.rounds, measure)));
}
