import { fenced, type Landing, type Obstacle, remark, type Sender, type WorkParams } from '@acphub/protocol';
import { Git, land, refusal } from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import type { LiveSession } from '../runtime/live-session.ts';
import { envOf } from './place.ts';

/** NATS lets a worker answer for five minutes. */
const ON_WORKER_SECONDS = 240;

/** What the agent is asked, when an obstacle is handed to it. */
export function promptFor({ kind, message, files, output }: Obstacle, into: string): string {
  const names = files
    .slice(0, 100)
    .map((path) => `- ${path}`)
    .join('\n');
  const task = {
    conflict: `${into} is being merged into your branch, and these files conflict:\n${names}\n\nEdit them so that both sides' changes are kept, and leave no conflict marker. Do not commit, or abort the merge: the next landing concludes it.`,
    hook: `Your work could not land. ${message}:\n\n${fenced(output ?? '')}\n\nFix what it complains of, without bypassing or changing the hook. Do not commit.`,
    dirty: `Your work cannot land on ${into}, because someone has uncommitted changes to these files in the main checkout:\n${names}\n\nLeave that checkout alone. If the work can do without changing those files, take your changes out of them. Otherwise say why it cannot.`,
  };
  return task[kind];
}

export async function landSession(
  edges: SessionEdges,
  session: LiveSession,
  params: WorkParams<'land'>,
  { by, callerEnv }: Sender,
): Promise<Landing> {
  const { spec, state } = session;
  const { worktree } = spec;
  if (!worktree)
    throw refusal('This session has no worktree: its changes are in its folder already. Commit them with git.');
  session.assertBetweenTurns();
  await session.settleWork();
  const seconds = Math.min(
    edges.settings().timeouts.setup,
    edges.worker ? ON_WORKER_SECONDS : Number.POSITIVE_INFINITY,
  );
  const git = new Git(worktree.project, { ...(await envOf(edges, spec)), ...callerEnv }, seconds * 1000);
  const message = `${params.message ?? state.title ?? worktree.branch}\n\nRequested-by: ${by.name}\n`;
  const { tip, ...landing } = await land(git, worktree, { ...params, message });
  const { commit, branch, into } = landing;
  if (!commit) return landing;
  const done = params.how === 'push' ? `pushed ${branch} to ${into}` : `landed ${branch} on ${into}`;
  await session.record(
    [remark('info', `${by.name} ${done}, as ${commit.slice(0, 10)}`)],
    tip ? { ...spec, worktree: { ...worktree, squashed: { commit, tip } } } : spec,
  );
  return landing;
}
