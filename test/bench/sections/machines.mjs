import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { connect as connectTcp, createServer } from 'node:net';
import { connect } from '../../../dist/client.js';
import { acphub } from '../../kit/binaries.mjs';
import { claudeEnv, startAnthropicStub } from '../../kit/stubs/anthropic-stub.mjs';
import { newPlace, spawnMeasured, startAcphub, tokenOf, withHubs } from '../hubs.mjs';
import { interleaved, measureTurn, openSession, percentile, timed, turn } from '../loads.mjs';
import { makeRepository } from './work.mjs';

const DELAY_MS = 50;

const cli = ({ env, cwd }, ...args) =>
  JSON.parse(execFileSync(process.execPath, [acphub, ...args, '--json'], { env, cwd, encoding: 'utf8' }));

/** Another address of the hub, at which everything takes that much longer in each direction. */
async function delayed(url) {
  const server = createServer({ noDelay: true }, (near) => {
    const far = connectTcp({ port: Number(new URL(url).port), host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on('data', (bytes) => setTimeout(() => to.write(bytes), DELAY_MS));
      from.on('error', () => {}).on('close', () => setTimeout(() => to.destroy(), DELAY_MS));
    }
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

/** Runs `work` with a worker joined to the hub, and gives it the hub as one whose new sessions run there. */
async function withWorker(hub, name, { place = newPlace(), through = hub.url }, work) {
  const link = cli(hub.place, 'workers', 'invite', name).url.replace(hub.url, through);
  const worker = spawnMeasured([acphub, 'worker', '--join', link, '--json'], place);
  try {
    await once(worker.child.stdout, 'data');
    await work({ ...hub, place, meta: { acphub: { worker: name } } });
  } finally {
    await worker.stop();
  }
}

async function measureLink({ report, rounds, scale }) {
  await withHubs([startAcphub], async ([hub]) => {
    await withWorker(hub, 'near', {}, async (linked) => {
      for (const [load, clients] of [
        [`mixed ${scale(20_000)}`, 1],
        [`mixed ${scale(10_000)}`, 10],
      ]) {
        const [remote, embedded] = await interleaved([linked, hub], 2 * rounds, (each) =>
          measureTurn(each, clients, load),
        );
        report.more(
          `Linked: \`${load}\` to ${clients}, updates a second, beside embedded`,
          remote.perSecond,
          embedded.perSecond,
          0.5,
        );
      }
    });
    await withWorker(hub, 'far', { through: await delayed(hub.url) }, async (linked) => {
      const session = await openSession(linked, 1);
      await turn(session, `paced ${scale(4000)} 200`);
      const latencies = session.clients[0].transcript.latenciesMicros.map((micros) => micros / 1000);
      const tenth = Math.ceil(latencies.length / 10);
      const [first, last] = [latencies.slice(0, tenth), latencies.slice(-tenth)].map((part) => percentile(part, 0.5));
      report.within(
        `${DELAY_MS} ms each way, 200 updates a second: p50 ms of the last tenth, beside the first`,
        last,
        first,
        1.2,
      );
      report.under('The same, the latest of all, ms', Math.max(...latencies));
      session.close();
    });
  });
}

async function measureMove(files, limitMs, { report, rounds }) {
  const stub = await startAnthropicStub(() => 'Done.');
  const [{ place }, box] = [makeRepository(files), newPlace()];
  for (const each of [place, box]) each.env = { ...claudeEnv(stub.url, each.root), ...each.env };
  await withHubs([() => startAcphub(place)], ([hub]) =>
    withWorker(hub, 'box', { place: box }, async () => {
      const client = await connect({ url: hub.url, token: tokenOf(place) });
      const session = await client.create({ cwd: place.cwd, agent: 'claude', worktree: true });
      const move = async (to) => {
        await session.prompt(`Work before going to ${to}`);
        return timed(() => client.request('_acphub/move', { sessionId: session.id, to }));
      };
      const where = `${files.toLocaleString('en')} files`;
      report.under(`${where}: the first move of a Claude Code session, ms`, (await move('box')).ms);
      const [back, again] = await interleaved(['local', 'box'], Math.min(rounds, 3), move, { warmUp: false });
      report.under(`${where}: a move to a worker that has the project, ms`, again.ms, limitMs);
      report.under(`${where}: a move back, ms`, back.ms, limitMs);
      client.close();
    }),
  );
  await stub.close();
}

export async function machines(options) {
  await measureLink(options);
  for (const files of [2000, 50_000]) await measureMove(options.scale(files), 3000, options);
}
