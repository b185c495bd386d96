// Sessions and clients come and go for a while, and the hub's memory, descriptors and processes must stay flat.
// usage: node test/bench/soak.mjs [MINUTES]
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startAcphub } from './hubs.mjs';
import { openSession, percentile, turn } from './loads.mjs';

const MINUTES = Number(process.argv[2] ?? 20);
const KEPT_SESSIONS = 6;
const SAMPLES = 40;

const hub = await startAcphub();
const { pid, keeperPid } = JSON.parse(readFileSync(join(hub.place.home, 'hub.json'), 'utf8'));
const output = (command, ...args) => execFileSync(command, args, { encoding: 'utf8' }).trim().split('\n');
const descriptors = () =>
  [pid, keeperPid].flatMap((pid) =>
    process.platform === 'linux' ? readdirSync(`/proc/${pid}/fd`) : output('lsof', '-p', String(pid)),
  ).length;
const children = () =>
  output('ps', '-A', '-o', 'ppid=').filter((parent) => [pid, keeperPid].includes(Number(parent))).length;

const kept = [];
async function visit(round) {
  const session = await openSession(hub, 1 + (round % 4), (index) => (index % 2 ? { plan: {}, subagents: {} } : {}));
  const request = (method, params) => session.clients[0].request(method, params);
  await request('_acphub/sessions', { watch: true });
  await turn(session, round % 2 ? 'mixed 2000' : 'paced 20 200');
  if (round % 10 === 0) await request('_acphub/search', { query: 'lorem' });
  kept.push(session.sessionId);
  if (kept.length > KEPT_SESSIONS) await request('session/delete', { sessionId: kept.shift() });
  await request('_acphub/attach', { sessionId: kept[0] });
  session.close();
}

const samples = [];
let rounds = 0;
console.log('| Minute | Sessions so far | Memory, MB | Descriptors | Child processes |\n|--:|--:|--:|--:|--:|');
for (const startedAt = Date.now(); samples.length < SAMPLES; ) {
  while (Date.now() - startedAt < ((samples.length + 1) / SAMPLES) * MINUTES * 60_000)
    await Promise.all([visit(rounds++), sleep(500)]);
  const { rss } = await hub.usageAtRest();
  samples.push({ memory: Math.round(rss / 1e6), descriptors: descriptors(), children: children() });
  console.log(
    `| ${((Date.now() - startedAt) / 60_000).toFixed(1)} | ${rounds} | ${Object.values(samples.at(-1)).join(' | ')} |`,
  );
}
await hub.stop();

// The first quarter is warm-up.
const median = (quarter, name) =>
  percentile(
    samples.slice((quarter * SAMPLES) / 4, ((quarter + 1) * SAMPLES) / 4).map((sample) => sample[name]),
    0.5,
  );
for (const name of Object.keys(samples[0])) {
  const [early, late] = [median(1, name), median(3, name)];
  console.log(`${name}: ${early} in the second quarter, ${late} in the last`);
  if (late > early * 1.1) process.exitCode = 1;
}
process.exit();
