import { once } from 'node:events';
import { LineSplitter } from '@acphub/client';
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

  const splitter = new LineSplitter();
  const receive = (text: string) => {
    for (const line of splitter.push(text)) if (line.trim()) bridge.fromEditor(line);
  };
  await once(process.stdin.setEncoding('utf8').on('data', receive), 'end');
  receive('\n');
  await bridge.close();
}
