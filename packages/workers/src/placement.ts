// Choosing the worker that a session runs on.
import { posix } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ErrorCode, HubError } from '@acphub/protocol';
import type { Machines } from './machines.ts';
import type { WorkerEntry } from './transport.ts';

/** A worker that is slow to say where a folder leads must not hold up a list of sessions. */
const REAL_PATH_MS = 2000;

/** What a session needs of a worker. One whose project is sent along needs no folder. */
interface Needs {
  worker?: string;
  agent?: string;
  folders: string[];
  /** The first of those folders with `~` and links followed, by the name of each worker that allows it. */
  realPaths?: Map<string, string>;
  labels?: Record<string, string>;
}

export function isWithin(folders: string[], path: string): boolean {
  return posix.isAbsolute(path) && folders.some((folder) => !/^\.\.(\/|$)/.test(posix.relative(folder, path)));
}

function shortcomings(worker: WorkerEntry, { agent, folders, realPaths, labels = {} }: Needs): string[] {
  if (worker.problem) return [`cannot be used (${worker.problem.replace(/\.$/, '')})`];
  if (worker.state !== 'ready') return [worker.state === 'away' ? 'is away' : 'has not joined yet'];
  return [
    ...(agent !== undefined && !worker.agents.includes(agent) ? [`has no agent ${agent}`] : []),
    ...folders.flatMap((path, index) =>
      (index === 0 && realPaths?.has(worker.name)) || isWithin(worker.folders, path)
        ? []
        : `does not allow ${path} (only ${worker.folders.join(', ')})`,
    ),
    ...Object.entries(labels).flatMap(([key, value]) =>
      worker.labels[key] === value ? [] : `has no label ${key}=${value}`,
    ),
    ...(worker.draining ? ['is draining'] : []),
    ...(worker.busy >= worker.capacity ? [`is full (${worker.capacity} agents)`] : []),
  ];
}

export class Placer {
  readonly #machines: Machines;
  /** By worker: the sessions that it is starting, which its reported load does not have yet. */
  readonly #starting = new Map<string, number>();

  constructor(machines: Machines) {
    this.#machines = machines;
  }

  /** The least loaded worker that fits, other than `except`. */
  choose(needs: Needs, except?: string): WorkerEntry {
    const candidates = this.#machines.workers.filter(({ name }) => name !== except && name === (needs.worker ?? name));
    const load = ({ name, live, capacity }: WorkerEntry) => (live + (this.#starting.get(name) ?? 0)) / capacity;
    const [best] = candidates
      .filter((worker) => shortcomings(worker, needs).length === 0)
      .sort((a, b) => load(a) - load(b));
    if (best) return best;

    const reasons = candidates
      .slice(0, 10)
      .map((worker) => `${worker.name} ${shortcomings(worker, needs).join(' and ')}`);
    const why = reasons.join('; ') || `${needs.worker ? `none named ${needs.worker}` : 'none'} is running`;
    throw new HubError(ErrorCode.unavailable, `No worker fits: ${why}. See \`acphub workers\`, or ask for less.`);
  }

  /** Chooses a worker for a new session, and counts the session towards its load while `start` runs. */
  async startOnBest<Result>(needs: Needs, start: (worker: WorkerEntry) => Promise<Result>): Promise<Result> {
    const [cwd] = needs.folders;
    const candidates = this.#machines.ready.filter(({ name }) => name === (needs.worker ?? name));
    // Only a worker can tell that a `~` or a link leads into its folders.
    const mustAsk = cwd !== undefined && !candidates.some(({ folders }) => isWithin(folders, cwd));
    const worker = this.choose({ ...needs, realPaths: mustAsk ? await this.realPaths(cwd, candidates) : undefined });
    const count = (change: number) => this.#starting.set(worker.name, (this.#starting.get(worker.name) ?? 0) + change);
    count(1);
    return start(worker).finally(() => count(-1));
  }

  /** Where a typed folder leads, by the name of each worker that has it and allows it. */
  async realPaths(folder: string, workers = this.#machines.ready): Promise<Map<string, string>> {
    const paths = new Map<string, string>();
    const asked = workers.map(async ({ name }) => {
      for (const path of await this.#machines.call(name, 'realPaths', folder)) paths.set(name, path);
    });
    await Promise.race([Promise.allSettled(asked), sleep(REAL_PATH_MS, undefined, { ref: false })]);
    return paths;
  }
}
