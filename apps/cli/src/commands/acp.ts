import { once } from 'node:events';
import { Bridge } from '../bridge/bridge.ts';
import type { Target } from '../locate.ts';

export async function acp(options: Target & { agent?: string }) {
  let unwritten = '';
  const flush = () => {
    if (unwritten) process.stdout.write(unwritten);
    unwritten = '';
  };
  // One write for all that one read of the socket brought.
  const bridge = new Bridge(options, (json) => {
    if (!unwritten) process.nextTick(flush);
    unwritten += `${json}\n`;
  });

  let partial = '';
  process.stdin.setEncoding('utf8').on('data', (text: string) => {
    const lines = text.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    for (const line of lines) if (line.trim()) bridge.fromEditor(line);
  });
  await once(process.stdin, 'end');
  if (partial.trim()) bridge.fromEditor(partial);
  await bridge.close();
}
