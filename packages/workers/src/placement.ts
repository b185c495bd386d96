import { posix } from 'node:path';
import { ErrorCode, HubError, type NewSession } from '@acphub/protocol';
import type { WorkerEntry } from './transport.ts';

export function isWithin(folders: string[], path: string): boolean {
  return folders.some((folder) => !/^\.\.(\/|$)/.test(posix.relative(folder, path)));
}

/** What a worker lacks for this session. */
function shortcomings(worker: WorkerEntry, { agent, cwd, additionalDirectories, labels = {} }: NewSession): string[] {
  return [
    ...(agent !== undefined && !worker.agents.includes(agent) ? [`has no agent ${agent}`] : []),
    ...[cwd, ...additionalDirectories].flatMap((path) =>
      isWithin(worker.folders, path) ? [] : `does not allow ${path} (only ${worker.folders.join(', ')})`,
    ),
    ...Object.entries(labels).flatMap(([key, value]) =>
      worker.labels[key] === value ? [] : `has no label ${key}=${value}`,
    ),
    ...(worker.draining ? ['is draining'] : []),
    ...(worker.busy >= worker.capacity ? [`is full (${worker.capacity} agents)`] : []),
  ];
}

/** The least loaded worker that fits. `starting` counts sessions that a worker has not reported yet. */
export function place(workers: WorkerEntry[], session: NewSession, starting: (name: string) => number): WorkerEntry {
  const candidates = workers.filter(({ name }) => name === (session.worker ?? name));
  const load = ({ name, live, capacity }: WorkerEntry) => (live + starting(name)) / capacity;
  const [best] = candidates
    .filter((worker) => shortcomings(worker, session).length === 0)
    .sort((a, b) => load(a) - load(b));
  if (best) return best;

  const reasons = candidates
    .slice(0, 10)
    .map((worker) => `${worker.name} ${shortcomings(worker, session).join(' and ')}`);
  const why = reasons.join('; ') || `${session.worker ? `none named ${session.worker}` : 'none'} is running`;
  throw new HubError(
    ErrorCode.unavailable,
    `No worker fits: ${why}. Start one that does with \`acphub worker\`, or ask for less.`,
  );
}
