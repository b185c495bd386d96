import { createInterface } from 'node:readline';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { onTestFinished } from 'vitest';
import { puppetHub, TestHub } from './hub.ts';
import { startNatsServers } from './nats.mjs';
import { findProgram } from './programs.mjs';
import { scratchFolder } from './scratch.ts';

export const natsServer = findProgram('nats-server', 'apt-get install nats-server, or brew install nats-server');

export async function startNats(options) {
  const nats = await startNatsServers(natsServer, scratchFolder(), options);
  onTestFinished(nats.stop);
  return nats;
}

/** Runs `acphub worker` in a test hub's home and folder. `kill` ends it, and `start` starts it again. */
export async function startWorker(machine, url, name, args = []) {
  machine.runningFile = `keepers/worker-${name}/running.json`;
  machine.start = async () => {
    machine.process = machine.cli(['worker', '--nats', url, '--name', name, '--json', ...args]);
    for await (const _ of createInterface({ input: machine.process.stdout })) return machine;
    throw new Error(`The worker did not start: ${(await machine.process).stderr}`);
  };
  return machine.start();
}

/** A gateway whose clients work in `cwd`. */
export function startGateway(url, cwd, config = {}) {
  const gateway = new TestHub();
  gateway.configure({ nats: { url }, ...config });
  return Object.assign(gateway, { cwd }).start();
}

/** One gateway in front of one worker, whose default agent is a puppet. */
export async function puppetCluster({ nats: natsOptions, args, ...script } = {}) {
  const nats = await startNats(natsOptions);
  const { hub: worker, puppets } = await puppetHub(script);
  await startWorker(worker, nats.url, 'one', args);
  return { nats, worker, puppets, hub: await startGateway(nats.url, worker.cwd) };
}

export async function journalInfo(url) {
  const connection = await connect({ servers: url.split(',') });
  const info = await (await jetstreamManager(connection)).streams.info('acphub-journal');
  await connection.close();
  return info;
}
