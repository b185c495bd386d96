import { posix } from 'node:path';
import { ErrorCode, HubError } from '@acphub/protocol';
import type { WorkerEntry } from './transport.ts';

/** What a session needs of a worker. One whose project is sent along needs no folder. */
export interface Needs {
  worker?: string;
  agent?: string;
  folders: string[];
  /** Where the first of those really is, on the workers that have been asked and allow it. */
  leads?: Map<string, string>;
  labels?: Record<string, string>;
}

export function isWithin(folders: string[], path: string): boolean {
  return posix.isAbsolute(path) && folders.some((folder) => !/^\.\.(\/|$)/.test(posix.relative(folder, path)));
}

function shortcomings(worker: WorkerEntry, { agent, folders, leads, labels = {} }: Needs): string[] {
  if (worker.problem) return [`cannot be used (${worker.problem.replace(/\.$/, '')})`];
  if (worker.state !== 'ready') return [worker.state === 'away' ? 'is away' : 'has not joined yet'];
  return [
    ...(agent !== undefined && !worker.agents.includes(agent) ? [`has no agent ${agent}`] : []),
    ...folders.flatMap((path, index) =>
      (index === 0 && leads?.has(worker.name)) || isWithin(worker.folders, path)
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

/** The least loaded worker that fits. `starting` counts sessions that a worker has not reported yet. */
export function place(workers: WorkerEntry[], needs: Needs, starting: (name: string) => number): WorkerEntry {
  const candidates = workers.filter(({ name }) => name === (needs.worker ?? name));
  const load = ({ name, live, capacity }: WorkerEntry) => (live + starting(name)) / capacity;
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
