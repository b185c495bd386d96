// Moves are in their sessions' journals, so any gateway can go on with one that another has left.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Caller,
  ErrorCode,
  HubError,
  hasCode,
  isUnavailable,
  LOCAL,
  type Move,
  machineOf,
  messageOf,
  type NewSession,
  type Origin,
  OWNER,
  type Placement,
  readPlacement,
  SPEC,
  sessionNotFound,
  stateAt,
} from '@acphub/protocol';
import { MachineChore } from '../machine-chore.ts';
import type { Machines, MachinesOptions } from '../machines.ts';
import { WorkerAway } from '../worker-caller.ts';
import { carry, publicPart } from './carry.ts';

const TURN_POLL_MS = 100;
const RETRY_MS = 500;
const RESUME_MS = 5000;
/** How long a move goes on trying while its target is in trouble. Prompts wait meanwhile. */
const PATIENCE_MS = 60_000;

/** This gateway's work on one session's moves, and the callers that are shown its progress. */
interface Drive {
  callers: Set<Caller>;
  /** Resolves when the session has no move left, to why the last one failed if this gateway called it off. */
  ended: Promise<unknown>;
}

/** A linked worker could write a move into its session's journal, so the hub notes those that it was asked for. */
const voucherOf = ({ id }: Move) => `move/${id}`;
const pause = (ms: number) => sleep(ms, undefined, { ref: false });

export class Mover {
  readonly #options: MachinesOptions & { machines: Machines };
  readonly #drives = new Map<string, Drive>();
  /** Tells a source which gateway is moving its session. A restarted hub keeps the name, so it can go on at once. */
  readonly #driver: string;
  readonly #settling: MachineChore;
  #resuming?: NodeJS.Timeout;
  #closed = false;

  constructor(machines: Machines, options: MachinesOptions) {
    this.#options = { ...options, machines };
    this.#driver = options.local ? LOCAL : randomUUID();
    this.#settling = new MachineChore(machines, options.log, 'clear up after a move', (name) => this.#settle(name));
  }

  /** Resolves once the session waits to move. A move to that machine that is under way already is joined. */
  async begin(sessionId: string, move: Move, caller: Caller): Promise<{ done: Promise<void> }> {
    const { machines, transport } = this.#options;
    await transport.vouchers?.write(sessionId, voucherOf(move), move.to);
    try {
      await machines.callOwner(sessionId, 'command', () => [sessionId, { type: 'move', move, by: move.by }]);
    } finally {
      // Only the journal says whether this move was stored, since a reply may be lost and another move may have been
      // joined. The voucher of a move that was not stored must not be left for the worker to use.
      if (transport.vouchers && (await this.#pending(sessionId))?.move.id !== move.id)
        await transport.vouchers.write(sessionId, voucherOf(move), '');
    }
    await transport.refresh(sessionId);
    return { done: this.#outcome(sessionId, move.to, caller) };
  }

  /** A session for a repository of the hub's machine that is to run elsewhere is made here, and moved at once. */
  async createAt(to: string, { worktree, base, branch, ...session }: NewSession, caller: Caller): Promise<string> {
    const { machines } = this.#options;
    const fresh = { clean: worktree || base !== undefined || branch !== undefined, base, branch };
    const leaving: Move = { id: randomUUID(), to, by: OWNER, fresh };
    const id = await machines.call(LOCAL, 'create', session, { ...caller, leaving });
    try {
      await this.#outcome(id, to, caller);
      caller.onProgress?.({ text: `Starting the agent on ${to}` });
      // The session is there, and its first prompt starts the agent if this cannot.
      await machines.call(to, 'wake', id).catch((error) => error instanceof WorkerAway || Promise.reject(error));
      return id;
    } catch (error) {
      await machines.callOwner(id, 'remove', () => [id]).catch(() => {});
      throw error;
    }
  }

  /** Goes on with the moves that were under way, and with any that an outage or another gateway's death leaves. */
  start(): void {
    this.#settling.start();
    this.#options.machines.onArrival(() => this.#resumeMoves());
    this.#resuming = setInterval(() => this.#resumeMoves({ periodic: true }), RESUME_MS).unref();
    void this.#resumeMoves();
  }

  close(): void {
    this.#closed = true;
    this.#settling.close();
    clearInterval(this.#resuming);
  }

  async #resumeMoves({ periodic = false } = {}): Promise<void> {
    const { machines, directory, log } = this.#options;
    try {
      if (periodic && machines.workers.length === 0) return;
      for (const { id, movingTo } of await directory.list({ unlisted: true, moving: true, limit: 10_000 }))
        if (movingTo) this.#drive(id).ended.catch(() => {});
    } catch (error) {
      if (!this.#closed && !isUnavailable(error)) log.warn({ reason: messageOf(error) }, 'could not look for moves');
    }
  }

  /** Drives the session's move, and resolves once the session is on `to`. */
  async #outcome(sessionId: string, to: string, caller: Caller): Promise<void> {
    // A drive that was just ending has not seen this move.
    let failure: unknown;
    do {
      const { callers, ended } = this.#drive(sessionId);
      callers.add(caller);
      failure = await ended;
    } while (!failure && (await this.#pending(sessionId))?.move.to === to);
    const placement = await readPlacement(this.#options.journal, sessionId);
    if (placement && machineOf(placement) === to) return;
    throw (
      failure ?? (placement ? new HubError(ErrorCode.conflict, 'The move was called off.') : sessionNotFound(sessionId))
    );
  }

  #drive(sessionId: string): Drive {
    let drive = this.#drives.get(sessionId);
    if (!drive) {
      const callers = new Set<Caller>();
      drive = { callers, ended: this.#run(sessionId, callers).finally(() => this.#drives.delete(sessionId)) };
      this.#drives.set(sessionId, drive);
    }
    return drive;
  }

  async #pending(sessionId: string): Promise<{ placement: Placement; move: Move } | undefined> {
    const { journal } = this.#options;
    // In this order, a move that is read belongs to the owner that was read, or that owner refuses it.
    const placement = await readPlacement(journal, sessionId);
    const { move } = (await stateAt(journal, sessionId)).state;
    return placement && move && { placement, move };
  }

  async #run(sessionId: string, callers: Set<Caller>): Promise<unknown> {
    const { machines, transport, log } = this.#options;
    const [involved, vouchers] = [new Set<string>(), new Set([SPEC])];
    let failure: unknown;
    let reason: string | undefined;
    let troubleSince: number | undefined;
    for (let pending = await this.#pending(sessionId); pending; pending = await this.#pending(sessionId)) {
      const { placement, move } = pending;
      const from = machineOf(placement);
      involved.add(from).add(move.to);
      vouchers.add(voucherOf(move));
      try {
        await this.#attempt(placement, move, callers);
        failure = troubleSince = undefined;
      } catch (error) {
        this.#assertOpen();
        if (messageOf(error) !== reason)
          log.warn({ session: sessionId, reason: messageOf(error) }, 'a move is held up');
        reason = messageOf(error);
        troubleSince = machines.isReady(from) ? (troubleSince ?? Date.now()) : undefined;
        const passing = isUnavailable(error) || hasCode(error, ErrorCode.elsewhere);
        if (!passing || Date.now() - (troubleSince ?? Date.now()) > PATIENCE_MS) {
          failure = error;
          if (await this.#callOff(sessionId, move, error)) continue;
        }
        for (const caller of callers) caller.onProgress?.({ text: `Trying again (${messageOf(error)})` });
        // Each attempt adds an event to the journal, so they come further apart as the trouble lasts.
        await pause(RETRY_MS + (Date.now() - (troubleSince ?? Date.now())) / 4);
      }
    }
    for (const name of vouchers) await transport.vouchers?.write(sessionId, name, '');
    await Promise.all(
      [...involved].map((machine) =>
        this.#settle(machine, sessionId).catch((error) => this.#settling.retryLater(machine, error)),
      ),
    );
    await transport.refresh(sessionId);
    return failure;
  }

  async #attempt(placement: Placement, move: Move, callers: Set<Caller>): Promise<void> {
    const { machines, directory, transport } = this.#options;
    const { vouchers } = transport;
    const [id, from, to] = [placement.id, machineOf(placement), move.to];
    const onProgress: Caller['onProgress'] = (progress) => {
      for (const caller of callers) caller.onProgress?.(progress);
    };
    if (vouchers && from !== LOCAL && (await vouchers.read(id, voucherOf(move))) !== to)
      throw new HubError(ErrorCode.forbidden, 'Nobody has asked this hub for that.');
    for (let now = await directory.get(id); now?.movingTo && now.turnStartedAt; now = await directory.get(id)) {
      this.#assertOpen();
      onProgress({
        text: `Waiting for the turn of "${now.name}"${now.asks.length > 0 ? ', which needs an answer' : ' to end'}`,
      });
      await pause(TURN_POLL_MS);
    }
    // Departing ends the agent, which would be for nothing while the target is away.
    if (!machines.isReady(to)) throw new WorkerAway(to);
    this.#assertOpen();
    const departure = await machines.call(from, 'depart', id, move.id, this.#driver);
    if (!departure) {
      onProgress({ text: 'Waiting for the session to come to rest' });
      return pause(RETRY_MS);
    }

    const origin = this.#trustedOrigin(placement, departure.origin);
    const check = async () => {
      if ((await directory.get(id))?.movingTo !== to)
        throw new HubError(ErrorCode.unavailable, 'The move has changed.');
    };
    const env = machines.ifLocal(to, [...callers].find(({ env }) => env)?.env);
    await carry(machines, { sessionId: id, from, to, origin, onProgress, check }, departure, async () => {
      onProgress({ text: `Making the worktree on ${to}` });
      const arrival = await machines.call(to, 'arrive', publicPart(placement), { ...departure, origin }, env);
      const spec = JSON.stringify({
        ...JSON.parse(arrival.spec),
        id,
        worker: machines.isLocal(to) ? undefined : to,
        origin,
      });
      await vouchers?.write(id, SPEC, spec);
      await machines.call(from, 'passOn', id, departure.attempt, { ...arrival, spec });
    });
  }

  /** A worker has no say in which repository of another machine its session stands for, nor in what runs there. */
  #trustedOrigin(placement: Placement, claimed: Origin): Origin {
    const { machines } = this.#options;
    const from = machineOf(placement);
    if (machines.isLocal(from)) return claimed;
    const origin = placement.origin ?? { ...claimed, worker: from };
    return { ...origin, setup: machines.ifLocal(origin.worker, origin.setup) };
  }

  /** Resolves to whether the move could be called off. A session that was made just to move is removed. */
  async #callOff(sessionId: string, move: Move, error: unknown): Promise<boolean> {
    const { machines } = this.#options;
    const command = { type: 'call_off_move', moveId: move.id, reason: messageOf(error), by: move.by } as const;
    try {
      if (move.fresh) await machines.callOwner(sessionId, 'remove', () => [sessionId]);
      else await machines.callOwner(sessionId, 'command', () => [sessionId, command]);
      return true;
    } catch {
      return false;
    }
  }

  /** Has a machine clear up after the attempts that are over: all of them, or those of one session. */
  async #settle(machine: string, only?: string): Promise<void> {
    const { machines } = this.#options;
    const settle = async (sessionId: string, attempt: number) => {
      if ((await this.#pending(sessionId))?.move.attempt !== attempt)
        await machines.call(machine, 'settle', sessionId, attempt);
    };
    const failures: unknown[] = [];
    for (const { sessionId, attempt } of await machines.call(machine, 'unsettledMoves'))
      if (sessionId === (only ?? sessionId)) await settle(sessionId, attempt).catch((error) => failures.push(error));
    if (failures.length > 0) throw failures[0];
  }

  #assertOpen(): void {
    if (this.#closed) throw new HubError(ErrorCode.unavailable, 'The hub is stopping. Try again once it is back.');
  }
}
