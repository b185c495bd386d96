import { realpath } from 'node:fs/promises';
import { checkAgent, isInstalled, loginCommand } from '@acphub/agents';
import {
  type Acknowledgement,
  type AgentInfo,
  type Caller,
  type Command,
  type Conversations,
  type Failure,
  type Host,
  HubError,
  type Removal,
  type Shipping,
} from '@acphub/protocol';
import { findRepository, listFolders, Snapshots, withHome } from '@acphub/workspace';
import { type HostEdges, type SessionEdges, settingsFor } from './edges.ts';
import { listConversations } from './library/imports.ts';
import { Library } from './library/library.ts';
import { Alarms } from './runtime/alarms.ts';
import { Environments } from './runtime/environments.ts';
import { Marks } from './runtime/marks.ts';
import { SessionRegistry } from './runtime/session-registry.ts';
import { defaultAgentOf, findProfile } from './settings.ts';
import { createShipper } from './shipping/shipper.ts';
import { readSpec } from './spec.ts';
import { Ledgers } from './work/ledger.ts';
import { type WorkOperations, workOperations } from './work/operations.ts';

/** Makes, runs and removes sessions on this machine. */
export class LocalHost implements Host {
  readonly #edges: SessionEdges;
  readonly #sessions: SessionRegistry;
  readonly #library: Library;
  readonly #operations: WorkOperations;
  readonly #shipper: ReturnType<typeof createShipper>;
  readonly shipping: Shipping;

  constructor(edges: HostEdges) {
    this.#edges = {
      ...edges,
      environments: new Environments(edges.environment, edges.keeper),
      alarms: new Alarms(),
      marks: new Marks(edges.folders.marks),
      snapshots: new Snapshots({ folder: edges.folders.snapshots, homes: edges.homes ?? [] }),
      ledgers: new Ledgers(edges.journal),
    };
    this.#sessions = new SessionRegistry(this.#edges);
    this.#library = new Library(this.#edges, this.#sessions);
    this.#operations = workOperations(this.#edges, this.#sessions);
    this.#shipper = createShipper(this.#edges, this.#sessions, this.#library);
    this.shipping = this.#shipper.shipping;
  }

  async isRepository(folder: string): Promise<boolean> {
    return (await findRepository(withHome(folder), await this.#edges.environments.ofCaller(undefined))) !== undefined;
  }

  /** How many sessions have an agent running, and how many of those have work under way. */
  get load(): { live: number; busy: number } {
    const states = this.#sessions.live.map(({ state }) => state).filter(({ awake }) => awake);
    return { live: states.length, busy: states.filter(({ turn }) => turn).length };
  }

  /** Whether a turn is running that waits for nobody. One that waits could do so all night. */
  get working(): boolean {
    return this.#sessions.live.some(({ state }) => state.turn && state.asks.length === 0);
  }

  async recover(): Promise<void> {
    await this.#library.sweep();
    await this.#shipper.sweep();
    await this.#sessions.recover();
    this.#edges.cutOffBy = undefined;
  }

  drain(): void {
    this.#sessions.drain();
  }

  handOver(): Promise<void> {
    return this.#sessions.handOver();
  }

  close(reason?: Failure): Promise<void> {
    return this.#sessions.close(reason);
  }

  async agents(caller?: Caller): Promise<AgentInfo[]> {
    const settings = await settingsFor(this.#edges, caller);
    const defaultAgent = defaultAgentOf(settings);
    return settings.profiles.map((profile) => {
      const { name, install } = profile;
      const login = name === 'demo' ? undefined : loginCommand(profile);
      return { name, installed: isInstalled(profile), isDefault: name === defaultAgent, install, login };
    });
  }

  async checkLogin(agent: string, caller?: Caller): Promise<void> {
    const { failure } = await checkAgent(
      findProfile(await settingsFor(this.#edges, caller), agent),
      this.#edges.keeper.hubLineage,
    );
    if (failure) throw HubError.from(failure);
  }

  create: Library['create'] = (...args) => this.#library.create(...args);
  fork: Library['fork'] = (...args) => this.#library.fork(...args);
  adopt: Library['adopt'] = (...args) => this.#library.adopt(...args);

  async remove(sessionId: string): Promise<Removal> {
    await this.#shipper.forget(sessionId);
    return this.#library.remove(sessionId);
  }

  work: Host['work'] = async (sessionId, name, params, sender) =>
    this.#operations[name](await readSpec(this.#edges, sessionId), params, sender);

  folders: Host['folders'] = (path) => listFolders(path);

  async realPaths(folder: string): Promise<string[]> {
    const path = withHome(folder);
    return [await realpath(path).catch(() => path)];
  }

  async conversations(_worker?: string, caller?: Caller): Promise<Conversations> {
    return listConversations(this.#edges, (await settingsFor(this.#edges, caller)).profiles);
  }

  command(sessionId: string, { callerEnv, ...command }: Command): Promise<Acknowledgement> {
    if (command.type === 'move') return this.#shipper.beginMove(sessionId, command);
    if (command.type === 'equip') return this.#sessions.equip(sessionId, command);
    return command.type === 'sleep'
      ? this.#sessions.sleep(sessionId)
      : this.#sessions.request(sessionId, command, callerEnv);
  }
}
