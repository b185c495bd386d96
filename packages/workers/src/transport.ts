// What gateways and workers need of whatever connects them.
import { type Fleet, type Host, HubError, type InFlight, type WorkerInfo } from '@acphub/protocol';

/** For each step of starting: members may race to set up, and a new journal has yet to elect its leader. */
export const START_RETRY = { tries: 30, waitMs: 300 };

export interface WorkerEntry extends WorkerInfo {
  /** The machine and home folder that hold the name. */
  holder: string;
  defaultAgent: string;
  /** How many of its agents are in a turn. */
  busy: number;
}

/** All that a gateway can ask of a worker. A transport carries these by name, and knows none of them. */
export interface WorkerCalls extends Omit<Host, 'agents'> {
  drain(draining: boolean): ReturnType<Fleet['drain']>;
}

/** The call is known not to have reached the worker. After any other failure, it may have. */
export class Undelivered extends HubError {}

export interface GatewayTransport {
  /** The workers that are alive. Throws if that cannot be known. */
  workers(): WorkerEntry[];
  /** Sends at once, so that calls keep their order, and resolves to the reply. */
  call(worker: string, name: string, args: unknown[], timeoutMs: number): Promise<unknown>;
  /** Resolves once this gateway's directory has what the session's worker has written. */
  refresh(sessionId: string): Promise<unknown>;
}

export interface WorkerTransport {
  /** Claims the worker's name, and from then on publishes what `describe` gives. */
  join(describe: () => Promise<WorkerEntry>): Promise<void>;
  /** Publishes it now. */
  announce(): Promise<void>;
  /** Returns a function that stops this, once the calls that are on their way have begun. */
  answer(worker: string, calls: WorkerCalls, underWay: InFlight): () => Promise<void>;
}
