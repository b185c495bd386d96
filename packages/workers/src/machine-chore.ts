import { isUnavailable, KeyedQueue, type Log, messageOf } from '@acphub/protocol';
import type { Machines } from './machines.ts';

const RETRY_MS = 5000;

/** Something to do on each machine when the gateway starts and whenever the machine comes back, until it succeeds. */
export class MachineChore {
  readonly #machines: Machines;
  readonly #log: Log;
  readonly #what: string;
  readonly #work: (machine: string) => Promise<unknown>;
  readonly #queues = new KeyedQueue();
  /** The machines to try again on, each with the last failure that was logged. */
  readonly #due = new Map<string, string | undefined>();
  #retrying?: NodeJS.Timeout;
  #closed = false;

  /** `what` completes "could not" in the log. */
  constructor(machines: Machines, log: Log, what: string, work: (machine: string) => Promise<unknown>) {
    this.#machines = machines;
    this.#log = log;
    this.#what = what;
    this.#work = work;
  }

  start(): void {
    this.#machines.onArrival((machine) => this.runOn(machine));
    for (const machine of this.#machines.readyNames) void this.runOn(machine);
    this.#retrying = setInterval(() => this.#retry(), RETRY_MS).unref();
  }

  close(): void {
    this.#closed = true;
    clearInterval(this.#retrying);
  }

  /** Never rejects. */
  runOn(machine: string): Promise<void> {
    return this.#queues.run(machine, async () => {
      const logged = this.#due.get(machine);
      this.#due.delete(machine);
      if (!this.#closed) await this.#work(machine).catch((error) => this.retryLater(machine, error, logged));
    });
  }

  retryLater(machine: string, error?: unknown, logged?: string): void {
    const reason = !error || this.#closed || isUnavailable(error) ? logged : messageOf(error);
    this.#due.set(machine, reason);
    if (reason !== logged) this.#log.warn({ machine, reason }, `could not ${this.#what}`);
  }

  #retry(): void {
    const running = new Set(this.#queues.keys());
    try {
      for (const machine of this.#due.keys())
        if (!running.has(machine) && this.#machines.isReady(machine)) void this.runOn(machine);
    } catch (error) {
      // While NATS is away, nobody knows which workers are ready.
      if (!isUnavailable(error)) throw error;
    }
  }
}
