import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import {
  type Author,
  type Env,
  fenced,
  type Landing,
  type Obstacle,
  remark,
  type Sender,
  textBlock,
  type WorkParams,
  type Worktree,
} from '@acphub/protocol';
import { Git, land, refusal } from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import type { LiveSession } from '../runtime/live-session.ts';
import type { SessionRegistry } from '../runtime/session-registry.ts';
import { projectOf, type SessionSpec } from '../spec.ts';
import { assertNobodyWorksIn, assertProject, envOf, placeOf } from './place.ts';

/** What the agent is asked, when an obstacle is handed to it. */
function promptFor({ kind, message, files, output }: Obstacle, into: string): string {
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

/** Checks that the session's work may land now, and says how git is to run and what the commit is to say. */
export async function prepareLanding(
  edges: SessionEdges,
  session: LiveSession,
  others: LiveSession[],
  params: WorkParams<'land'>,
  { by, callerEnv }: Sender,
) {
  const { spec, state } = session;
  const { worktree } = spec;
  if (!worktree)
    throw refusal('This session has no worktree: its changes are in its folder already. Commit them with git.');
  session.assertBetweenTurns();
  if (!existsSync(worktree.root)) throw refusal(`The worktree ${worktree.root} is gone. Merge its branch with git.`);
  assertProject(worktree);
  assertNobodyWorksIn(worktree.root, others);
  await session.settleWork(true);
  const message = `${params.message ?? state.title ?? worktree.branch}\n\nRequested-by: ${by.name}\n`;
  return { worktree, message, git: await landingGit(edges, spec, callerEnv) };
}

export const landingGit = async (edges: SessionEdges, spec: SessionSpec, callerEnv?: Env): Promise<Git> =>
  new Git(projectOf(spec), { ...(await envOf(edges, spec)), ...callerEnv }, edges.settings().timeouts.setup * 1000);

interface Outcome {
  landing: Landing;
  /** A merge of the base has been begun in the worktree. */
  merging?: boolean;
  squashed?: Worktree['squashed'];
  /** The worktree has changed since what has landed was taken from it. */
  outdated?: boolean;
}

export async function recordLanding(
  edges: SessionEdges,
  session: LiveSession,
  { landing, merging, squashed, outdated }: Outcome,
  { how }: WorkParams<'land'>,
  by: Author,
): Promise<Landing> {
  const { spec } = session;
  if (merging)
    await leaveOutMerged(edges, session).catch((err) =>
      edges.log.warn({ session: spec.id, err }, 'could not recount the changes'),
    );
  const { commit, branch, into } = landing;
  if (!commit || !spec.worktree) return landing;
  const done = how === 'push' ? `pushed ${branch} to ${into}` : `landed ${branch} on ${into}`;
  // Hooks may have changed files.
  await session.settleWork(true);
  const landed = { into, commit, snapshot: outdated ? undefined : session.state.work?.total.to };
  await session.record([remark('info', `${by.name} ${done}, as ${commit.slice(0, 10)}`)], {
    ...spec,
    worktree: { ...spec.worktree, squashed: squashed ?? spec.worktree.squashed, landed },
  });
  return landing;
}

export async function landSession(
  edges: SessionEdges,
  session: LiveSession,
  others: LiveSession[],
  params: WorkParams<'land'>,
  sender: Sender,
  signal: AbortSignal,
): Promise<Landing> {
  const { cwd, origin } = session.spec;
  const { worktree, message, git } = await prepareLanding(edges, session, others, params, sender);
  if (worktree.away) throw refusal('The session has just moved. Land it again.');
  const prefix = cwd === worktree.root ? '' : `${relative(worktree.root, cwd)}/`;
  const request = { ...params, worktree, prefix, message, signal, sent: origin?.sent };
  const { squashed, merging, leftOut: _, ...landing } = await land(git, request);
  return recordLanding(edges, session, { landing, merging, squashed }, params, sender.by);
}

/** Asks the agent to deal with what was in the way, if that is wanted. */
export async function handOver(
  sessions: SessionRegistry,
  id: string,
  landing: Landing,
  params: WorkParams<'land'>,
  { by, callerEnv }: Sender,
): Promise<Landing> {
  if (!landing.obstacle || !params.handOver) return landing;
  const content = [textBlock(promptFor(landing.obstacle, landing.into))];
  await sessions.request(id, { type: 'prompt', promptId: randomUUID(), content, by, literal: true }, callerEnv);
  return { ...landing, handedOver: true };
}
