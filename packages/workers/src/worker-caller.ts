// Calls from a gateway to workers. One that is reported as failed has not taken effect, and never will.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ErrorCode, HubError, isUnavailable } from '@acphub/protocol';
import {
  type Call,
  type GatewayTransport,
  isReady,
  Undelivered,
  type WorkerCalls,
  type WorkerEntry,
} from './transport.ts';

/**
 * How long a worker has to answer a knock, which is an empty call to see that it is listening, and how long it has to
 * come back after it was lost with a call that it may have begun.
 */
const PATIENCE_MS = { knock: 5000, return: 60_000 };
const RETRY_MS = 50;

/** Calls, and operations of `work`, that may safely run twice or late. They are sent without knocking first. */
const HARMLESS = new Set<unknown>([
  ...['checkLogin', 'conversations', 'folders', 'realPaths', 'turns', 'changes', 'fileDiff', 'patch', 'files'],
  ...['depart', 'arrive', 'passOn', 'unsettledMoves', 'settle', 'wake', 'deleteLeftovers'],
  ...['unrecordedLandings', 'offerUnrecordedLanding', 'forgetLanding'],
  ...['expectParcel', 'pack', 'readParcel', 'writeParcel', 'dropParcel'],
]);

export type Result<Name extends keyof WorkerCalls> = Awaited<ReturnType<WorkerCalls[Name]>>;

/** The worker was never given the call. */
export class WorkerAway extends HubError {
  constructor(name: string, problem?: string) {
    const advice = problem ?? 'Try again once `acphub workers` shows it as ready.';
    super(ErrorCode.unavailable, `The worker ${name} did not answer, and nothing was done. ${advice}`);
  }
}

export class WorkerCaller {
  readonly #transport: GatewayTransport;
  readonly #workers: () => WorkerEntry[];
  readonly #returns = new Map<string, Promise<WorkerEntry>>();

  constructor(transport: GatewayTransport, workers: () => WorkerEntry[]) {
    this.#transport = transport;
    this.#workers = workers;
  }

  /** Resolves once the call is sent. */
  async begin(name: string, method: Call['name'], args: unknown[]): Promise<{ reply: Promise<unknown> }> {
    const harmless = HARMLESS.has(method === 'work' ? args[1] : method);
    const call: Call = { ticket: randomUUID(), name: method, args, harmless };
    // Knock first: a paused worker would run the call when it woke, long after its caller had been told that it failed.
    const worker = (harmless && this.#ready(name)) || (await this.#reach(name, false));
    // Earlier calls that have to be sent again go first.
    if (!harmless)
      await this.#returns.get(name)?.then(
        () => {},
        () => {},
      );
    return { reply: this.#follow(worker, call) };
  }

  async #follow(first: WorkerEntry, call: Call): Promise<unknown> {
    const { name } = first;
    /** The process that may have begun the call. */
    let holder: string | undefined;
    for (let worker = first; ; worker = await (holder ? this.#return(name) : this.#reach(name, false))) {
      // The session itself refuses a command that it has had already.
      if (holder && holder !== worker.process && call.name !== 'command')
        throw new HubError(
          ErrorCode.unavailable,
          `The worker ${name} died in the middle of that, and has started again. Look at whether it was done.`,
        );
      const reply = await this.#transport.send(worker, call).catch((error) => {
        if (!(error instanceof Undelivered || call.harmless)) holder = worker.process;
        return undefined;
      });
      if (reply?.error) throw HubError.from(reply.error);
      if (reply && !reply.notBegun) return reply.result;
    }
  }

  /** The calls that wait for one worker share this, and so go on in their order. */
  #return(name: string): Promise<WorkerEntry> {
    const back = this.#returns.get(name) ?? this.#reach(name, true).finally(() => this.#returns.delete(name));
    this.#returns.set(name, back);
    return back;
  }

  #ready(name: string): WorkerEntry | undefined {
    return this.#workers().find((worker) => worker.name === name && isReady(worker));
  }

  /** The worker's process, once it has just answered. */
  async #reach(name: string, mayHaveCall: boolean): Promise<WorkerEntry> {
    const deadline = Date.now() + (mayHaveCall ? PATIENCE_MS.return : PATIENCE_MS.knock);
    for (; Date.now() < deadline; await sleep(RETRY_MS)) {
      try {
        const worker = this.#ready(name);
        if (worker && (await this.#knock(worker))) return worker;
        if (!worker && !mayHaveCall) break;
      } catch (error) {
        if (!mayHaveCall || !isUnavailable(error)) throw error;
      }
    }
    if (!mayHaveCall) {
      const listed = this.#workers().find((worker) => worker.name === name);
      throw new WorkerAway(
        name,
        listed
          ? listed.problem
          : 'It is not a worker of this hub now. Its sessions go on if it joins again under that name.',
      );
    }
    throw new HubError(
      ErrorCode.held,
      `The worker ${name} went silent just as it was given that, so it may still take effect. Look once the worker is back.`,
    );
  }

  /** A process that has handed over never answers the knock that it had just been given. */
  #isReplaced({ name, process }: WorkerEntry): boolean {
    try {
      return this.#ready(name)?.process !== process;
    } catch {
      return false;
    }
  }

  async #knock(worker: WorkerEntry): Promise<boolean> {
    const deadline = Date.now() + PATIENCE_MS.knock;
    let timer: NodeJS.Timeout | undefined;
    const reply = await Promise.race([
      this.#transport.send(worker, { ticket: randomUUID(), name: 'knock', args: [], harmless: true }).catch(() => {}),
      new Promise<void>((resolve) => {
        timer = setInterval(() => (Date.now() > deadline || this.#isReplaced(worker)) && resolve(), RETRY_MS);
      }),
    ]);
    clearInterval(timer);
    return reply !== undefined && !reply.notBegun;
  }
}
