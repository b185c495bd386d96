// Showing what a session has changed.
import { type ChangeList, type Range, type WorkParams, workOfSteps } from '@acphub/protocol';
import { findRepository, refusal } from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import type { SessionRegistry } from '../runtime/session-registry.ts';
import type { SessionSpec } from '../spec.ts';
import { isFollowed } from './accounting.ts';
import { numbered } from './ledger.ts';
import { otherSessionIn, placeOf } from './place.ts';

const MAX_FILES = 10_000;

export const isShared = async (edges: SessionEdges, spec: SessionSpec): Promise<boolean> =>
  !spec.worktree || (await otherSessionIn(edges, spec)) !== undefined;

export async function noSnapshots(edges: SessionEdges, spec: SessionSpec, what: string): Promise<Error> {
  const { folder, env } = await placeOf(edges, spec);
  if (await findRepository(folder, env).catch(() => true))
    return refusal(
      `No snapshots were taken of ${what}. They begin with the next turn, unless the folder is a home folder or is ignored.`,
    );
  return refusal(
    `${folder} is not in a git repository, so it has no snapshots. The transcript has the agent's own edits.`,
  );
}

async function rangeFor(
  edges: SessionEdges,
  sessions: SessionRegistry,
  spec: SessionSpec,
  { turn, step }: WorkParams<'changes'>,
): Promise<Range & { partial?: boolean }> {
  // What happens in a shared folder after the last turn is none of the session's business, nor of its viewers'.
  const state = await sessions.settleWork(
    spec.id,
    (now) =>
      isFollowed(now) || (spec.worktree !== undefined && !now.archived && turn === undefined && step === undefined),
  );
  const { work } = state;
  if (turn !== undefined) {
    const { id, changes } = numbered(await edges.ledgers.read(spec.id), turn, 'turn');
    const range = changes ?? (work?.turn?.id === id ? { from: work.turn.from, to: work.total.to } : undefined);
    if (range) return range;
    throw await noSnapshots(edges, spec, `turn ${turn}`);
  }
  const range =
    step === undefined
      ? work && { ...work.total, partial: work.partial }
      : numbered(workOfSteps(state), step, 'step').changes;
  if (range) return range;
  if (work && state.checklist[(step ?? 0) - 1]?.status === 'pending') throw refusal(`Step ${step} has not begun.`);
  throw await noSnapshots(edges, spec, step === undefined ? 'this session' : `step ${step}`);
}

export async function listChanges(
  edges: SessionEdges,
  sessions: SessionRegistry,
  spec: SessionSpec,
  params: WorkParams<'changes'>,
): Promise<ChangeList> {
  const { from, to, partial }: Range & { partial?: boolean } =
    params.range ?? (await rangeFor(edges, sessions, spec, params));
  // A transcript asks by range for each of its turns, which is too often to look through every session.
  const shared = params.range ? !spec.worktree : await isShared(edges, spec);
  return edges.snapshots.compare(await placeOf(edges, spec), { from, to }, ({ tally, files, skipped }) => ({
    changes: { from, to, ...tally },
    files: files.slice(0, MAX_FILES),
    skipped: skipped.slice(0, MAX_FILES),
    shared,
    partial,
  }));
}
