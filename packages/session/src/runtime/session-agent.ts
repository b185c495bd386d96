import { type AgentConnection, type ConnectOptions, connectAgent, type Profile, type Setup } from '@acphub/agents';
import type { Cut, Slot } from '@acphub/keeper';
import type { SavedMachine } from '../core/adoption.ts';
import { type SessionEdges, wireLogPath } from '../edges.ts';
import type { SessionSpec } from '../spec.ts';
import { encodeRecord, type Inheritance } from './adoption-record.ts';

export type OnEvents = ConnectOptions['onEvents'];

/** A session's agent, as the keeper holds it. It is outside the machine, since an actor that throws cleans nothing up. */
export class SessionAgent {
  /** What it was last started with. */
  profile?: Profile;
  /** It was started with something that has been changed since. */
  outdated: boolean;
  readonly #edges: SessionEdges;
  readonly #slot: Slot;
  readonly #wireLog?: string;
  #inherited: Inheritance['record'];
  #connection?: AgentConnection;

  constructor(edges: SessionEdges, { id, wireLog }: SessionSpec, slot: Slot, inherited: Inheritance['record']) {
    this.#edges = edges;
    this.#slot = slot;
    this.#wireLog = wireLog ? wireLogPath(edges.folders, id) : undefined;
    this.#inherited = inherited;
    this.outdated = inherited?.outdated ?? false;
  }

  adopt(onEvents: OnEvents): AgentConnection | undefined {
    const { setup, driver: saved } = this.#inherited ?? {};
    this.#inherited = undefined;
    return setup && this.#connect({ setup, saved, onEvents, open: (_, onLines) => this.#slot.adopt(onLines) });
  }

  start(setup: Setup, onEvents: OnEvents): AgentConnection {
    return this.#connect({
      setup,
      onEvents,
      open: (launch, onLines) => this.#slot.start(setup.launchId, launch, JSON.stringify(setup), onLines),
    });
  }

  renewAsk(askId: string): boolean {
    return this.#connection?.renewAsk(askId) ?? false;
  }

  noteExit(): void {
    this.#connection = undefined;
    this.#slot.noteExit();
  }

  cut(seq: number, machine: SavedMachine | undefined): Cut | undefined {
    const record = machine && encodeRecord({ machine, driver: this.#connection?.save(), outdated: this.outdated });
    return this.#slot.cut(seq, record);
  }

  async end(): Promise<void> {
    await this.#connection?.end();
  }

  /** Ends it, and leaves nothing for another hub. */
  async close(): Promise<void> {
    await this.end();
    await this.#slot.close();
  }

  #connect(options: Omit<ConnectOptions, 'log' | 'wireLog'>): AgentConnection {
    const { log, connect = connectAgent } = this.#edges;
    this.profile = options.setup.profile;
    this.#connection = connect({ ...options, log, wireLog: this.#wireLog });
    return this.#connection;
  }
}
