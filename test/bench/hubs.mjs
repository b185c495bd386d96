// Starts the hubs that are compared, each with the flood agent and an environment of its own.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { acphub, pathWithAgents } from '../kit/binaries.mjs';
import { connectWebSocket } from './load-client.mjs';

const here = (file) => join(import.meta.dirname, file);
export const FLOOD_AGENT = [process.execPath, here('flood-agent.mjs')];
export const SHAPES_AGENT = { driver: 'acp', command: process.execPath, args: [here('shapes-agent.mjs')] };

const running = new Set();
const scratch = mkdtempSync(join(tmpdir(), 'acphub-bench-'));
process.on('exit', () => {
  for (const child of running) child.kill();
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});

export function endAtExit(child) {
  running.add(child);
  return child.once('exit', () => running.delete(child));
}

/** What `usage` gives once the processes have gone quiet, so that work which they put off is counted. */
export async function atRest(usage) {
  for (let last = await usage(), looks = 0; ; looks++) {
    await sleep(50);
    const now = await usage();
    if (now.cpuMicros - last.cpuMicros < 1500 || looks > 600) return last;
    last = now;
  }
}

/** A scratch folder, and the whole environment for whatever runs in it. */
export function newPlace(config = {}) {
  const root = mkdtempSync(join(scratch, 'place-'));
  const [home, cwd] = [join(root, 'acphub'), join(root, 'project')];
  for (const folder of [home, cwd]) mkdirSync(folder);
  const [command, ...args] = FLOOD_AGENT;
  writeFileSync(
    join(home, 'config.json'),
    JSON.stringify({ defaultAgent: 'flood', agents: { flood: { driver: 'acp', command, args } }, ...config }),
  );
  const env = { PATH: pathWithAgents(join(root, 'bin')), HOME: root, SHELL: '/bin/sh', ACPHUB_HOME: home };
  writeFileSync(join(root, '.profile'), `export PATH='${env.PATH}'\n`);
  return { root, home, cwd, env };
}

/** A Node program whose CPU time and memory can be read. Those of a keeper include its hub's. */
export function spawnMeasured(args, { env, cwd, node = process.execPath }) {
  const probes = new Set();
  const socket = join(mkdtempSync(join(scratch, 'probe-')), 'socket');
  const server = createServer((probe) =>
    probes.add(probe.on('error', () => {}).on('close', () => probes.delete(probe))),
  );
  server.listen(socket).unref();
  const profile = process.env.BENCH_PROFILE ? ['--cpu-prof', `--cpu-prof-dir=${process.env.BENCH_PROFILE}`] : [];
  const child = spawn(node, [...profile, '--require', here('probe.cjs'), ...args], {
    env: { ...env, BENCH_SOCKET: socket },
    cwd,
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const exited = once(endAtExit(child), 'exit').then(() => server.close());
  const ask = async (probe) => {
    probe.write('?');
    return JSON.parse((await once(probe, 'data'))[0]);
  };
  const usage = async () => {
    const each = await Promise.all([...probes].map(ask));
    const sum = (name) => each.reduce((total, one) => total + one[name], 0);
    const parent = each.find(({ pid }) => pid === child.pid);
    return { cpuMicros: sum('cpuMicros'), rss: sum('rss'), peakRss: sum('peakRss'), parent };
  };
  return {
    child,
    usage,
    usageAtRest: () => atRest(usage),
    async stop() {
      child.kill();
      await exited;
    },
  };
}

async function startServer(name, args, place, signIn = () => ({})) {
  const server = spawnMeasured(args, place);
  const [line] = await once(createInterface({ input: server.child.stdout }), 'line');
  const { acp, url } = JSON.parse(line);
  const headers = signIn();
  return {
    ...server,
    name,
    place,
    url,
    acp,
    headers,
    connect: (clientCapabilities) => connectWebSocket(acp, headers, clientCapabilities),
  };
}

export const tokenOf = ({ env }) => execFileSync(process.execPath, [acphub, 'token'], { env, encoding: 'utf8' }).trim();

export const startAcphub = (place = newPlace(), args = []) =>
  startServer('acphub', [acphub, 'serve', '--port', '0', '--json', ...args], place, () => ({
    authorization: `Bearer ${tokenOf(place)}`,
  }));

export const startBaseline = () => startServer('baseline', [here('sdk-hub.mjs'), ...FLOOD_AGENT], newPlace());

/** Runs `work` with these hubs, and stops them afterwards. */
export async function withHubs(starters, work) {
  const hubs = await Promise.all(starters.map((start) => start()));
  try {
    return await work(hubs);
  } finally {
    await Promise.all(hubs.map((hub) => hub.stop()));
  }
}
