// Prompts flood after flood, verifying each, in a thread of its own so that it delays no other client's clock.
import { parentPort, workerData } from 'node:worker_threads';
import { connectWebSocket } from './load-client.mjs';
import { openSession, turn } from './loads.mjs';

const { acp, headers, cwd, text } = workerData;
const session = await openSession({ place: { cwd }, connect: () => connectWebSocket(acp, headers) }, 1);
parentPort.postMessage('flooding');
for (;;) await turn(session, text);
