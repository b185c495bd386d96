import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { fenced, type Landing, type Obstacle, remark, type Sender, type WorkParams } from '@acphub/protocol';
import { Git, land, refusal } from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import type { LiveSession } from '../runtime/live-session.ts';
import { assertProject, assertStill, envOf, placeOf } from './place.ts';

/** NATS lets a worker answer for five minutes. */
const ON_WORKER_SECONDS = 240;

/** What the agent is asked, when an obstacle is handed to it. */
export function promptFor({ kind, message, files, output }: Obstacle, into: string): string {
  const names = files
    .slice(0, 100)
    .map((path) => `- ${path}`)
    .join('\n');
  const task = {
    conflict: `${into} is being merged into your branch, and these files conflict:\n${names}\n\nEdit them so that both sides' changes are kept, and leave no conflict marker. For a file that is binary, or that one side has deleted, write or delete it; to keep it as it is, run \`git add\` on it. Do not commit, or abort the merge: the next landing concludes it.`,
    hook: `Your work could not land. ${message}:\n\n${fenced(output ?? '')}\n\nFix what it complains of, without bypassing or changing the hook. Do not commit.`,
    dirty: `Your work cannot land on ${into}, because someone has uncommitted changes to these files in the main checkout:\n${names}\n\nLeave that checkout alone. If the work can do without changing those files, take your changes out of them. Otherwise say why it cannot.`,
  };
  return task[kind];
}

/** What a merge brings into the worktree is not the session's work, so its total counts from a snapshot that has that. */
async function leaveOutMerged(edges: SessionEdges, session: LiveSession): Promise<void> {
  await session.settleWork(true);
  const {
    spec,
    state: { work },
  } = session;
  if (!work) return;
  const place = await placeOf(edges, spec);
  const from = await edges.snapshots.withMerged(place, work.total.from);
  const total = await edges.snapshots.count(place, { from, to: work.total.to });
  await session.record([{ type: 'snapshot', work: { ...work, total } }]);
}

export async function landSession(
  edges: SessionEdges,
  session: LiveSession,
  others: LiveSession[],
  params: WorkParams<'land'>,
  { by, callerEnv }: Sender,
  signal: AbortSignal,
): Promise<Landing> {
  const { spec, state } = session;
  const { worktree } = spec;
  if (!worktree)
    throw refusal('This session has no worktree: its changes are in its folder already. Commit them with git.');
  session.assertBetweenTurns();
  if (!existsSync(worktree.root)) throw refusal(`The worktree ${worktree.root} is gone. Merge its branch with git.`);
  assertProject(worktree);
  assertStill(worktree.root, others);
  await session.settleWork(true);
  const seconds = Math.min(
    edges.settings().timeouts.setup,
    edges.worker ? ON_WORKER_SECONDS : Number.POSITIVE_INFINITY,
  );
  const git = new Git(worktree.project, { ...(await envOf(edges, spec)), ...callerEnv }, seconds * 1000);
  const message = `${params.message ?? state.title ?? worktree.branch}\n\nRequested-by: ${by.name}\n`;
  const prefix = spec.cwd === worktree.root ? '' : `${relative(worktree.root, spec.cwd)}/`;
  const { tip, merging, ...landing } = await land(git, { ...params, worktree, prefix, message, signal });
  if (merging)
    await leaveOutMerged(edges, session).catch((err) =>
      edges.log.warn({ session: spec.id, err }, 'could not recount the changes'),
    );
  const { commit, branch, into } = landing;
  if (!commit) return landing;
  const done = params.how === 'push' ? `pushed ${branch} to ${into}` : `landed ${branch} on ${into}`;
  // Hooks may have changed files.
  await session.settleWork(true);
  const landed = { into, snapshot: session.state.work?.total.to };
  const squashed = tip ? { commit, tip } : worktree.squashed;
  await session.record([remark('info', `${by.name} ${done}, as ${commit.slice(0, 10)}`)], {
    ...spec,
    worktree: { ...worktree, squashed, landed },
  });
  return landing;
}
