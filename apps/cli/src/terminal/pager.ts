import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { pipeline } from 'node:stream/promises';

/** Shows text on a terminal through the person's pager, as git would choose it. */
export async function page(text: AsyncIterable<string>): Promise<void> {
  const { GIT_PAGER, PAGER, LESS = 'FRX' } = process.env;
  const command = (GIT_PAGER ?? PAGER ?? 'if command -v less >/dev/null; then less; else cat; fi') || 'cat';
  const pager = spawn(command, { shell: true, stdio: ['pipe', 'inherit', 'inherit'], env: { ...process.env, LESS } });
  // Ctrl-C is the pager's, and it would be left without its terminal.
  process.on('SIGINT', () => {});
  const closed = once(pager, 'close');
  await pipeline(text, pager.stdin).catch((error) => {
    // The person has left the pager before the end.
    if (!['EPIPE', 'ERR_STREAM_PREMATURE_CLOSE'].includes(error.code)) throw error;
  });
  await closed;
}
