import { setTimeout as sleep } from 'node:timers/promises';
import { Holdings } from './holdings.ts';
import { type HubCommand, type HubExit, type HubProcess, spawnHub } from './hub-process.ts';
import { agentNotesIn, endLeftovers } from './leftovers.ts';
import { limitGarbage } from './memory.ts';
import { type HubMessage, hubLineage } from './messages.ts';
import { endLineage } from './processes/process-tree.ts';

/** The waits after each hub in a row that did not come up. When they end, so does the keeper. */
const BACK_OFF_MS = [0, 100, 500, 1000, 2000, 4000];
/** How long the next hub has to load, and one that is replaced or stopped to leave. */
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
  readonly #stopped = new AbortController();
  /** The last one that has come up. */
  #command: HubCommand;
  #hub?: StartedHub;
  /** One that is loading, or waits for the running one to leave. */
  #successor?: StartedHub;
  #hubsBefore = 0;
  #failedStarts = 0;
  #ready = false;
  #crash?: string;
  #tidying = false;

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
    const { signal: stopped } = this.#stopped;
    let code = 0;
    while (!stopped.aborted) {
      const exit = await this.#runHub();
      const toldToStop = exit.signal !== null && STOP_SIGNALS.includes(exit.signal);
      code = toldToStop ? 0 : (exit.code ?? 1);
      // Whoever started the first hub is there to read why it failed.
      if (toldToStop || this.#hubsBefore === 0) break;
      const wait = this.#ready ? 0 : BACK_OFF_MS[this.#failedStarts++];
      if (wait === undefined) {
        process.stderr.write('acphub: The hub keeps failing to start, so its agents are ended.\n');
        break;
      }
      if (wait > 0) await sleep(wait, undefined, { signal: stopped }).catch(() => {});
    }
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
    if (this.#successor || this.#stopped.signal.aborted) return;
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
    }
  }

  async #runHub(): Promise<HubExit> {
    const replacing = this.#successor !== undefined;
    const hub = this.#successor ?? this.#spawn(this.#hubsBefore > 0 ? this.#command : this.#options.first);
    [this.#hub, this.#successor, this.#ready] = [hub, undefined, false];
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
    if (this.#ready) this.#crash = exit.code === 0 ? undefined : (exit.signal ?? `exit code ${exit.code}`);
    if (replacing && !this.#ready) this.#options.onRefused(exit);
    // It may have been running an agent of its own, to check a login or to list conversations.
    if (exit.code !== 0) void endLineage(`${hubLineage(this.#lineage, hub.pid)}/`, { agents: [] });
    return exit;
  }

  #spawn(command: HubCommand): StartedHub {
    return { command, ...spawnHub(command, (message, body) => this.#receive(message, body)) };
  }

  #receive(message: HubMessage, body: Buffer): void {
    if (message.type === 'ready') {
      [this.#ready, this.#failedStarts] = [true, 0];
      if (this.#hub && this.#hubsBefore++ > 0) this.#command = this.#hub.command;
    } else if (message.type === 'stopping') {
      this.#runNoMore();
      this.#options.onStopping();
    } else if (message.type === 'tidying') this.#tidying = true;
    else this.#holdings.receive(message, body);
  }

  #runNoMore(): void {
    this.#stopped.abort();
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
