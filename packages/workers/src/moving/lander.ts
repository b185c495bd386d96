// Landing a session that runs on another machine than its project. The commit is made where the project is, which has
// the user's hooks, identity and remotes. That machine remembers the landing until the session has recorded it.
import {
  type Author,
  ErrorCode,
  HubError,
  type Landing,
  type LandingOffer,
  type LandingReceipt,
  machineOf,
  messageOf,
  type Origin,
  type Placement,
  readPlacement,
  type Sender,
  type WorkParams,
} from '@acphub/protocol';
import { MachineChore } from '../machine-chore.ts';
import type { Machines, MachinesOptions } from '../machines.ts';
import { carry, publicPart } from './carry.ts';

type Sent = Placement & { origin: Origin };

export const isAwayFromProject = (placement: Placement | undefined): placement is Sent =>
  placement?.origin !== undefined && placement.origin.worker !== machineOf(placement);

export class Lander {
  /** Has sessions record the landings whose result did not reach them. */
  readonly chore: MachineChore;
  readonly #machines: Machines;
  readonly #options: MachinesOptions;
  /** By session, the machine that is making its commit. */
  readonly #landingOn = new Map<string, string>();

  constructor(machines: Machines, options: MachinesOptions) {
    this.#machines = machines;
    this.#options = options;
    this.chore = new MachineChore(machines, options.log, 'record a landing', (home) => this.#recordAll(home));
  }

  land(placement: Sent, params: WorkParams<'land'>, sender: Sender): Promise<Landing> {
    const { id, origin } = placement;
    return this.#machines.withoutCommands(id, () => {
      this.#landingOn.set(id, origin.worker);
      return this.#land(placement, params, sender).finally(() => this.#landingOn.delete(id));
    });
  }

  /** Ends the hooks of the session's landing, if this gateway has one under way. */
  async stop(sessionId: string): Promise<void> {
    const home = this.#landingOn.get(sessionId);
    if (home) await this.#machines.call(home, 'stopLanding', sessionId);
  }

  async #land(placement: Sent, params: WorkParams<'land'>, { by, callerEnv }: Sender): Promise<Landing> {
    const machines = this.#machines;
    const { id: sessionId, origin } = placement;
    const [owner, home] = [machineOf(placement), origin.worker];
    const retryLater = (error: unknown) => this.chore.retryLater(home, error);
    // An earlier landing goes first, or the worktree would offer work that has landed already.
    await this.#recordLate(sessionId, home).catch(retryLater);
    const offer = await machines.call(owner, 'offerLanding', sessionId, params, by);
    if (!('parcel' in offer)) return offer;
    const receipt = await carry(machines, { sessionId, from: owner, to: home, origin }, offer, () =>
      machines.call(home, 'landOffer', publicPart(placement), offer, params, by, machines.ifLocal(home, callerEnv)),
    ).catch((error) => {
      // It may have landed, and only the reply been lost.
      this.chore.retryLater(home);
      throw error;
    });
    try {
      return await this.#finish(placement, offer, receipt, params, by);
    } catch (error) {
      if (!receipt.landing.commit) throw error;
      retryLater(error);
      const note = `The session and its worktree will show the landing as soon as ${owner} can record it. ${messageOf(error)}`;
      return { ...receipt.landing, notes: [...(receipt.landing.notes ?? []), note] };
    }
  }

  async #finish(placement: Sent, offer: LandingOffer, receipt: LandingReceipt, params: WorkParams<'land'>, by: Author) {
    const machines = this.#machines;
    const { id: sessionId, origin } = placement;
    const [owner, home] = [machineOf(placement), origin.worker];
    const landing = await carry(machines, { sessionId, from: home, to: owner, origin }, receipt, () =>
      machines.call(owner, 'finishLanding', sessionId, offer, receipt, params, by),
    );
    if (landing.commit)
      await machines.call(home, 'forgetLanding', sessionId).catch((error) => this.chore.retryLater(home, error));
    return landing;
  }

  async #recordAll(home: string): Promise<void> {
    const machines = this.#machines;
    const ids = await machines.call(home, 'unrecordedLandings');
    await Promise.all(ids.map((id) => machines.withoutCommands(id, () => this.#recordLate(id, home))));
  }

  async #recordLate(sessionId: string, home: string): Promise<void> {
    const machines = this.#machines;
    const { journal, directory } = this.#options;
    const [placement, summary] = [await readPlacement(journal, sessionId), await directory.get(sessionId)];
    const origin = placement?.origin;
    // The session is deleted, or a worker speaks of one whose project it does not have.
    if (!placement || origin?.worker !== home) return machines.call(home, 'forgetLanding', sessionId);
    if (!machines.isReady(machineOf(placement)) || summary?.turnStartedAt || summary?.movingTo)
      throw new HubError(ErrorCode.unavailable, 'The session cannot record its landing yet.');
    const late = await machines.call(home, 'offerUnrecordedLanding', sessionId);
    if (late) await this.#finish({ ...placement, origin }, late.offer, late.receipt, { how: late.how }, late.by);
  }
}
