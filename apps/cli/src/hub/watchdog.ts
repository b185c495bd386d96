import { spawn } from 'node:child_process';
import { runningAgents } from '@acphub/agents';
import { builtFile } from '../installation.ts';

const SCRIPT = 'while read -r line; do [ "$line" = dismissed ] && exit; agents=$line; done; exec "$@" $agents';

/**
 * A busy agent outlives a hub that is killed. So a shell reads the agents' pids from a pipe, and becomes the reaper if
 * the pipe closes without its dismissal. Returns a function that dismisses it.
 */
export function startWatchdog(hubId: string): () => void {
  const args = ['-c', SCRIPT, 'acphub-watchdog', process.execPath, builtFile('reaper.js'), hubId];
  const watchdog = spawn('/bin/sh', args, { cwd: '/', env: {}, detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
  watchdog.stdin.on('error', () => {});
  runningAgents.onChange = () => watchdog.stdin.write(`${[...runningAgents.pids].join(' ')}\n`);
  return () => watchdog.stdin.end('dismissed\n');
}
