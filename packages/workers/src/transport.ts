// What gateways and workers need of whatever connects them.
import { type Failure, type Host, HubError, type Shipping, type WorkerInfo } from '@acphub/protocol';

/** For each step of starting: members may race to set up, and a new journal has yet to elect its leader. */
export const START_RETRY = { tries: 30, waitMs: 300 };

/** Rises whenever a gateway and a worker on either side of a change could not work together. */
export const WORKER_PROTOCOL = 1;

export interface WorkerEntry extends WorkerInfo {
  protocol?: number;
  /** The machine and home folder that hold the name, and the process there that does now. */
  holder: string;
  process: string;
  defaultAgent: string;
  /** How many of its agents are in a turn. */
  busy: number;
}

export function versionProblem(
  { name, protocol = 0, version }: Pick<WorkerEntry, 'name' | 'protocol' | 'version'>,
  hubVersion: string,
): string | undefined {
  if (protocol === WORKER_PROTOCOL) return undefined;
  const side = protocol < WORKER_PROTOCOL ? `on ${name}` : "on the hub's machine";
  return `The worker ${name} (acphub ${version ?? '0.1.0'}) cannot work with this hub (acphub ${hubVersion}). Upgrade acphub ${side}, and run \`acphub restart\` there.`;
}

/** All that a gateway can ask of a worker. A transport carries these by name, and knows none of them. */
export interface WorkerCalls extends Omit<Host, 'agents'>, Shipping {
  knock(): Promise<void>;
  drain(draining: boolean): Promise<void>;
}

export interface Call {
  /** A call that is sent again under its ticket does not run again. */
  ticket: string;
  name: keyof WorkerCalls;
  args: unknown[];
  /** It does no harm to run it twice, so its reply need not be kept. */
  harmless?: boolean;
}

/** `notBegun` comes from a process that is starting or leaving. */
export interface Reply {
  result?: unknown;
  error?: Failure;
  notBegun?: boolean;
}

/** The call is known not to have reached the worker. After any other failure, it may have. */
export class Undelivered extends HubError {}

export interface GatewayTransport {
  /** Throws if they cannot be known. */
  workers(): WorkerEntry[];
  /** Sends at once, and only to that very process. Fails if there is no reply, at the latest once the worker is lost. */
  send(worker: WorkerEntry, call: Call): Promise<Reply>;
  /** Resolves once this gateway's directory has what the session's worker has written. */
  refresh(sessionId: string): Promise<unknown>;
  /** A worker has come, or come back. */
  onArrival(listener: (name: string) => void): void;
  /** Where workers are not trusted: notes on a session that only the hub can write. */
  vouchers?: {
    write(sessionId: string, name: string, text: string): Promise<void>;
    read(sessionId: string, name: string): Promise<string | undefined>;
  };
}

export interface WorkerTransport {
  /** Claims the worker's name, and from then on publishes what `describe` gives, and passes its calls to `answer`. */
  join(describe: () => Promise<WorkerEntry>, answer: (call: Call) => Promise<Reply>): Promise<void>;
  /** Publishes it now. */
  announce(): Promise<void>;
}

export const isReady = ({ state, problem }: WorkerEntry): boolean => state === 'ready' && !problem;
