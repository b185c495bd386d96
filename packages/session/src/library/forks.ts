// Where a fork branches off, and the files that it begins with.
import { existsSync } from 'node:fs';
import { canForkEarlier } from '@acphub/agents';
import { type Checkpoint, headline, listed, type Remark, remark, type SessionEvent, stateAt } from '@acphub/protocol';
import { addWorktree, planWorktree, refusal, toText } from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import type { SessionRegistry } from '../runtime/session-registry.ts';
import { findProfile } from '../settings.ts';
import { projectOf, type SessionSpec } from '../spec.ts';
import { account } from '../work/accounting.ts';
import { numbered } from '../work/ledger.ts';
import { noteFor } from '../work/notes.ts';
import { envOf, placeOf } from '../work/place.ts';
import { setupFor } from '../work/setup.ts';
import { makingGit } from './worktrees.ts';

export interface ForkPoint {
  /** The parent's. */
  spec: SessionSpec;
  title: string;
  checkpoint: Checkpoint;
  /** The turn that it follows, if one was chosen. */
  at?: number;
  /** The snapshot to begin with, if the fork is to have a worktree of its own. */
  files?: string;
}

export async function findForkPoint(
  edges: SessionEdges,
  sessions: SessionRegistry,
  parentId: string,
  at: number | undefined,
): Promise<ForkPoint> {
  const { journal, snapshots, ledgers } = edges;
  await sessions.takeUpTerminalTurns(parentId);
  return sessions.use(parentId, async (parent) => {
    const { spec } = parent;
    // Before the fork's point, the parent's running turn does not matter.
    if (at === undefined) parent.assertBetweenTurns();
    await parent.settleWork();
    const title = parent.state.title ?? 'New session';
    if (at === undefined) {
      const root = spec.worktree?.root;
      const files =
        root && (await snapshots.take({ ...(await placeOf(edges, spec, parent.state.work?.total.to)), folder: root }));
      if (root && !files)
        throw refusal(`The worktree ${root} is gone, so its files cannot be forked. Fork at a turn instead.`);
      return { spec, title, checkpoint: await stateAt(journal, parentId), files };
    }
    const turns = await ledgers.read(parentId);
    const { endSeq, changes } = numbered(turns, at, 'turn');
    if (endSeq === undefined)
      throw refusal(`Turn ${at} is still running. Wait for it to end, or fork at an earlier one.`);
    const checkpoint = await stateAt(journal, parentId, endSeq);
    if (at < turns.length && !canForkEarlier(findProfile(edges.settings(), spec.agent), checkpoint.state.memory))
      throw refusal(`${spec.agent} cannot take up its conversation from turn ${at}. Fork the whole session instead.`);
    const files = changes && snapshots.has(parentId, changes.to) ? changes.to : undefined;
    if (!files && spec.worktree)
      throw refusal(`Turn ${at} has no snapshot, so its files are not known. Fork the whole session instead.`);
    return { spec, title, checkpoint, at, files };
  });
}

export async function planForkWorktree(
  edges: SessionEdges,
  { spec: parent, files, at }: ForkPoint,
  sessionId: string,
  name?: string,
) {
  if (!files) return undefined;
  const project = projectOf(parent);
  const git = makingGit(edges, project, await envOf(edges, parent));
  const { head, branch, skipped } = await edges.snapshots.read(await placeOf(edges, parent), files);
  const planned = await planWorktree(git, { project, parent: edges.folders.worktrees, sessionId, name, base: head });
  const { base, squashed } = parent.worktree ?? { base: branch };
  const isSquashed = squashed && (await git.succeeds('merge-base', '--is-ancestor', squashed.tip, planned.start));
  const home = { project: parent.worktree?.project ?? project, away: parent.worktree?.away };
  const worktree = { ...planned.worktree, ...home, base, squashed: isSquashed ? squashed : undefined };
  const plan = { ...planned, worktree };
  return {
    plan,
    place: { cwd: plan.cwd, worktree, shelved: undefined },
    async make(fork: SessionSpec): Promise<Remark[]> {
      const source = parent.worktree && existsSync(parent.worktree.root) ? parent.worktree.root : undefined;
      const remarks = await addWorktree(git, plan, source);
      // A snapshot at a turn has only the session's folder, and a worktree's has all of it.
      await edges.snapshots.restore(
        { ...(await placeOf(edges, fork)), folder: at === undefined ? worktree.root : plan.cwd },
        files,
      );
      const left = skipped.flatMap(({ path, reason }) => (reason === 'lfs' ? [] : toText(path)));
      return left.length > 0
        ? [
            ...remarks,
            remark('warning', `Snapshots leave out ${listed(left)}`, 'The fork has them only as they are committed.'),
          ]
        : remarks;
    },
  };
}

/** What a fork's journal has to say beyond its parent's history. */
export async function forkEvents(
  edges: SessionEdges,
  { spec: parent, checkpoint: { state }, at, files }: ForkPoint,
  fork: SessionSpec,
): Promise<SessionEvent[]> {
  const events: SessionEvent[] = [];
  if (at !== undefined && files && state.work) {
    // The parent's journal has the end of that turn's changes only after the fork's point.
    const place = await placeOf(edges, fork);
    const ended = { ...state, backgroundTasks: 0, subagents: [] };
    events.push(...(await account(ended, files, false, (range) => edges.snapshots.count(place, range))));
  } else if (state.work?.turn) events.push({ type: 'snapshot', work: { ...state.work, turn: undefined } });
  const setup = setupFor(edges.settings(), fork) && 'due';
  if (setup || state.setup) events.push({ type: 'setup_changed', setup });
  if (files)
    events.push(
      noteFor(
        state,
        `This conversation has been forked. You now work in ${fork.cwd}, which has a copy of the files. Leave ${parent.cwd} alone.`,
      ),
    );
  else if (at !== undefined)
    events.push(
      remark('warning', `The files are as they are now, not as after turn ${at}`, 'That turn has no snapshot.'),
    );
  return events;
}

export async function freeForkName({ directory }: SessionEdges, title: string): Promise<string> {
  for (let count = 1; ; count++) {
    const name = `${headline(title, 180)} (fork${count > 1 ? ` ${count}` : ''})`;
    if ((await directory.list({ matching: name, limit: 1 })).length === 0) return name;
  }
}
