import { execFile, execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { acphub } from '../../kit/binaries.mjs';
import { startAcphub, withHubs } from '../hubs.mjs';
import { interleaved, openSession, turn } from '../loads.mjs';

const AGENTS = 20;

/** Connects until a hub answers about the session. */
async function served(hub, sessionId) {
  for (; ; await sleep(5)) {
    const client = await hub.connect().catch(() => undefined);
    await client?.request('session/set_title', { sessionId, title: 'Back' });
    if (client) return client.transport.close();
  }
}

/** What the keeper costs, and how long a restart takes. */
export const keeper = ({ report, rounds, scale }) =>
  withHubs([startAcphub], async ([hub]) => {
    const hubPid = () => JSON.parse(readFileSync(join(hub.place.home, 'hub.json'), 'utf8')).pid;
    const prompt = ({ sessionId, clients }, text) =>
      clients[0].request('_acphub/send', { sessionId, prompt: [{ type: 'text', text }] });
    const keeperMemory = () => Number(execFileSync('ps', ['-o', 'rss=', '-p', String(hub.child.pid)])) / 1024;
    const sessions = [];
    while (sessions.length < AGENTS) sessions.push(await openSession(hub, 1));

    for (const [text, loaded] of [
      [`mixed ${scale(100_000)}`, sessions.slice(0, 1)],
      [`paced ${scale(250)} 50`, sessions],
    ]) {
      const [{ all, own }] = await interleaved([hub], rounds, async () => {
        const before = await hub.usageAtRest();
        await Promise.all(loaded.map((session) => turn(session, text)));
        const after = await hub.usageAtRest();
        const updates = loaded.length * Number(text.split(' ')[1]);
        return {
          all: (after.cpuMicros - before.cpuMicros) / updates,
          own: (after.parent.cpuMicros - before.parent.cpuMicros) / updates,
        };
      });
      report.within(
        `\`${text}\` in ${loaded.length}: the keeper's CPU per update, µs, beside all of acphub's`,
        own,
        all,
      );
    }
    report.under("The keeper's memory after that, MB", keeperMemory(), 60);

    for (const session of sessions) await prompt(session, 'paced 100000 20');
    const ways = [
      () => promisify(execFile)(process.execPath, [acphub, 'restart'], hub.place),
      () => process.kill(hubPid(), 'SIGKILL'),
    ];
    const [restart, crash] = await interleaved(ways, rounds, async (replace) => {
      const client = await hub.connect();
      const startedAt = performance.now();
      const replaced = replace();
      while (!client.closed) await sleep(1);
      const lostAt = performance.now();
      await served(hub, sessions[0].sessionId);
      const servedAt = performance.now();
      await Promise.all([replaced, sleep(300)]);
      return { ms: servedAt - startedAt, away: servedAt - lostAt };
    });
    report.under(
      `From \`acphub restart\` until clients are served, with ${AGENTS} agents in a turn, ms`,
      restart.ms,
      1000,
    );
    report.under('… of which they are without a hub, ms', restart.away);
    report.under('The same from a SIGKILL of the hub, ms', crash.ms, 1000);

    const flooding = [];
    while (flooding.length < AGENTS) flooding.push(await openSession(hub, 1));
    await Promise.all(flooding.map((session) => prompt(session, `flood ${scale(1_000_000)}`)));
    const stalled = hubPid();
    process.kill(stalled, 'SIGSTOP');
    await sleep(scale(5000));
    const swollen = keeperMemory();
    process.kill(stalled, 'SIGCONT');
    report.under(`The keeper's memory while ${AGENTS} agents flood a stalled hub, MB`, swollen, 60 + 2.5 * AGENTS);
  });
