import { Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { frameWriter, readFrames, type Send } from '../frames.ts';
import { HUB_READS, HUB_WRITES, KEEPER_VARIABLE } from '../hub-process.ts';
import { type HubMessage, hubLineage, type KeeperMessage, PROTOCOL_VERSION } from '../messages.ts';
import { listProcesses } from '../processes/process-list.ts';
import { endLineage, stillOf } from '../processes/process-tree.ts';
import { type Left, type RemoteAgent, Slot } from './slot.ts';

type Hello = Extract<KeeperMessage, { type: 'hello' }>;

const KEEPER_LOST = { cause: 'exited', detail: 'its keeper was killed', stderr: '' } as const;

/** A hub's side of its keeper. */
export class KeeperClient {
  /** Resolves when this hub may run, and has been told what earlier ones left. */
  readonly greeted: Promise<void>;
  /** Resolves when this hub is to exit: for the next one, or because the keeper has died. */
  readonly dismissed: Promise<'replaced' | 'lost'>;
  readonly #send: Send<HubMessage>;
  readonly #agents = new Map<string, RemoteAgent>();
  readonly #pids = new Map<string, number | undefined>();
  /** What earlier hubs left and this one has not taken up, by slot. */
  readonly #left = new Map<string, Left>();
  readonly #notes = new Map<string, string>();
  #hello?: Hello;
  #listening = true;
  #lost = false;

  /** Tells the keeper that this hub has loaded. */
  constructor(from: Readable, to: Writable) {
    this.#send = frameWriter(to);
    let greet = () => {};
    this.greeted = new Promise((resolve) => {
      greet = resolve;
    });
    this.dismissed = new Promise((dismiss) => {
      const closed = readFrames<KeeperMessage>(from, (message, body) => {
        if (message.type === 'hand_over') dismiss('replaced');
        else if (this.#listening) this.#receive(message, body);
        if (message.type === 'hello') greet();
      });
      closed.then(() => {
        dismiss('lost');
        return this.#endAgents();
      });
    });
    this.#send({ type: 'loaded' });
  }

  get pid(): number {
    return this.#hello?.pid ?? 0;
  }

  get alive(): boolean {
    return !this.#lost;
  }

  /** Whether an earlier hub has served under this keeper. */
  get succeedsAHub(): boolean {
    return (this.#hello?.hubsBefore ?? 0) > 0;
  }

  /** How the hub before this one died, if it did. */
  get crash(): string | undefined {
    return this.#hello?.crash;
  }

  /** For the processes that this hub runs itself, so that the keeper can end them if it crashes. */
  get hubLineage(): string {
    return hubLineage(this.#hello?.lineage ?? '', process.pid);
  }

  /** The slots in which earlier hubs left something. */
  get inheritedSlots(): string[] {
    return [...this.#left.keys()];
  }

  /** Only one object may be in use for a slot at a time. The first gets what earlier hubs left. */
  slot(name: string): Slot {
    const left = this.#left.get(name);
    this.#left.delete(name);
    return new Slot(name, left, this.#send, (id, agent) => {
      this.#agents.set(id, agent);
      if (this.#lost) agent.onExit(KEEPER_LOST);
    });
  }

  /** A value that lasts as long as the keeper, and only in memory. */
  recall<Value>(name: string): Value | undefined {
    const json = this.#notes.get(name);
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** The names of those values, from the one that was set longest ago. */
  get remembered(): string[] {
    return [...this.#notes.keys()];
  }

  remember(name: string, value: unknown): void {
    const json = value === undefined ? '' : JSON.stringify(value);
    this.#notes.delete(name);
    if (json) this.#notes.set(name, json);
    this.#send({ type: 'note', name }, [json]);
  }

  /** `ready` once this hub serves and has adopted its agents, and `stopping` if no hub is to follow it. */
  announce(type: 'ready' | 'stopping'): void {
    this.#send({ type });
  }

  /** Asks for more time to stop. Resolves once that is sent, so that the caller may block. */
  announceTidying(): Promise<void> {
    return new Promise((resolve) => this.#send({ type: 'tidying' }, [], resolve));
  }

  /** Leaves all further output to the next hub. */
  stopListening(): void {
    this.#listening = false;
  }

  #leftIn(slot: string): Left {
    const left = this.#left.get(slot) ?? { agents: [], records: [] };
    this.#left.set(slot, left);
    return left;
  }

  #receive(message: KeeperMessage, body: Buffer): void {
    switch (message.type) {
      case 'output':
        return this.#agents.get(message.agent)?.onOutput(message, body);
      case 'exit':
        return this.#exit(message.agent, message.exit);
      case 'started':
        return void this.#pids.set(message.agent, message.pid);
      case 'agent':
        this.#pids.set(message.agent, message.pid);
        return void this.#leftIn(message.slot).agents.push({ ...message, about: String(body) });
      case 'record':
        return void this.#leftIn(message.slot).records.push({ ...message, state: String(body) });
      case 'note':
        return void this.#notes.set(message.name, String(body));
      case 'hello':
        this.#hello = message;
    }
  }

  #exit(id: string, exit: Parameters<RemoteAgent['onExit']>[0]): void {
    this.#agents.get(id)?.onExit(exit);
    this.#agents.delete(id);
    this.#pids.delete(id);
  }

  /** The keeper is dead, and nothing else would end them. */
  async #endAgents(): Promise<void> {
    const lineage = `${this.#hello?.lineage}/`;
    const pidsOf = (followed: boolean) =>
      [...this.#pids].flatMap(([id, pid]) => (pid !== undefined && this.#agents.has(id) === followed ? pid : []));
    // Of an agent that this hub has not adopted, it would not have heard the exit.
    const unheard = stillOf(lineage, pidsOf(false), await listProcesses().catch(() => []));
    await endLineage(lineage, { agents: [...pidsOf(true), ...unheard] });
    this.#lost = true;
    for (const id of this.#agents.keys()) this.#exit(id, KEEPER_LOST);
  }
}

/** For a process that a keeper has started. Resolves once the hub before it, if any, has left. */
export async function connectToKeeper(): Promise<KeeperClient> {
  if (process.env[KEEPER_VARIABLE] !== String(PROTOCOL_VERSION))
    throw new Error('This version cannot take over from the running one. Run `acphub stop`, then start it.');
  delete process.env[KEEPER_VARIABLE];
  const keeper = new KeeperClient(
    new Socket({ fd: HUB_READS, writable: false }),
    new Socket({ fd: HUB_WRITES, readable: false }),
  );
  if (await Promise.race([keeper.greeted, keeper.dismissed])) throw new Error('The keeper has gone.');
  return keeper;
}
