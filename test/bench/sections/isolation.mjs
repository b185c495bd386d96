import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { startAcphub, startBaseline, withHubs } from '../hubs.mjs';
import { interleaved, openSession, percentile, turn, withCpu } from '../loads.mjs';

const withAcphub = (work) => withHubs([startAcphub], ([hub]) => work(hub));

async function deafClient({ report, rounds, scale }) {
  const text = `mixed ${scale(1_000_000)}`;
  const measure = (deaf) =>
    withAcphub(async (hub) => {
      const session = await openSession(hub, deaf ? 3 : 2);
      if (deaf) session.clients.at(-1).transport.pause();
      const ms = await turn({ ...session, clients: session.clients.slice(0, 2) }, text);
      const { peakRss } = await hub.usage();
      session.close();
      return { ms, peakRss };
    });
  const [withDeaf, without] = await interleaved([true, false], Math.min(rounds, 3), measure, { warmUp: false });
  report.within(`\`${text}\` to 2 beside a client that never reads, ms, and without it`, withDeaf.ms, without.ms, 1.11);
  report.under("The hub's peak memory meanwhile, MB", withDeaf.peakRss / 1e6, 200);
}

async function manyLive({ report, scale }) {
  const [count, text] = [scale(200), `paced ${scale(500)} 50`];
  const measure = (start) =>
    withHubs([start], async ([hub]) => {
      // One session first, so that what is loaded once is not counted against the others.
      await turn(await openSession(hub, 3), 'mixed 100');
      const { rss } = await hub.usageAtRest();
      const sessions = [];
      while (sessions.length < count) sessions.push(await openSession(hub, 3));
      const { cpuMicros } = await withCpu(hub, () => Promise.all(sessions.map((session) => turn(session, text))));
      const grown = (await hub.usage()).rss - rss;
      for (const session of sessions) session.close();
      return { seconds: cpuMicros / 1e6, megabytes: grown / count / 1e6 };
    });
  const [ours, baseline] = [await measure(startAcphub), await measure(startBaseline)];
  report.less(
    `${count} sessions at 50 updates a second to 3 each, nothing lost: CPU, s, beside the baseline`,
    ours.seconds,
    baseline.seconds,
    3,
  );
  report.under("The hub's memory per session, MB", ours.megabytes, 1);
}

const floodBesidePaced = ({ report, rounds, scale }) =>
  withAcphub(async (hub) => {
    const [{ p99 }] = await interleaved([hub], rounds, async () => {
      const paced = await openSession(hub, 1);
      const workerData = { acp: hub.acp, headers: hub.headers, cwd: hub.place.cwd, text: `mixed ${scale(100_000)}` };
      const flooding = new Worker(new URL('../flooding-client.mjs', import.meta.url), { workerData });
      await once(flooding, 'message');
      await turn(paced, `paced ${scale(400)} 200`);
      await flooding.terminate();
      paced.close();
      await hub.usageAtRest();
      return { p99: percentile(paced.clients[0].transcript.latenciesMicros, 0.99) / 1000 };
    });
    report.under("A paced session's p99 latency while another floods, ms", p99, 25);
  });

export async function isolation(run) {
  for (const part of [deafClient, manyLive, floodBesidePaced]) await part(run);
}
