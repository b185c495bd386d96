// A session's summary, with the one path that its project has however its folder was typed.
import { resolve } from 'node:path';
import { type SessionState, type SessionSummary, summarize } from '@acphub/protocol';
import { realPath } from '@acphub/workspace';
import type { SessionEdges } from './edges.ts';
import { readSpec, type SessionSpec } from './spec.ts';

type Place = Pick<SessionSpec, 'cwd' | 'worktree' | 'origin'>;

/** A summary is made at every commit, which is too often to ask the disk. */
const realProjects = new WeakMap<Place, string | undefined>();

function realProjectOf({ cwd, worktree, origin }: Place): string | undefined {
  const given = worktree?.project ?? cwd;
  // This machine cannot follow another's links, but git did when the session left.
  const real = worktree?.away ? origin && resolve(origin.root, origin.prefix) : realPath(resolve(given));
  return real === given ? undefined : real;
}

export function summaryOf(spec: SessionSpec, state: SessionState): SessionSummary {
  if (!realProjects.has(spec)) realProjects.set(spec, realProjectOf(spec));
  return { ...summarize(spec, state), realProject: realProjects.get(spec) };
}

/** Version 0.1.0 knew a project only by the path that was typed. */
export async function addRealProjects(edges: SessionEdges): Promise<void> {
  const { directory, marks, worker } = edges;
  if (marks.has('migration', `real projects ${worker}`)) return;
  for (const summary of await directory.list({ unlisted: true, limit: Number.MAX_SAFE_INTEGER })) {
    if (summary.worker !== worker) continue;
    const realProject = realProjectOf(summary.worktree?.away ? await readSpec(edges, summary.id) : summary);
    if (realProject !== summary.realProject) await directory.put({ ...summary, realProject });
  }
  marks.add('migration', `real projects ${worker}`);
}
