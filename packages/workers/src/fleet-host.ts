import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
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
  hasCode,
  isUnavailable,
  LOCAL,
  type Log,
  machineOf,
  messageOf,
  type NewSession,
  type Removal,
  readPlacement,
  receiptName,
  sessionNotFound,
  stateAt,
  type WorkerInfo,
  type WorkParams,
  withRetry,
} from '@acphub/protocol';
import { Machines, type MachinesOptions } from './machines.ts';
import { publicPart } from './moving/carry.ts';
import { landAtOrigin } from './moving/landing.ts';
import { Mover } from './moving/mover.ts';
import { isWithin, type Needs, place } from './placement.ts';
import { Undelivered, type WorkerEntry } from './transport.ts';
import { WorkerAway } from './worker-caller.ts';

/** A worker that is slow to say where a folder leads must not hold up a list of sessions. */
const FOLLOW_MS = 2000;

/** For a prompt that a worker could not store yet, as during an election of NATS. */
const STORAGE_RETRY = { waitMs: 1000, tries: 20, background: true };

const isPassing = (error: unknown) => isUnavailable(error) || hasCode(error, ErrorCode.held);

const infoOf = ({ holder, process, protocol, defaultAgent, busy, ...info }: WorkerEntry): WorkerInfo => info;

/** A gateway's host: it finds the machine, and passes everything on. */
export class FleetHost implements Host, Fleet {
  readonly #options: MachinesOptions;
  readonly #machines: Machines;
  readonly #mover: Mover;
  readonly #starting = new Map<string, number>();
  /** By session, the machine that is landing it from elsewhere. */
  readonly #landingOn = new Map<string, string>();

  constructor(options: MachinesOptions & { log: Log }) {
    this.#options = options;
    this.#machines = new Machines(options);
    this.#mover = new Mover({ ...options, machines: this.#machines });
  }

  get hasLocal(): boolean {
    return this.#options.local !== undefined;
  }

  /** Takes up the moves that were under way. */
  start(): void {
    this.#mover.start();
  }

  close(): void {
    this.#mover.close();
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
      to = this.#place({ worker: to, agent: placement.agent, folders: [] }, from).name;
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
    const follows = !inPlace && (await local?.isRepository(cwd));
    // Only a worker can tell that a `~` or a link leads into its folders.
    const candidates = this.#machines.ready.filter(({ name }) => name === (worker ?? name));
    const isPlain = follows || candidates.some(({ folders }) => isWithin(folders, cwd));
    const leads = isPlain ? undefined : await this.#followOn(candidates, cwd);
    const chosen = this.#place({
      worker,
      labels,
      agent,
      folders: follows ? [] : [cwd, ...additionalDirectories],
      leads,
    });
    const { name } = chosen;
    const { unattended, person } = caller;
    this.#starting.set(name, (this.#starting.get(name) ?? 0) + 1);
    try {
      if (follows) return await this.#mover.createAt(name, { ...session, agent: agent ?? chosen.defaultAgent }, caller);
      return await this.#fresh(this.#machines.call(name, 'create', session, { unattended, person }));
    } finally {
      this.#starting.set(name, (this.#starting.get(name) ?? 1) - 1);
    }
  }

  fork(sessionId: string, by: Author, options: ForkOptions = {}): Promise<string> {
    return this.#fresh(this.#machines.callOwner(sessionId, 'fork', () => [sessionId, by, options]));
  }

  async conversations(only?: string, caller?: Caller): Promise<Conversations> {
    const machines = this.#machines;
    if (only !== undefined) machines.assertKnown(only);
    const names =
      only !== undefined
        ? [only]
        : [...(this.hasLocal ? [LOCAL] : []), ...this.#machines.ready.map(({ name }) => name)];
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
    return this.#fresh(machines.call(name, 'adopt', conversation, by, machines.ifLocal(name, caller)));
  }

  async command(sessionId: string, command: Command): Promise<Acknowledgement> {
    const machines = this.#machines;
    const landingOn = command.type === 'cancel' && this.#landingOn.get(sessionId);
    if (landingOn) await machines.call(landingOn, 'stopLanding', sessionId);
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
        ? this.#confirm(sessionId, command.promptId, send, error)
        : Promise.reject(error),
    );
    // A script names a session, and then addresses it by that name.
    if (remote && ['rename', 'prompt'].includes(command.type)) await this.#options.transport.refresh(sessionId);
    return acknowledgement;
  }

  async remove(sessionId: string): Promise<Removal> {
    const removal = await this.#removeAtOwner(sessionId);
    await this.#options.local?.forgetFiles(sessionId);
    return removal;
  }

  async #removeAtOwner(sessionId: string): Promise<Removal> {
    const { journal, directory, transport } = this.#options;
    let owner = '';
    const placement = await readPlacement(journal, sessionId);
    try {
      const removal = await this.#machines.callOwner(sessionId, 'remove', (machine) => {
        owner = machine;
        return [sessionId];
      });
      if (placement?.origin)
        await this.#machines
          .call(placement.origin.worker, 'dropBranches', { ...publicPart(placement), worktree: placement.worktree })
          .catch(() => {});
      return removal;
    } catch (error) {
      // If the worker does come back, it finds that it has lost the session, and ends the agent.
      if (!(error instanceof WorkerAway) || this.#machines.isReady(owner)) throw error;
      const isListed = this.#machines.workers.some(({ name }) => name === owner);
      if (isListed && placement?.shelved?.uncommitted)
        throw new HubError(
          ErrorCode.conflict,
          `The session is archived with uncommitted files, which only ${owner} can save. Delete it once ${owner} is back, or removed.`,
        );
      await directory.remove(sessionId);
      await journal.remove(sessionId);
      return { away: owner };
    } finally {
      await transport.refresh(sessionId);
    }
  }

  work: Host['work'] = async (sessionId, name, params, sender) => {
    const { journal, transport } = this.#options;
    const machines = this.#machines;
    const placement = name === 'land' ? await readPlacement(journal, sessionId) : undefined;
    const origin = placement?.origin;
    if (origin && origin.worker !== machineOf(placement))
      return machines.withoutCommands(sessionId, () => {
        this.#landingOn.set(sessionId, origin.worker);
        return landAtOrigin(machines, placement, origin, params as WorkParams<'land'>, sender).finally(() =>
          this.#landingOn.delete(sessionId),
        );
      }) as never;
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
    return this.#options.local?.realPaths(folder) ?? [...(await this.#followOn(this.#machines.ready, folder)).values()];
  }

  /** Where a typed folder leads, by the name of each worker that has it and allows it. */
  async #followOn(workers: WorkerEntry[], folder: string): Promise<Map<string, string>> {
    const paths = new Map<string, string>();
    const asked = workers.map(async ({ name }) => paths.set(name, (await this.folders(folder, name)).path));
    await Promise.race([Promise.allSettled(asked), sleep(FOLLOW_MS, undefined, { ref: false })]);
    return paths;
  }

  /** A prompt runs once however often it is sent. If it has been stored, the journal says so even while its worker is away. */
  async #confirm(sessionId: string, promptId: string, send: () => Promise<Acknowledgement>, first: unknown) {
    const { journal } = this.#options;
    let failure = first;
    if (!isPassing(failure) || failure instanceof Undelivered) throw failure;
    const attempt = async (): Promise<Acknowledgement> => {
      const json = await journal.attachment(sessionId, receiptName(promptId));
      if (json) return { receipt: JSON.parse(json), seq: (await stateAt(journal, sessionId)).seq };
      if (failure instanceof WorkerAway) throw failure;
      return send().catch((error) => {
        // One that may yet run is never reported as not sent.
        if (!hasCode(failure, ErrorCode.held) || !isPassing(error)) failure = error;
        throw failure;
      });
    };
    return withRetry(attempt, {
      ...STORAGE_RETRY,
      retries: (error) => isPassing(error) && !(error instanceof WorkerAway),
    });
  }

  #place(needs: Needs, except?: string): WorkerEntry {
    const workers = this.#machines.workers.filter(({ name }) => name !== except);
    return place(workers, needs, (name) => this.#starting.get(name) ?? 0);
  }

  async #fresh(creating: Promise<string>): Promise<string> {
    const id = await creating;
    await this.#options.transport.refresh(id);
    return id;
  }
}
