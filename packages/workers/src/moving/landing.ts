import {
  type Landing,
  machineOf,
  messageOf,
  type Origin,
  type Placement,
  type Sender,
  type WorkParams,
} from '@acphub/protocol';
import type { Machines } from '../machines.ts';
import { carry, publicPart } from './carry.ts';

/** The commit is made where the project is, which has the user's hooks, identity and remotes. */
export async function landAtOrigin(
  machines: Machines,
  placement: Placement,
  origin: Origin,
  params: WorkParams<'land'>,
  { by, callerEnv }: Sender,
): Promise<Landing> {
  const [owner, home] = [machineOf(placement), origin.worker];
  const offer = await machines.call(owner, 'offerLanding', placement.id, params, by);
  if (!('parcel' in offer)) return offer;
  const receipt = await carry(machines, { from: owner, to: home, origin }, offer, () =>
    machines.call(home, 'landOffer', publicPart(placement), offer, params, machines.ifLocal(home, callerEnv)),
  );
  return carry(machines, { from: home, to: owner, origin }, receipt, () =>
    machines.call(owner, 'finishLanding', placement.id, offer, receipt, params, by),
  ).catch((error) => {
    if (!receipt.landing.commit) throw error;
    const note = `The worktree on ${owner} could not be brought up to date, and still shows the work as uncommitted: ${messageOf(error)}`;
    return { ...receipt.landing, notes: [...(receipt.landing.notes ?? []), note] };
  });
}
