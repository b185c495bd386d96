// The target's part in a move: it makes a worktree and the agent's own files, and changes nothing else.
import { lstat, readdir, rm, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { assertNativeId, conversationFilesOf, isInstalled, type Profile } from '@acphub/agents';
import { type Arrival, type Departure, listed, machineOf, type Placement, type Remark, remark } from '@acphub/protocol';
import {
  addWorktree,
  applySettings,
  assertObjectIds,
  below,
  findRepository,
  type Git,
  mirrorBranch,
  noteMadeFiles,
  placeIncluded,
  type Repository,
  refusal,
  unpackFolder,
} from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import { allOrNothing, makingGit } from '../library/worktrees.ts';
import { profileOf } from '../runtime/launch.ts';
import { projectOf, type SessionSpec } from '../spec.ts';
import { envOf, placeOf } from '../work/place.ts';
import { setupFor } from '../work/setup.ts';
import { planReceivedWorktree, receive, repositoryFor } from './receiving.ts';

/** What the target remembers of an attempt to move a session, until the gateway says that the attempt is over. */
export interface TargetNote {
  side: 'target';
  attempt: number;
  spec: SessionSpec;
  /** Its branch is new, and at this commit. */
  start?: string;
  fresh: boolean;
}

const isFolder = async (path: string) => (await lstat(path).catch(() => undefined))?.isDirectory();

async function addIncluded(worktree: Git, folder: string): Promise<Remark[]> {
  if (!(await isFolder(folder))) return [];
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const paths = entries.flatMap((entry) =>
    entry.isDirectory() ? [] : relative(folder, join(entry.parentPath, entry.name)),
  );
  return noteMadeFiles(worktree, false, () => placeIncluded(worktree, folder, paths));
}

/** Without its `.git`, such a folder's files would land as the project's own. */
async function ignoreNested(root: string, nested: string[]): Promise<Remark[]> {
  if (nested.length === 0) return [];
  for (const folder of nested.map((path) => below(root, path))) {
    if (!(await isFolder(folder))) continue;
    await rm(join(folder, '.gitignore'), { force: true });
    await writeFile(join(folder, '.gitignore'), '*\n');
  }
  const description = 'Each is a repository of its own. Its files are here to read, and git ignores them.';
  return [remark('warning', `Sent without history: ${listed(nested)}`, description)];
}

async function installConversation(profile: Profile, cwd: string, { memory }: Departure, folder: string) {
  const nativeId = memory?.conversationId;
  if (!nativeId) return { memory, remarks: [] };
  const warn = (title: string, description: string) => [remark('warning', title, description)];
  if (!(await isFolder(folder)))
    return { memory, remarks: warn("The agent's own copy of the conversation was gone", 'It starts afresh.') };
  assertNativeId(nativeId);
  const where = { profile, nativeId, cwd, isBorrowed: memory.fork === 1 };
  const { changed, displaced } = (await conversationFilesOf(profile)?.install(where, folder)) ?? {};
  return {
    memory: { ...memory, ...changed },
    remarks: displaced
      ? warn('The conversation had gone on here too, outside the hub', `That copy is kept as ${displaced}.`)
      : [],
  };
}

export async function arrive(
  edges: SessionEdges,
  writeNote: (note: TargetNote) => Promise<void>,
  placement: Placement,
  departure: Departure,
  parcel: string,
): Promise<Arrival> {
  const { origin, head, baseTip, files, attempt } = departure;
  const { top, ...home } = repositoryFor(edges, origin);
  const base = { ...placement, origin, worker: edges.worker, additionalDirectories: [], mcpServers: [] };
  const inProject = { ...base, cwd: home.away?.mirror ?? home.project };
  const { profile } = await profileOf(edges, inProject);
  if (!isInstalled(profile) || profile.driver !== (departure.driver ?? profile.driver))
    throw refusal(`${machineOf(edges)} does not have the agent ${profile.name}. Install it there.`);
  assertObjectIds(head, baseTip);
  const git = makingGit(edges, projectOf(inProject), await envOf(edges, inProject)).patient;
  await receive(edges, git, origin, departure, parcel, async (mirror) => {
    if (!home.away) return;
    await applySettings(mirror, departure.settings);
    if (baseTip && departure.worktree.base) await mirrorBranch(mirror, departure.worktree.base, baseTip);
  });

  const plan = await planReceivedWorktree(edges, git, origin, { ...departure.worktree, sessionId: placement.id, head });
  const { worktree, cwd, start } = plan;
  const spec: SessionSpec = { ...base, cwd, worktree };
  const place = { ...(await placeOf(edges, spec)), folder: worktree.root };
  const loose = join(parcel, 'loose');
  return allOrNothing(edges, plan, async () => {
    await writeNote({ side: 'target', attempt, spec, start, fresh: departure.fresh });
    const repository = (await findRepository(top, git.env)) as Repository;
    await edges.snapshots.receive(place, departure.snapshots, { ...repository, head }, parcel);
    await unpackFolder(parcel, loose, git.env);
    const remarks = await addWorktree(git, plan);
    if (files) await edges.snapshots.restore(place, files);
    remarks.push(...(await ignoreNested(worktree.root, departure.nested)));
    remarks.push(...(await addIncluded(git.at(worktree.root), join(loose, 'included'))));
    const conversation = await installConversation(profile, cwd, departure, join(loose, 'conversation'));
    const needsSetup = setupFor(edges.settings(), spec) !== undefined;
    return {
      spec: JSON.stringify(spec),
      memory: conversation.memory,
      remarks: [...remarks, ...conversation.remarks],
      needsSetup,
    };
  });
}
