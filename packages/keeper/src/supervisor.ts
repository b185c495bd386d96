import { HeldSockets } from './held-sockets.ts';
import { Holdings } from './holdings.ts';
import { type HubCommand, type HubExit, type HubProcess, spawnHub } from './hub-process.ts';
import { agentNotesIn, endLeftovers } from './leftovers.ts';
import { limitGarbage } from './memory.ts';
import { type HubMessage, hubLineage } from './messages.ts';
import { endLineage } from './processes/process-tree.ts';

/** The waits after each hub in a row that did not come up, or did not last. The last one repeats. */
const BACK_OFF_MS = [0, 100, 500, 1000, 2000, 4000];
/** After this many hubs in a row that did not come up, the keeper gives up. It never does while they come up. */
const MAX_FAILED_STARTS = 7;
/** A hub that has served for this long has lasted. */
const LASTING_MS = 30_000;
/** A hub is killed if it takes longer to load, to leave when it is replaced or stopped, or to tidy its files. */
const LOADING_MS = 20_000;
const LEAVING_MS = 15_000;
const TIDYING_MS = 600_000;
export const STOP_SIGNALS: NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP'];

export interface SupervisorOptions {
  /** How to start the first hub, and those after it. */
  first: HubCommand;
  later: HubCommand;
  /** For the hubs to `recall`: what must be in neither their arguments nor their environment. */
  notes: Record<string, unknown>;
  /** A folder that no other running keeper uses, for notes of the agents that run. */
  agentNotes: string;
  /** The hub that was to replace another has failed, and the other's command stays in use. */
  onRefused(exit: HubExit): void;
  /** Too many hubs in a row did not come up, so the agents are about to be ended. This is how the last one exited. */
  onGivingUp(exit: HubExit): void;
  /** This keeper will run no further hub. */
  onStopping(): void;
}

interface StartedHub extends HubProcess {
  command: HubCommand;
}

/** Runs one hub after another, and holds their agents in between. */
export class Supervisor {
  readonly #options: SupervisorOptions;
  /** Not a UUID, because loading `node:crypto` takes a megabyte. */
  readonly #lineage = `${process.pid}-${Date.now()}`;
  readonly #holdings: Holdings;
  readonly #sockets = new HeldSockets();
  /** The command of the last hub that came up. */
  #command: HubCommand;
  #hub?: StartedHub;
  /** A hub that is loading, or waits for the running one to leave. */
  #successor?: StartedHub;
  #hubsBefore = 0;
  /** When the current hub came up, if it has. */
  #readyAt?: number;
  /** How the last hub that came up died, unless it exited normally. */
  #crash?: string;
  #stopped = false;
  #tidying = false;
  #endBackOff = () => {};

  constructor(options: SupervisorOptions) {
    this.#options = options;
    this.#command = options.later;
    this.#holdings = new Holdings(this.#lineage, agentNotesIn(options.agentNotes), limitGarbage());
    for (const [name, value] of Object.entries(options.notes))
      this.#holdings.receive({ type: 'note', name }, Buffer.from(JSON.stringify(value) ?? ''));
  }

  /** Resolves to the code to exit with, once no hub and no agent is left. */
  async run(): Promise<number> {
    await endLeftovers(this.#options.agentNotes);
    let [code, failedStarts, setbacks] = [0, 0, 0];
    while (!this.#stopped) {
      const exit = await this.#runHub();
      const toldToStop = exit.signal !== null && STOP_SIGNALS.includes(exit.signal);
      code = toldToStop ? 0 : (exit.code ?? 1);
      // Whoever started the first hub is there to read why it failed.
      if (toldToStop || this.#stopped || this.#hubsBefore === 0) break;
      failedStarts = this.#readyAt === undefined ? failedStarts + 1 : 0;
      if (failedStarts === MAX_FAILED_STARTS) {
        this.#options.onGivingUp(exit);
        break;
      }
      if (this.#isSetback(exit)) await this.#backOff(setbacks++);
      else setbacks = 0;
    }
    this.#sockets.release();
    this.#successor?.kill('SIGKILL');
    await this.#holdings.endAgents();
    return code;
  }

  /** The hub interrupts its turns and ends its agents. */
  stop(): void {
    this.#runNoMore();
    this.#hub?.kill('SIGTERM');
  }

  /** Starts the next hub beside the running one, which leaves only if that loads. */
  async replace(command = this.#command): Promise<void> {
    const hub = this.#hub;
    if (this.#successor || this.#stopped) return;
    const successor = this.#spawn(command);
    this.#successor = successor;
    const loaded = await killedAfter(LOADING_MS, successor, successor.loaded);
    if (this.#successor !== successor) return;
    if (!loaded) {
      this.#successor = undefined;
      this.#options.onRefused(await successor.exited);
    } else if (hub) {
      hub.send({ type: 'hand_over' });
      await killedAfter(LEAVING_MS, hub, hub.exited);
    } else this.#endBackOff();
  }

  /** Whether the next hub is likely to end as this one did. Being replaced, or killed from outside, says nothing of that. */
  #isSetback({ signal }: HubExit): boolean {
    if (this.#readyAt === undefined) return true;
    return !this.#successor && signal !== 'SIGKILL' && performance.now() - this.#readyAt < LASTING_MS;
  }

  #backOff(setbacks: number): Promise<void> {
    return new Promise((resolve) => {
      this.#endBackOff = resolve;
      setTimeout(resolve, BACK_OFF_MS[Math.min(setbacks, BACK_OFF_MS.length - 1)]);
    });
  }

  async #runHub(): Promise<HubExit> {
    const replacing = this.#successor !== undefined;
    const hub = this.#successor ?? this.#spawn(this.#hubsBefore > 0 ? this.#command : this.#options.first);
    [this.#hub, this.#successor, this.#readyAt] = [hub, undefined, undefined];
    if (await hub.loaded) {
      this.#holdings.showTo(hub.send);
      hub.send({
        type: 'hello',
        pid: process.pid,
        lineage: this.#lineage,
        hubsBefore: this.#hubsBefore,
        crash: this.#crash,
      });
    }
    const exit = await hub.exited;
    this.#hub = undefined;
    this.#holdings.loseHub(exit.code === 0 ? 'exited' : exit.signal === 'SIGKILL' ? 'killed' : 'crashed');
    if (this.#readyAt !== undefined)
      this.#crash = exit.code === 0 ? undefined : (exit.signal ?? `exit code ${exit.code}`);
    else if (replacing) this.#options.onRefused(exit);
    // It may have been running an agent of its own, to check a login or to list conversations.
    if (exit.code !== 0) void endLineage(`${hubLineage(this.#lineage, hub.pid)}/`, { agents: [] });
    return exit;
  }

  #spawn(command: HubCommand): StartedHub {
    return { command, ...spawnHub(command, this.#sockets, (message, body) => this.#receive(message, body)) };
  }

  #receive(message: HubMessage, body: Buffer): void {
    if (message.type === 'ready') {
      this.#readyAt = performance.now();
      if (this.#hub && this.#hubsBefore++ > 0) this.#command = this.#hub.command;
    } else if (message.type === 'stopping') {
      this.#runNoMore();
      this.#sockets.release();
      this.#options.onStopping();
    } else if (message.type === 'tidying') this.#tidying = true;
    else this.#holdings.receive(message, body);
  }

  #runNoMore(): void {
    this.#stopped = true;
    this.#endBackOff();
    const hub = this.#hub;
    if (!hub) return;
    void killedAfter(LEAVING_MS, { kill: (signal) => this.#tidying || hub.kill(signal) }, hub.exited);
    void killedAfter(TIDYING_MS, hub, hub.exited);
  }
}

function killedAfter<Result>(ms: number, hub: Pick<HubProcess, 'kill'>, awaited: Promise<Result>): Promise<Result> {
  const deadline = setTimeout(() => hub.kill('SIGKILL'), ms);
  return awaited.finally(() => clearTimeout(deadline));
}
