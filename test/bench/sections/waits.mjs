import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { acphub } from '../../kit/binaries.mjs';
import { newPlace, SHAPES_AGENT, startAcphub, withHubs } from '../hubs.mjs';
import { openSession, percentile, timed } from '../loads.mjs';

const CALLS = 200_000;
const CALLS_PER_TURN = 10_000;

/** How long another client's requests take while the hub works on a large session. */
export function waits({ report, scale }) {
  const place = newPlace({ agents: { flood: SHAPES_AGENT } });
  return withHubs([() => startAcphub(place)], async ([hub]) => {
    const { sessionId, clients, close } = await openSession(hub, 1);
    const prompt = [{ type: 'text', text: `outputs ${scale(CALLS_PER_TURN)}` }];
    for (let made = 0; made < CALLS; made += CALLS_PER_TURN)
      await clients[0].request('session/prompt', { sessionId, prompt });
    close();
    const other = await hub.connect();

    async function during(title, ...args) {
      const stdout = args[0] === 'fork' ? 'pipe' : 'ignore';
      const command = spawn(process.execPath, [acphub, ...args], { ...place, stdio: ['ignore', stdout, 'ignore'] });
      let printed = '';
      command.stdout?.on('data', (text) => (printed += text));
      let working = true;
      // The index goes on after the command has ended. A search waits for it.
      const ended = once(command, 'close')
        .then(() => args[0] === 'rm' && other.request('_acphub/search', { query: 'nothing' }))
        .finally(() => (working = false));
      const times = [];
      for (; working; await sleep(5)) times.push((await timed(() => other.request('_acphub/ping', {}))).ms);
      await ended;
      if (command.exitCode !== 0) throw new Error(`acphub ${args[0]} failed`);
      report.under(`${title}: another client's wait, p99 ms`, percentile(times, 0.99));
      report.under('… the longest, ms', Math.max(...times));
      return printed.trim();
    }

    await during(`\`acphub export\` of ${scale(CALLS)} tool calls`, 'export', sessionId);
    await during('The first search, which indexes them', 'search', 'walrus');
    const fork = await during('`acphub fork` of them', 'fork', sessionId);
    await during('`acphub rm` of the fork', 'rm', fork);
    await during('`acphub rm` of the indexed session', 'rm', sessionId);
  });
}
