// A hub with a project, and other machines that have a home of their own and no clone.
import { createInterface } from 'node:readline';
import { expect } from 'vitest';
import { TestHub } from './hub.ts';
import { STUBS } from './real-agents.ts';
import { projectRepository } from './repository.ts';

/** Runs `acphub worker` in a machine's home. `start` runs it again, with no link. */
export function runWorker(machine, name, args = []) {
  machine.runningFile = `keepers/worker-${name}/running.json`;
  machine.start = async (flags = []) => {
    machine.process = machine.cli(['worker', '--json', ...flags]);
    for await (const _ of createInterface({ input: machine.process.stdout })) return machine;
    throw new Error(`The worker did not start: ${(await machine.process).stderr}`);
  };
  return machine.start(args);
}

/** `through` is another address of the hub, such as a proxy's. */
export async function joinWorker(hub, machine, name = 'box', { args = [], through = hub.url } = {}) {
  const { url } = await hub.json(['workers', 'invite', name]);
  return runWorker(machine, name, ['--join', url.replace(hub.url, through), ...args]);
}

export const stateOf = async (hub, name) => (await hub.json(['workers'])).find((worker) => worker.name === name)?.state;

export const becomes = (hub, name, state) => expect.poll(() => stateOf(hub, name)).toBe(state);

/** Two machines whose real agent has a model of its own on each. The worker has not joined yet. */
export async function twoMachines(agent, files) {
  const [hub, box] = [new TestHub(), new TestHub()];
  const [atHome, onBox] = await Promise.all([hub, box].map(STUBS[agent]));
  const git = projectRepository(hub, files);
  return { hub, box, atHome, onBox, git };
}
