import { PassThrough } from 'node:stream';
import { onTestFinished } from 'vitest';
import { KeeperClient } from '../../packages/keeper/src/client/keeper-client.ts';
import { frameWriter, readFrames } from '../../packages/keeper/src/frames.ts';
import { Holdings } from '../../packages/keeper/src/holdings.ts';

/** A keeper's holdings in this process. `nextHub` cuts off the hub before it, as `how` says, and gives a new one's side. */
export function keeperInProcess() {
  const lineage = crypto.randomUUID();
  const holdings = new Holdings(lineage, () => () => {});
  let current;
  onTestFinished(() => holdings.endAgents());
  async function nextHub(how = 'exited') {
    current?.stopListening();
    holdings.loseHub(how);
    const [toHub, fromHub] = [new PassThrough(), new PassThrough()];
    const client = new KeeperClient(toHub, fromHub);
    current = client;
    void readFrames(fromHub, (message, body) => current === client && holdings.receive(message, body));
    const send = frameWriter(toHub);
    holdings.showTo(send);
    send({ type: 'hello', pid: process.pid, lineage, hubsBefore: 0 });
    await client.greeted;
    return client;
  }
  return { holdings, nextHub };
}
