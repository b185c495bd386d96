// The source's part in a move. It keeps everything until the commit that gives the session away.
import { join } from 'node:path';
import { conversationFilesOf } from '@acphub/agents';
import {
  type Arrival,
  backgroundWork,
  type Departure,
  ErrorCode,
  HubError,
  listed,
  type Move,
  machineOf,
  type Origin,
  remark,
  type SessionEvent,
  type SessionState,
} from '@acphub/protocol';
import {
  copyFiles,
  findRepository,
  ignoredAmong,
  listIncluded,
  offerHistories,
  operationIn,
  packFolder,
  packHistories,
  planWorktree,
  readSettings,
  refusal,
  statusOf,
  toText,
} from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import { isThere, saveWorktree } from '../library/shelving.ts';
import { discard } from '../library/worktrees.ts';
import { profileOf } from '../runtime/launch.ts';
import { ARCHIVED } from '../runtime/live-session.ts';
import { findProfile } from '../settings.ts';
import type { SessionSpec } from '../spec.ts';
import { noteFor } from '../work/notes.ts';
import { placeOf, projectGit } from '../work/place.ts';
import { configuredSetup } from '../work/setup.ts';
import type { Parcels } from './parcels.ts';
import { markBranch } from './receiving.ts';

/** What the source remembers of an attempt to move a session, until the gateway says that the attempt is over. */
export interface SourceNote {
  side: 'source';
  attempt: number;
  spec: SessionSpec;
  /** The snapshot that was sent, and how far the session had come then. */
  files?: string;
  progress: string;
}

/** Changes if the agent has worked, or its snapshots have grown. */
export const progressOf = ({ lastTurn, work, memory }: SessionState) =>
  JSON.stringify([lastTurn?.id, work?.total, memory]);

/** Refuses a session that cannot move, and otherwise resolves to its repository. */
export async function assertMovable(edges: SessionEdges, spec: SessionSpec, state: SessionState) {
  if (state.archived) throw HubError.from(ARCHIVED);
  if (state.prompted && !conversationFilesOf(findProfile(edges.settings(), spec.agent)))
    throw refusal(
      `A conversation with ${spec.agent} cannot be moved: only Claude Code and Codex keep theirs in files that are known. Start a new session on that machine.`,
    );
  const git = await projectGit(edges, spec);
  const repository = await findRepository(spec.cwd, git.env);
  if (!repository?.head)
    throw refusal(`Files travel as git data, so ${spec.cwd} has to be in a git repository that has a commit.`);
  // A turn that is running may yet finish the merge or rebase.
  const operation = !state.turn && (await operationIn(git.at(repository.root)));
  if (operation) throw refusal(`A ${operation} is under way in ${repository.root}. Finish or abort it first.`);
  return { git, repository };
}

/** Describes all that the target needs. The parcel is packed later, once the target has said which commits it has. */
export async function offerSession(
  edges: SessionEdges,
  parcels: Parcels,
  spec: SessionSpec,
  state: SessionState,
  { fresh, attempt = 0 }: Move,
): Promise<Departure> {
  const { snapshots, folders } = edges;
  const { git: project, repository } = await assertMovable(edges, spec, state);
  const git = project.at(repository.root);
  const place = { ...(await placeOf(edges, spec, state.work?.total.to)), folder: repository.root };
  const files = fresh?.clean ? undefined : await snapshots.take(place);
  if (!files && !fresh?.clean) throw refusal(`${repository.root} is a home folder, whose files are never sent.`);
  const taken = files ? await snapshots.read(place, files) : undefined;
  const request = { project: spec.cwd, parent: folders.worktrees, sessionId: spec.id, ...fresh };
  const { worktree, start } = spec.worktree
    ? { worktree: { ...spec.worktree, branch: taken?.branch ?? spec.worktree.branch }, start: '' }
    : await planWorktree(project, { ...request, name: state.named ? state.title : undefined });
  const head = taken?.head ?? start;
  const { branch, base, squashed, landed } = worktree;
  const [baseTip, settings, ids, top, status] = await Promise.all([
    base && git.commitOf(`refs/heads/${base}`),
    readSettings(git),
    snapshots.idsOf(spec.id),
    project.value('rev-parse', '--show-toplevel'),
    files ? statusOf(git) : undefined,
  ]);
  const histories = await offerHistories(git, [head, baseTip], { submodules: true });

  const origin: Origin = {
    ...(spec.origin ?? { worker: machineOf(edges), project: project.cwd, root: top, prefix: repository.prefix }),
  };
  if (!spec.worktree?.away) Object.assign(origin, { base, setup: configuredSetup(edges.settings(), project.cwd) });
  const { changed = [], untracked = [] } = status ?? {};
  if (files && !spec.worktree)
    origin.sent = await snapshots.contentIds(place, files, [...changed.map(({ path }) => path), ...untracked]);
  const memory = state.prompted ? state.memory : undefined;
  const nativeId = memory?.conversationId;
  const profile = nativeId ? (await profileOf(edges, spec)).profile : undefined;

  const parcel = await parcels.offer(async (folder, known) => {
    const loose = join(folder, 'loose');
    const packLoose = async () => {
      const included = await ignoredAmong(git, await listIncluded(git.at(top), repository.root));
      await copyFiles(repository.root, join(loose, 'included'), included);
      if (profile && nativeId)
        await conversationFilesOf(profile)?.gather(
          { profile, nativeId, cwd: spec.cwd, isBorrowed: memory?.fork === 1 },
          join(loose, 'conversation'),
        );
      await packFolder(loose, folder, git.env);
    };
    await Promise.all([
      packHistories(git, histories, known, folder),
      snapshots.pack(place, ids, { ...repository, head }, folder),
      packLoose(),
    ]);
  });
  return {
    ...{ parcel, histories, attempt, origin, head, baseTip, files, settings, memory },
    worktree: { branch, base, squashed, landed },
    fresh: fresh !== undefined,
    snapshots: ids,
    nested: untracked.filter((path) => path.endsWith('/')),
    driver: profile?.driver,
  };
}

export const endedByMove = (state: SessionState): SessionEvent[] =>
  state.backgroundTasks > 0
    ? [remark('warning', `The move has ended what ran in the background`, listed(backgroundWork(state)))]
    : [];

/** Warnings about what stays on this machine. Fails if the files have changed since they were sent. */
async function leftBehind(edges: SessionEdges, { spec, files }: SourceNote, here: string): Promise<SessionEvent[]> {
  const { worktree, additionalDirectories, cwd } = spec;
  const { remains, snapshot = files } = worktree ? await saveWorktree(edges, spec, worktree, files) : {};
  if (snapshot !== files) throw new HubError(ErrorCode.unavailable, `The files in ${cwd} keep changing.`);
  const { skipped = [] } = files ? await edges.snapshots.read(await placeOf(edges, spec), files) : {};
  const large = skipped.flatMap(({ path, reason }) => (reason === 'lfs' ? [] : toText(path)));
  const warnings: [boolean, string, string][] = [
    [
      large.length > 0,
      `Not sent: ${listed(large)}`,
      'Of a file that is too large or cannot be read, only what is committed travels.',
    ],
    [
      large.length < skipped.length && !worktree?.away,
      'The files of Git LFS were not sent',
      'The worktree has only their pointers.',
    ],
    [
      additionalDirectories.length > 0,
      `Not sent: ${listed(additionalDirectories)}`,
      "Only the session's own repository travels.",
    ],
    [remains !== undefined, `The worktree stays on ${here}, because ${remains?.because}`, `${remains?.kept}`],
  ];
  return warnings.flatMap(([applies, title, description]) => (applies ? remark('warning', title, description) : []));
}

/** The events of the commit that gives the session to its new owner. */
export async function passOnEvents(
  edges: SessionEdges,
  note: SourceNote,
  spec: SessionSpec,
  state: SessionState,
  { memory, remarks, needsSetup }: Arrival,
  next: SessionSpec,
): Promise<SessionEvent[]> {
  const { to, by, fresh } = state.move as Move;
  const here = machineOf(edges);
  const servers = spec.mcpServers.map(({ name }) => name);
  const copied = `Its files were copied. Those in ${spec.cwd} on ${here} stay as they are.`;
  const told = `This conversation has moved to another machine. You now work in ${next.cwd}, which has the files that ${spec.cwd} had. Commands that you had left running have ended.`;
  return [
    { type: 'owner_changed', worker: to },
    { type: 'memory_changed', memory },
    { type: 'setup_changed', setup: needsSetup ? 'due' : undefined },
    ...(fresh
      ? []
      : [remark('info', `${by.name} moved the session from ${here} to ${to}`, spec.worktree ? undefined : copied)]),
    ...(await leftBehind(edges, note, here)),
    ...(servers.length > 0
      ? [
          remark(
            'warning',
            `MCP servers were left out: ${listed(servers)}`,
            `Their settings may hold secrets. Add them to the agent's own settings on ${to}.`,
          ),
        ]
      : []),
    ...remarks,
    ...(state.prompted ? [noteFor(state, told)] : []),
  ];
}

/** Removes the worktree of a session that has left, unless that would lose something. In a mirror its branch goes too. */
export async function freeSource(edges: SessionEdges, { spec, files }: SourceNote): Promise<void> {
  const { worktree } = spec;
  if (!worktree || !files) return;
  markBranch(edges, spec.id, worktree.branch);
  if (!isThere(worktree)) return;
  const { snapshot, remains } = await saveWorktree(edges, spec, worktree, files);
  if (remains || snapshot !== files) return;
  const { head } = await edges.snapshots.read(await placeOf(edges, spec), files);
  await discard(edges, { worktree, start: worktree.away && head }, 0);
}
