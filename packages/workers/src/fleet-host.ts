import { randomUUID } from 'node:crypto';
import {
  type Acknowledgement,
  type Adoption,
  type AgentInfo,
  type Author,
  type Caller,
  type Command,
  type Conversations,
  ErrorCode,
  type Fleet,
  type FolderListing,
  type ForkOptions,
  type Host,
  HubError,
  LOCAL,
  machineOf,
  messageOf,
  type NewSession,
  type Removal,
  readPlacement,
  sessionNotFound,
  type WorkerInfo,
  type WorkParams,
} from '@acphub/protocol';
import { Machines, type MachinesOptions } from './machines.ts';
import { isAwayFromProject, Lander } from './moving/lander.ts';
import { Mover } from './moving/mover.ts';
import { Placer } from './placement.ts';
import { confirmPrompt } from './prompt-confirmation.ts';
import { Remover } from './remover.ts';
import type { WorkerEntry } from './transport.ts';

const infoOf = ({ holder, process, protocol, defaultAgent, busy, ...info }: WorkerEntry): WorkerInfo => info;

/** A gateway's host: it finds the machine, and passes everything on. */
export class FleetHost implements Host, Fleet {
  readonly #options: MachinesOptions;
  readonly #machines: Machines;
  readonly #placer: Placer;
  readonly #mover: Mover;
  readonly #lander: Lander;
  readonly #remover: Remover;

  constructor(options: MachinesOptions) {
    const machines = new Machines(options);
    this.#options = options;
    this.#machines = machines;
    this.#placer = new Placer(machines);
    this.#mover = new Mover(machines, options);
    this.#lander = new Lander(machines, options);
    this.#remover = new Remover(machines, options);
  }

  get hasLocal(): boolean {
    return this.#options.local !== undefined;
  }

  /** Goes on with the moves, landings and deletions that were under way, or that wait for a machine. */
  start(): void {
    for (const part of [this.#mover, this.#lander.chore, this.#remover.chore]) part.start();
  }

  close(): void {
    for (const part of [this.#mover, this.#lander.chore, this.#remover.chore]) part.close();
  }

  async workers(): Promise<WorkerInfo[]> {
    const { local, localCapacity, version } = this.#options;
    const workers = this.#machines.workers.map(infoOf);
    if (!local || workers.length === 0) return workers;
    const agents = (await local.agents().catch(() => [])).flatMap(({ name, installed }) => (installed ? name : []));
    const [live, capacity] = [local.load.live, localCapacity?.() ?? 0];
    const own = { labels: {}, agents, folders: [], capacity, live, draining: false, version, heardAt: Date.now() };
    return [{ name: LOCAL, state: 'ready', ...own }, ...workers];
  }

  async drain(name: string, draining: boolean): Promise<void> {
    this.#machines.assertKnown(name);
    if (this.#machines.isLocal(name))
      throw new HubError(ErrorCode.invalidParams, "The hub's own machine is not drained. Use `acphub stop --wait`.");
    await this.#machines.call(name, 'drain', draining);
  }

  async move(sessionId: string, wanted: string | undefined, by: Author, caller: Caller) {
    const { journal, directory, local } = this.#options;
    const placement = await readPlacement(journal, sessionId);
    if (!placement) throw sessionNotFound(sessionId);
    const from = machineOf(placement);
    const pending = (await directory.get(sessionId))?.movingTo;
    let to = wanted ?? pending ?? (local && from !== LOCAL ? LOCAL : undefined);
    if (to !== undefined) this.#machines.assertKnown(to);
    if (to === from && !pending) return { to, done: Promise.resolve() };
    if (to === undefined || (!pending && !this.#machines.isLocal(to)))
      to = this.#placer.choose({ worker: to, agent: placement.agent, folders: [] }, from).name;
    return { to, ...(await this.#mover.begin(sessionId, { id: randomUUID(), to, by }, caller)) };
  }

  async agents(caller?: Caller): Promise<AgentInfo[]> {
    const workers = this.#machines.ready;
    const own = (await this.#options.local?.agents(caller)) ?? [];
    const others = [...new Set(workers.flatMap(({ agents }) => agents))]
      .filter((name) => !own.some((agent) => agent.name === name))
      .map((name) => ({
        name,
        installed: !this.hasLocal,
        isDefault: !this.hasLocal && name === workers[0]?.defaultAgent,
      }));
    return [...own, ...others];
  }

  async checkLogin(agent: string, caller?: Caller): Promise<void> {
    if (this.#options.local) return this.#options.local.checkLogin(agent, caller);
    const workers = this.#machines.ready.filter(({ agents }) => agents.includes(agent));
    if (workers.length === 0)
      throw new HubError(ErrorCode.invalidParams, `No worker has the agent "${agent}". See \`acphub workers\`.`);
    await Promise.all(workers.map(({ name }) => this.#machines.call(name, 'checkLogin', agent)));
  }

  async create(session: NewSession, caller: Caller = {}): Promise<string> {
    const { local } = this.#options;
    const { worker, labels, agent, cwd, additionalDirectories, inPlace } = session;
    if (local && (worker === LOCAL || (!worker && !labels))) return local.create(session, caller);
    if (local && this.#machines.workers.length === 0)
      throw new HubError(
        ErrorCode.invalidParams,
        'This hub has no workers to choose from. Add one with `acphub workers add ssh://HOST`, or ask for no worker and no label.',
      );
    if (local && worker) this.#machines.assertKnown(worker);
    const sendsProject = !inPlace && (await local?.isRepository(cwd));
    const needs = { worker, labels, agent, folders: sendsProject ? [] : [cwd, ...additionalDirectories] };
    const { unattended, person } = caller;
    return this.#placer.startOnBest(needs, ({ name, defaultAgent }) =>
      sendsProject
        ? this.#mover.createAt(name, { ...session, agent: agent ?? defaultAgent }, caller).catch(async (error) => {
            await this.#remover.deleteLeftovers();
            throw error;
          })
        : this.#listed(this.#machines.call(name, 'create', session, { unattended, person })),
    );
  }

  fork(sessionId: string, by: Author, options: ForkOptions = {}): Promise<string> {
    return this.#listed(this.#machines.callOwner(sessionId, 'fork', () => [sessionId, by, options]));
  }

  async conversations(only?: string, caller?: Caller): Promise<Conversations> {
    const machines = this.#machines;
    if (only !== undefined) machines.assertKnown(only);
    const names = only !== undefined ? [only] : machines.readyNames;
    const lists = await Promise.all(
      names.map((name) =>
        machines.call(name, 'conversations', undefined, machines.ifLocal(name, caller)).catch((error) => {
          if (names.length === 1) throw error;
          return { conversations: [], problems: [messageOf(error)] };
        }),
      ),
    );
    return {
      conversations: lists.flatMap(({ conversations }) => conversations).sort((a, b) => b.updatedAt - a.updatedAt),
      problems: lists.flatMap(({ problems }) => problems),
    };
  }

  async adopt(conversation: Adoption, by: Author, caller?: Caller): Promise<string> {
    const machines = this.#machines;
    const isIt = ({ nativeId }: Adoption) => nativeId === conversation.nativeId;
    const listed = async () => (await this.conversations(undefined, caller)).conversations.find(isIt)?.worker;
    const name =
      conversation.worker ?? (this.#machines.ready.length > 0 ? await listed() : undefined) ?? (this.hasLocal && LOCAL);
    if (!name)
      throw new HubError(
        ErrorCode.notFound,
        `No worker has a conversation "${conversation.nativeId}". List the ones to import.`,
      );
    machines.assertKnown(name);
    return this.#listed(machines.call(name, 'adopt', conversation, by, machines.ifLocal(name, caller)));
  }

  async command(sessionId: string, command: Command): Promise<Acknowledgement> {
    const machines = this.#machines;
    if (command.type === 'cancel') await this.#lander.stop(sessionId);
    let remote = false;
    const send = () =>
      machines.callOwner(sessionId, 'command', (machine) => {
        remote = !machines.isLocal(machine);
        if (remote && command.type === 'equip')
          throw new HubError(
            ErrorCode.forbidden,
            `This session runs on ${machine}, and no environment travels there. Set the agent's "env" in config.json on ${machine}.`,
          );
        return [sessionId, remote ? { ...command, callerEnv: undefined } : command];
      });
    const acknowledgement = await send().catch((error) =>
      remote && command.type === 'prompt'
        ? confirmPrompt(this.#options.journal, { sessionId, promptId: command.promptId }, send, error)
        : Promise.reject(error),
    );
    // Both can change the session's name, and a script may address it by the new one at once.
    if (remote && ['rename', 'prompt'].includes(command.type)) await this.#options.transport.refresh(sessionId);
    return acknowledgement;
  }

  remove(sessionId: string): Promise<Removal> {
    return this.#remover.remove(sessionId);
  }

  work: Host['work'] = async (sessionId, name, params, sender) => {
    const { journal, transport } = this.#options;
    const machines = this.#machines;
    const placement = name === 'land' ? await readPlacement(journal, sessionId) : undefined;
    if (isAwayFromProject(placement))
      return this.#lander.land(placement, params as WorkParams<'land'>, sender) as never;
    const result = await machines.callOwner(sessionId, 'work', (machine) => [
      sessionId,
      name,
      params,
      machines.ifLocal(machine, sender) ?? { by: sender.by },
    ]);
    if (name === 'archive' || name === 'relocate') await transport.refresh(sessionId);
    return result as never;
  };

  async folders(path?: string, worker = this.hasLocal ? LOCAL : this.#machines.ready[0]?.name): Promise<FolderListing> {
    if (worker === undefined)
      throw new HubError(ErrorCode.unavailable, 'No worker is running. Start one with `acphub worker`.');
    this.#machines.assertKnown(worker);
    return this.#machines.call(worker, 'folders', path);
  }

  async realPaths(folder: string): Promise<string[]> {
    return this.#options.local?.realPaths(folder) ?? [...(await this.#placer.realPaths(folder)).values()];
  }

  /** Resolves to a new session's id once this gateway's directory has it. */
  async #listed(creating: Promise<string>): Promise<string> {
    const id = await creating;
    await this.#options.transport.refresh(id);
    return id;
  }
}
