// Making and removing sessions' worktrees, so that a hub that dies meanwhile leaves all of one or nothing.
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LINEAGE_VARIABLE } from '@acphub/keeper';
import type { Env, Worktree, WorktreeRemains } from '@acphub/protocol';
import { contains, deleteIfMerged, discardWorktree, emptyTrash, Git, reasonToKeep } from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import { projectOf, type SessionSpec } from '../spec.ts';
import { newLineage, otherSessionIn, projectGit } from '../work/place.ts';

const SUFFIX = '.unfinished';
const TRASH_WAIT_MS = 1000;

/** A worktree that holds nothing of anybody's, and is to be discarded unless the work on it comes to its end. */
export interface Unfinished {
  worktree: Worktree;
  /** Its branch is new, and at this commit. */
  start?: string;
  /** The id of a session that is being made with it. */
  newSession?: string;
  worker?: string;
}

/** A copy of another machine's repository has no remote to fetch large files from. */
const NO_LFS = { GIT_LFS_SKIP_SMUDGE: '1' };
const isMirror = ({ folders }: SessionEdges, project: string) => contains(folders.shipping, project);

/** The git that makes worktrees. It runs the user's hooks, so it has a deadline, and the keeper ends it if this hub dies. */
export const makingGit = (edges: SessionEdges, project: string, env: Env): Git =>
  new Git(
    project,
    { ...env, ...(isMirror(edges, project) && NO_LFS), [LINEAGE_VARIABLE]: newLineage(edges) },
    edges.settings().timeouts.start * 1000,
  );

/** A large tree takes seconds to delete, so after `waitMs` that goes on in the background. */
export async function discard(
  edges: SessionEdges,
  { worktree, start }: Unfinished,
  waitMs = TRASH_WAIT_MS,
): Promise<void> {
  await discardWorktree(
    new Git(projectOf({ cwd: worktree.root, worktree }), await edges.environments.ofCaller(undefined)),
    worktree,
    start,
  );
  await rm(worktree.root + SUFFIX, { force: true });
  await Promise.race([emptyTrash(dirname(worktree.root)), sleep(waitMs, undefined, { ref: false })]);
}

/** Runs `make`, and discards the worktree if that fails or the hub dies. */
export async function allOrNothing<Result>(
  edges: SessionEdges,
  unfinished: Unfinished,
  make: () => Promise<Result>,
): Promise<Result> {
  await mkdir(edges.folders.worktrees, { recursive: true, mode: 0o700 });
  await writeFile(unfinished.worktree.root + SUFFIX, JSON.stringify({ ...unfinished, worker: edges.worker }));
  try {
    const result = await make();
    await rm(unfinished.worktree.root + SUFFIX, { force: true });
    return result;
  } catch (error) {
    await discard(edges, unfinished);
    throw error;
  }
}

/** Clears up after the last hub. */
export async function sweepWorktrees(
  edges: SessionEdges,
  erase: (sessionId: string) => Promise<unknown>,
): Promise<void> {
  const { worktrees } = edges.folders;
  void emptyTrash(worktrees);
  for (const name of (await readdir(worktrees).catch(() => [])).filter((name) => name.endsWith(SUFFIX))) {
    try {
      const unfinished: Unfinished = JSON.parse(await readFile(join(worktrees, name), 'utf8'));
      if (unfinished.worker !== edges.worker) continue;
      if (unfinished.newSession) await erase(unfinished.newSession);
      await discard(edges, unfinished);
    } catch (err) {
      edges.log.warn({ name, err }, 'could not clear up an unfinished worktree');
    }
  }
}

/** The first release left a session with a worktree out of the lists until it was prompted or named. */
export async function listOldWorktrees({ directory, marks, worker }: SessionEdges): Promise<void> {
  if (marks.has('migration', `listed worktrees ${worker}`)) return;
  for (const summary of await directory.list({ unlisted: true, limit: Number.MAX_SAFE_INTEGER }))
    if (summary.worktree && !summary.listed && summary.worker === worker)
      await directory.put({ ...summary, listed: true });
  marks.add('migration', `listed worktrees ${worker}`);
}

/** Why the session's worktree has to stay, if it does. `isSaved` says which uncommitted files a snapshot has. */
export async function remainsOf(
  edges: SessionEdges,
  spec: SessionSpec,
  worktree: Worktree,
  isSaved?: (path: string) => boolean,
): Promise<WorktreeRemains | undefined> {
  const other = await otherSessionIn(edges, spec);
  const because = other
    ? `the session ${other.id.slice(0, 8)} works in it`
    : await reasonToKeep(await projectGit(edges, spec), worktree, isSaved);
  return because ? { kept: worktree.root, because } : undefined;
}

/** Once `remainsOf` has found nothing to keep. */
export const freeWorktree = (edges: SessionEdges, worktree: Worktree): Promise<void> => discard(edges, { worktree });

/** For a session that is deleted. */
export async function removeWorktree(edges: SessionEdges, spec: SessionSpec): Promise<WorktreeRemains> {
  const { worktree } = spec;
  const remains = worktree && (await remainsOf(edges, spec, worktree));
  if (!worktree || remains) return remains ?? {};
  await freeWorktree(edges, worktree);
  return (await deleteIfMerged(await projectGit(edges, spec), worktree)) ? {} : { unmerged: worktree.branch };
}
