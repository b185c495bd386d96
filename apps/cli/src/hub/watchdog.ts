import { spawn } from 'node:child_process';
import { builtFile } from '../installation.ts';

/**
 * A busy agent outlives a hub that is killed. So a shell waits on a pipe from the hub: if the pipe closes without a
 * word, the shell becomes the reaper. Returns a function that dismisses it.
 */
export function startWatchdog(hubId: string): () => void {
  const args = ['-c', 'read -r word || exec "$@"', 'acphub-watchdog', process.execPath, builtFile('reaper.js'), hubId];
  const watchdog = spawn('/bin/sh', args, { cwd: '/', env: {}, detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
  watchdog.stdin.on('error', () => {});
  return () => watchdog.stdin.end('dismissed\n');
}
