// Landing a session that is on another machine than its project, in three steps: offer, land, and follow.
import { HubError, machineOf, type Origin, type Shipping } from '@acphub/protocol';
import {
  addWorktree,
  assertObjectIds,
  draftLanding,
  followLanding,
  type Git,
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

export function landingSteps(
  edges: SessionEdges,
  sessions: SessionRegistry,
  parcels: Parcels,
): Pick<Shipping, 'offerLanding' | 'landOffer' | 'stopLanding' | 'finishLanding'> {
  const underWay = new Map<string, AbortController>();

  async function offer(git: Git, tips: (string | undefined)[]) {
    const histories = await offerHistories(git, tips);
    return { histories, parcel: await parcels.offer((folder, known) => packHistories(git, histories, known, folder)) };
  }

  return {
    async offerLanding(id, params, by) {
      const outcome = await sessions.use(id, async (session) => {
        const { worktree, message, git } = await prepareLanding(edges, session, sessions.live, params, { by });
        const draft = await draftLanding(git, worktree);
        if ('obstacle' in draft) return { ...draft, into: params.into ?? worktree.base ?? '' };
        const snapshot = session.state.work?.total.to;
        return { ...draft, worktree, message, snapshot, ...(await offer(git.at(worktree.root), [draft.draft])) };
      });
      return 'parcel' in outcome ? outcome : handOver(sessions, id, outcome, params, { by });
    },

    async landOffer(placement, offered, params, callerEnv) {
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
        // A branch that has landed stays, as it would have at home.
        await discard(edges, { worktree, start: landing.commit ? undefined : plan.start });
        return {
          landing,
          head,
          merging,
          baseTip,
          squashed,
          leftOut,
          ...(await offer(git.at(origin.root), [head, merging, baseTip])),
        };
      }).finally(() => underWay.delete(placement.id));
    },

    stopLanding: async (id) => underWay.get(id)?.abort(HubError.from(STOPPED)),

    async finishLanding(id, offered, receipt, params, by) {
      const { landing, merging, baseTip, squashed } = receipt;
      await sessions.use(id, async (session) => {
        const { spec } = session;
        if (merging) session.assertBetweenTurns();
        const git = await landingGit(edges, spec);
        assertObjectIds(baseTip);
        await receive(edges, git, spec.origin as Origin, receipt, parcels.folderOf(receipt.parcel), async (mirror) => {
          if (baseTip) await mirrorBranch(mirror, landing.into, baseTip);
        });
        await session.settleWork(true);
        const outdated = session.state.work?.total.to !== offered.snapshot;
        await followLanding(git.at(offered.worktree.root), offered, receipt);
        await recordLanding(
          edges,
          session,
          { landing, merging: merging !== undefined, squashed, outdated },
          params,
          by,
        );
      });
      return handOver(sessions, id, landing, params, { by });
    },
  };
}
