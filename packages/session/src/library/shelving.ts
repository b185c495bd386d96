// Changes of where a session's files are: putting them away, bringing them back, and following a folder that has moved.
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import {
  type Author,
  ErrorCode,
  type Failure,
  messageOf,
  type Remark,
  remark,
  type SessionEvent,
  type Worktree,
  type WorktreeRemains,
} from '@acphub/protocol';
import {
  addWorktree,
  freeBranch,
  type Git,
  realPath,
  refusal,
  repairWorktree,
  statusOf,
  toText,
} from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import type { SessionRegistry } from '../runtime/session-registry.ts';
import { assertFolder, projectOf, type SessionSpec } from '../spec.ts';
import { noteFor } from '../work/notes.ts';
import { assertProject, envOf, placeOf, projectGit } from '../work/place.ts';
import { setupFor } from '../work/setup.ts';
import { allOrNothing, freeWorktree, makingGit, remainsOf } from './worktrees.ts';

const PUT_AWAY: Failure = { code: ErrorCode.conflict, message: 'The session was archived or moved.' };

/** An editor may have made the folder again, for its own files. */
export const isThere = ({ root }: Worktree) => existsSync(join(root, '.git'));

/** Takes a snapshot of the whole worktree. `remains` says why the worktree has to stay all the same. */
export async function saveWorktree(
  edges: SessionEdges,
  spec: SessionSpec,
  worktree: Worktree,
  earlier?: string,
): Promise<{ snapshot?: string; remains?: WorktreeRemains }> {
  const { root } = worktree;
  try {
    const place = { ...(await placeOf(edges, spec, earlier)), folder: root };
    const snapshot = await edges.snapshots.take(place);
    if (!snapshot) throw new Error('it is no longer a git worktree');
    const skipped = new Set((await edges.snapshots.read(place, snapshot)).skipped.map(({ path }) => toText(path)));
    return { snapshot, remains: await remainsOf(edges, spec, worktree, (path) => !skipped.has(path)) };
  } catch (error) {
    return { remains: { kept: root, because: `its files could not be saved (${messageOf(error)})` } };
  }
}

async function shelve(edges: SessionEdges, spec: SessionSpec, worktree: Worktree, earlier?: string) {
  const { snapshot, remains } = await saveWorktree(edges, spec, worktree, earlier);
  if (remains) return { remains };
  const { changed, untracked } = await statusOf((await projectGit(edges, spec)).at(worktree.root));
  return { shelved: { snapshot, uncommitted: changed.length + untracked.length > 0 } };
}

export function archive(
  edges: SessionEdges,
  sessions: SessionRegistry,
  id: string,
  by: Author,
): Promise<WorktreeRemains> {
  return sessions.change(id, PUT_AWAY, async (spec, state, commit) => {
    const { worktree } = spec;
    // One that someone has deleted comes back from its branch.
    const gone = { shelved: spec.shelved ?? (worktree && { uncommitted: false }), remains: undefined };
    const { shelved, remains = {} } =
      worktree && isThere(worktree) ? await shelve(edges, spec, worktree, state.work?.total.to) : gone;
    const events: SessionEvent[] = [
      { type: 'archive_changed', archived: true },
      ...(state.retry ? [{ type: 'retry_scheduled' as const }] : []),
      remark('info', `${by.name} archived the session`),
    ];
    await commit({ ...spec, shelved }, state.archived ? [] : events);
    if (worktree && isThere(worktree) && !('kept' in remains)) await freeWorktree(edges, worktree);
    return remains;
  });
}

/** The branch to go on with. Uncommitted work goes back onto the commit that it was made on, wherever the branch is now. */
async function branchFor(
  git: Git,
  { id }: SessionSpec,
  { base, branch: own, root }: Worktree,
  saved: { head?: string; branch?: string },
  uncommitted: boolean,
) {
  const { head = '', branch } = saved;
  const tip = branch && (await git.commitOf(`refs/heads/${branch}`));
  const checkout = tip && (await git.find('for-each-ref', '--format=%(worktreepath)', `refs/heads/${branch}`));
  // git still lists the session's own worktree, if someone has deleted that.
  const isInUse = checkout && checkout !== join(realPath(dirname(root)), basename(root));
  if (branch && tip && !isInUse && (tip === head || !uncommitted)) return { branch };
  const start = (await git.commitOf(head)) ?? (await git.commitOf(base ?? 'HEAD')) ?? (await git.commitOf('HEAD'));
  return { branch: (await git.commitOf(`refs/heads/${own}`)) ? await freeBranch(git, id) : own, start };
}

/** Makes a freed worktree again, and has `commit` store that it is back. */
async function unshelve(
  edges: SessionEdges,
  spec: SessionSpec,
  commit: (spec: SessionSpec, remarks: Remark[]) => Promise<unknown>,
): Promise<void> {
  const { worktree: before, shelved, cwd } = spec;
  // One that is there is whole: the hub has died just before freeing it, or just after making it.
  if (!before || !shelved || isThere(before)) return void (await commit({ ...spec, shelved: undefined }, []));
  if (existsSync(before.root))
    throw refusal(
      `Something else is now at ${before.root}, where the worktree belongs. Move that away, and try again.`,
    );
  assertProject(before);
  const git = makingGit(edges, projectOf(spec), await envOf(edges, spec));
  const place = { ...(await placeOf(edges, spec)), folder: before.root };
  const { snapshot = '' } = shelved;
  const isSaved = edges.snapshots.has(spec.id, snapshot);
  const saved = isSaved ? await edges.snapshots.read(place, snapshot) : { head: undefined, branch: before.branch };
  const restores = isSaved && shelved.uncommitted;
  const { branch, start } = await branchFor(git, spec, before, saved, restores);
  const worktree = { ...before, branch };
  const remarks = await allOrNothing(edges, { worktree, start }, async () => {
    const remarks = await addWorktree(git, { worktree, start, cwd });
    if (restores) await edges.snapshots.restore(place, snapshot);
    if (branch !== before.branch) remarks.push(remark('info', `The worktree is now on the branch ${branch}`));
    if (restores && start && start !== saved.head)
      remarks.push(
        remark(
          'warning',
          'The commit that the work was made on is gone',
          'The files are as they were, on top of a later commit. Check `git diff` before you land.',
        ),
      );
    if (!isSaved && shelved.uncommitted)
      remarks.push(remark('warning', 'The uncommitted work is not in this home', 'A backup holds no snapshots.'));
    return remarks;
  });
  // `branch` is deleted with its session, so it only ever names one that the hub has made.
  await commit({ ...spec, worktree: start ? worktree : before, shelved: undefined }, remarks);
}

/** Uncommitted work outlives its session, and an archived session has that only in a snapshot. */
export async function rescueShelved(edges: SessionEdges, spec: SessionSpec): Promise<WorktreeRemains | undefined> {
  const { shelved, worktree } = spec;
  if (!worktree || !shelved?.uncommitted || !shelved.snapshot || !edges.snapshots.has(spec.id, shelved.snapshot))
    return undefined;
  try {
    return void (await unshelve(edges, spec, async () => {}));
  } catch {
    const folder = existsSync(worktree.root) ? `${worktree.root}-saved` : worktree.root;
    await edges.snapshots.unpack({ ...(await placeOf(edges, spec)), folder }, shelved.snapshot);
    return { kept: folder, because: 'it had uncommitted files' };
  }
}

export function unarchive(
  edges: SessionEdges,
  sessions: SessionRegistry,
  id: string,
  by: Author,
): Promise<WorktreeRemains> {
  return sessions.change(id, PUT_AWAY, async (spec, state, commit) => {
    if (!state.archived) throw refusal('That session is not archived.');
    const needsSetup = spec.shelved && setupFor(edges.settings(), spec);
    await unshelve(edges, spec, (restored, remarks) =>
      commit(restored, [
        { type: 'archive_changed', archived: false },
        remark('info', `${by.name} brought the session back`),
        ...remarks,
        ...(needsSetup ? [{ type: 'setup_changed', setup: 'due' } as const] : []),
      ]),
    );
    return {};
  });
}

/** For a session with a worktree, `folder` is where its project is now. */
export async function relocate(
  edges: SessionEdges,
  sessions: SessionRegistry,
  id: string,
  folder: string,
  by: Author,
): Promise<{ cwd: string }> {
  await assertFolder(folder);
  return sessions.change(id, PUT_AWAY, async (spec, state, commit) => {
    const { worktree } = spec;
    if (worktree?.away)
      throw refusal(
        `The project is on ${worktree.away.from}. Put it back at ${worktree.project} there, or make that a link to it.`,
      );
    const before = projectOf(spec);
    if (existsSync(before))
      throw refusal(`${before} is still there. To work in another folder, start a session in it.`);
    const moved = worktree
      ? { ...spec, origin: undefined, worktree: { ...worktree, project: folder } }
      : { ...spec, cwd: folder };
    if (worktree && isThere(worktree) && !(await repairWorktree(await projectGit(edges, moved), worktree.root)))
      throw refusal(
        `${folder} is not the repository that the worktree belongs to. Give the folder that ${before} has become.`,
      );
    const note = worktree ? [] : [noteFor(state, `The folder ${before} has moved. You now work in ${folder}.`)];
    await commit(moved, [remark('info', `${by.name} pointed the session at ${folder}`), ...note]);
    return { cwd: moved.cwd };
  });
}
