// The hub's own machine and its workers, called in one way.
import {
  type Directory,
  ErrorCode,
  type Host,
  HubError,
  hasCode,
  type Journal,
  KeyedQueue,
  LOCAL,
  type Log,
  machineOf,
  readPlacement,
  type Shipping,
  sessionNotFound,
  withRetry,
} from '@acphub/protocol';
import { type GatewayTransport, isReady, versionProblem, type WorkerCalls, type WorkerEntry } from './transport.ts';
import { type Result, WorkerCaller } from './worker-caller.ts';

export interface MachineHost extends Host {
  readonly load: { live: number; busy: number };
  readonly shipping: Shipping;
  isRepository(folder: string): Promise<boolean>;
}

export interface MachinesOptions {
  transport: GatewayTransport;
  journal: Journal;
  directory: Directory;
  version: string;
  log: Log;
  /** Absent for a cluster's gateway, which runs no agents. */
  local?: MachineHost;
  /** How many agents the hub's own machine may run. */
  localCapacity?(): number;
}

type Args<Name extends keyof WorkerCalls> = Parameters<WorkerCalls[Name]>;

export class Machines {
  readonly #options: MachinesOptions;
  readonly #caller: WorkerCaller;
  readonly #queues = new KeyedQueue();

  constructor(options: MachinesOptions) {
    this.#options = options;
    this.#caller = new WorkerCaller(options.transport, () => this.workers);
  }

  /** All but the hub's own machine. */
  get workers(): WorkerEntry[] {
    const { transport, version } = this.#options;
    return transport
      .workers()
      .map((worker) => ({
        ...worker,
        problem: worker.problem ?? (worker.state === 'invited' ? undefined : versionProblem(worker, version)),
      }))
      .sort((a, b) => a.name.localeCompare(b.name));
  }

  get ready(): WorkerEntry[] {
    return this.workers.filter(isReady);
  }

  /** The machines that can be called now, the hub's own first. */
  get readyNames(): string[] {
    return [...(this.#options.local ? [LOCAL] : []), ...this.ready.map(({ name }) => name)];
  }

  onArrival(listener: (name: string) => void): void {
    this.#options.transport.onArrival(listener);
  }

  isLocal(name: string): boolean {
    return name === LOCAL && this.#options.local !== undefined;
  }

  isReady(name: string): boolean {
    return this.isLocal(name) || this.ready.some((worker) => worker.name === name);
  }

  /** For a name that a person has given. */
  assertKnown(name: string): void {
    if (this.isLocal(name) || this.workers.some((worker) => worker.name === name)) return;
    throw new HubError(ErrorCode.notFound, `There is no worker "${name}". See \`acphub workers\`.`);
  }

  /** A caller's environment is for its own machine, and never leaves that. */
  ifLocal<Value>(name: string, value: Value): Value | undefined {
    return this.isLocal(name) ? value : undefined;
  }

  async call<Name extends keyof WorkerCalls>(machine: string, name: Name, ...args: Args<Name>): Promise<Result<Name>> {
    return (await this.#begin(machine, name, args)).reply as Promise<Result<Name>>;
  }

  /** Runs `work` while the session's commands wait here. */
  withoutCommands<Value>(sessionId: string, work: () => Promise<Value>): Promise<Value> {
    return this.#queues.run(sessionId, work);
  }

  /** Calls whoever owns the session. Commands begin there in the order in which they were made here. */
  callOwner<Name extends keyof WorkerCalls>(
    sessionId: string,
    name: Name,
    argsFor: (machine: string) => Args<Name>,
  ): Promise<Result<Name>> {
    const { journal, directory } = this.#options;
    const inOrder = <Value>(task: () => Promise<Value>) =>
      name === 'command' ? this.withoutCommands(sessionId, task) : task();
    // The summary is quicker to read, and is behind only just after a move.
    let readOwner: () => Promise<{ worker?: string } | undefined> = () => directory.get(sessionId);
    const attempt = async () => {
      const { reply } = await inOrder(async () => {
        const owner = await readOwner();
        if (!owner) throw sessionNotFound(sessionId);
        readOwner = () => readPlacement(journal, sessionId);
        return this.#begin(machineOf(owner), name, argsFor(machineOf(owner)));
      });
      return reply as Promise<Result<Name>>;
    };
    return withRetry(attempt, { waitMs: 0, tries: 4, retries: (error) => hasCode(error, ErrorCode.elsewhere) });
  }

  async #begin(machine: string, name: keyof WorkerCalls, args: unknown[]) {
    const local = this.ifLocal(machine, this.#options.local);
    if (!local) return this.#caller.begin(machine, name, args);
    const receiver = (name in local.shipping ? local.shipping : local) as WorkerCalls;
    return { reply: Reflect.apply(receiver[name], receiver, args) as Promise<unknown> };
  }
}
