// Landing a session that is on another machine than its project, in three steps: offer, land, and follow.
import { join } from 'node:path';
import {
  ErrorCode,
  HubError,
  isUnavailable,
  machineOf,
  messageOf,
  type Origin,
  type Shipping,
  type UnrecordedLanding,
} from '@acphub/protocol';
import {
  addWorktree,
  assertObjectIds,
  draftLanding,
  followLanding,
  Git,
  hasHooks,
  land,
  mirrorBranch,
  offerHistories,
  packHistories,
  refusal,
  reproduceDraft,
} from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import { allOrNothing, discard } from '../library/worktrees.ts';
import { type SessionRegistry, STOPPED } from '../runtime/session-registry.ts';
import type { SessionSpec } from '../spec.ts';
import { handOver, landingGit, prepareLanding, recordLanding } from '../work/landing.ts';
import { runSetup, setupFor } from '../work/setup.ts';
import { SessionNotes } from './notes.ts';
import type { Parcels } from './parcels.ts';
import { planReceivedWorktree, receive } from './receiving.ts';

/** Hooks need what the setup makes, and the setup is often what installs them. */
async function setUpForHooks(edges: SessionEdges, spec: SessionSpec, git: Git, signal: AbortSignal): Promise<boolean> {
  if (!setupFor(edges.settings(), spec) || !(await hasHooks(git))) return false;
  let problem: string | undefined;
  await runSetup(edges, spec, signal, (events) => {
    for (const event of events) if (event.type === 'remark') problem = event.title;
  });
  signal.throwIfAborted();
  if (problem)
    throw refusal(`${problem} on ${machineOf(edges)}, where the project's hooks need it. Nothing has landed.`);
  return true;
}

export function landingSteps(edges: SessionEdges, sessions: SessionRegistry, parcels: Parcels) {
  const unrecorded = new SessionNotes<UnrecordedLanding & { root: string }>(join(edges.folders.shipping, 'landings'));
  const underWay = new Map<string, AbortController>();

  async function offer(git: Git, tips: (string | undefined)[]) {
    const histories = await offerHistories(git, tips);
    return { histories, parcel: await parcels.offer((folder, known) => packHistories(git, histories, known, folder)) };
  }

  return {
    async offerLanding(id, params, by) {
      const outcome = await sessions.use(id, async (session) => {
        const { worktree, message, git } = await prepareLanding(edges, session, sessions.live, params, { by });
        const draft = await draftLanding(git, worktree, params.all);
        if ('obstacle' in draft) return { ...draft, into: params.into ?? worktree.base ?? '' };
        const snapshot = session.state.work?.total.to;
        return { ...draft, worktree, message, snapshot, ...(await offer(git.at(worktree.root), [draft.draft])) };
      });
      return 'parcel' in outcome ? outcome : handOver(sessions, id, outcome, params, { by });
    },

    async landOffer(placement, offered, params, by, callerEnv) {
      const origin = placement.origin as Origin;
      if (origin.worker !== machineOf(edges)) throw refusal('The project is not on this machine.');
      const stop = new AbortController();
      const { signal } = stop;
      underWay.set(placement.id, stop);
      const inProject = { ...placement, cwd: origin.project, additionalDirectories: [], mcpServers: [] };
      const git = await landingGit(edges, inProject, callerEnv);
      assertObjectIds(offered.head, offered.draft, offered.merging, ...Object.values(offered.worktree.squashed ?? {}));
      await receive(edges, git, origin, offered, parcels.folderOf(offered.parcel));
      const wanted = {
        ...offered.worktree,
        base: origin.base,
        branch: offered.branch,
        sessionId: placement.id,
        head: offered.head,
      };
      const plan = await planReceivedWorktree(edges, git, origin, wanted, '-landing');
      const { worktree, cwd } = plan;
      const copy = git.at(worktree.root);
      return allOrNothing(edges, plan, async () => {
        await addWorktree(git, plan);
        await reproduceDraft(copy, offered);
        if (await setUpForHooks(edges, { ...inProject, cwd, worktree }, copy, signal))
          await reproduceDraft(copy, offered);
        const request = {
          ...params,
          worktree,
          prefix: origin.prefix,
          message: offered.message,
          sent: origin.sent,
          signal,
        };
        const { squashed, merging: isMerging, leftOut, ...landing } = await land(git, request);
        const [head, merging, baseTip] = await Promise.all([
          copy.value('rev-parse', 'HEAD'),
          isMerging ? copy.commitOf('MERGE_HEAD') : undefined,
          params.how === 'push' ? undefined : copy.commitOf(`refs/heads/${landing.into}`),
        ]);
        const commits = await offer(git.at(origin.root), [head, merging, baseTip]);
        const receipt = { landing, head, merging, baseTip, squashed, leftOut, ...commits };
        if (landing.commit)
          await unrecorded
            .write(placement.id, { offer: offered, receipt, how: params.how, by, root: origin.root })
            .catch((err) => edges.log.warn({ session: placement.id, err }, 'could not note a landing'));
        // A branch that has landed stays, as it would have at home.
        await discard(edges, { worktree, start: landing.commit ? undefined : plan.start });
        return receipt;
      }).finally(() => underWay.delete(placement.id));
    },

    stopLanding: async (id) => underWay.get(id)?.abort(HubError.from(STOPPED)),

    async finishLanding(id, offered, receipt, params, by) {
      const { landing, merging, baseTip, squashed } = receipt;
      const notes = await sessions.use(id, async (session) => {
        const { spec, state } = session;
        const { root = '', away, landed } = spec.worktree ?? {};
        if (landing.commit && landing.commit === landed?.commit && landing.into === landed.into) return [];
        if (merging) session.assertBetweenTurns();
        // The gateway tries again later.
        if (landing.commit && (state.turn || state.move))
          throw new HubError(ErrorCode.unavailable, 'The session is in a turn or a move.');
        await session.settleWork(true);
        const outdated = session.state.work?.total.to !== offered.snapshot;
        const follow = async () => {
          const git = await landingGit(edges, spec);
          assertObjectIds(baseTip);
          await receive(
            edges,
            git,
            spec.origin as Origin,
            receipt,
            parcels.folderOf(receipt.parcel),
            async (mirror) => {
              if (away && baseTip) await mirrorBranch(mirror, landing.into, baseTip);
            },
          );
          await followLanding(git.at(root), offered, receipt);
        };
        const notes: string[] = [];
        // What has landed is recorded even if the worktree has gone its own way since.
        await follow().catch((error) => {
          if (!landing.commit || isUnavailable(error)) throw error;
          notes.push(`The worktree could not be brought up to date with what has landed: ${messageOf(error)}`);
        });
        await recordLanding(
          edges,
          session,
          { landing, merging: merging !== undefined, squashed, outdated },
          params,
          by,
        );
        return notes;
      });
      const noted = notes.length > 0 ? { ...landing, notes: [...(landing.notes ?? []), ...notes] } : landing;
      return handOver(sessions, id, noted, params, { by });
    },

    unrecordedLandings: async () => [...new Set([...underWay.keys(), ...(await unrecorded.ids())])],

    async offerUnrecordedLanding(id) {
      if (underWay.has(id)) throw new HubError(ErrorCode.unavailable, 'The landing is still under way.');
      const note = await unrecorded.read(id);
      if (!note) return undefined;
      const { root, receipt, ...rest } = note;
      const git = new Git(root, await edges.environments.ofCaller(undefined));
      return { ...rest, receipt: { ...receipt, ...(await offer(git, [receipt.head, receipt.baseTip])) } };
    },

    forgetLanding: (id) => unrecorded.remove(id),
  } satisfies Partial<Shipping>;
}
