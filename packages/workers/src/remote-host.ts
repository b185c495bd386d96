import {
  type Acknowledgement,
  type Adoption,
  type AgentInfo,
  type Author,
  type Caller,
  type Command,
  type Conversations,
  type Directory,
  ErrorCode,
  type Fleet,
  type FolderListing,
  type ForkOptions,
  type Host,
  HubError,
  isUnavailable,
  KeyedQueue,
  type NewSession,
  type Removal,
  sessionNotFound,
  type WorkerInfo,
  withRetry,
} from '@acphub/protocol';
import { place } from './placement.ts';
import { type GatewayTransport, Undelivered, type WorkerCalls, type WorkerEntry } from './transport.ts';

/** A command is answered once it is committed; anything else may have to wait for an agent to start. */
const COMMAND_MS = 10_000;
const AGENT_MS = 180_000;
/** A landing runs the project's hooks. */
const WORK_MS = 290_000;
const RETRY_MS = 1000;
const RESTART_RETRY = { waitMs: 50, tries: 60 };

/** A gateway's host: it finds the worker, and passes everything on. */
export class RemoteHost implements Host, Fleet {
  readonly #transport: GatewayTransport;
  readonly #directory: Directory;
  readonly #queues = new KeyedQueue();
  readonly #starting = new Map<string, number>();

  constructor(transport: GatewayTransport, directory: Directory) {
    this.#transport = transport;
    this.#directory = directory;
  }

  get #workers(): WorkerEntry[] {
    return this.#transport.workers().sort((a, b) => a.name.localeCompare(b.name));
  }

  async workers(): Promise<WorkerInfo[]> {
    return this.#workers.map(({ holder: _, defaultAgent: __, busy: ___, ...info }) => info);
  }

  drain(name: string, draining: boolean): Promise<void> {
    return this.#call(name, AGENT_MS, 'drain', draining);
  }

  async agents(): Promise<AgentInfo[]> {
    const workers = this.#workers;
    const names = new Set(workers.flatMap(({ agents }) => agents));
    return [...names].map((name) => ({ name, installed: true, isDefault: name === workers[0]?.defaultAgent }));
  }

  async checkLogin(agent: string): Promise<void> {
    const workers = this.#workers.filter(({ agents }) => agents.includes(agent));
    if (workers.length === 0)
      throw new HubError(ErrorCode.invalidParams, `No worker has the agent "${agent}". See \`acphub workers\`.`);
    await Promise.all(workers.map(({ name }) => this.#call(name, AGENT_MS, 'checkLogin', agent)));
  }

  async create(session: NewSession, { unattended, person }: Caller = {}): Promise<string> {
    const starting = (name: string) => this.#starting.get(name) ?? 0;
    const { name } = place(this.#workers, session, starting);
    this.#starting.set(name, starting(name) + 1);
    try {
      return await this.#fresh(this.#call(name, AGENT_MS, 'create', session, { unattended, person }));
    } finally {
      this.#starting.set(name, starting(name) - 1);
    }
  }

  async fork(sessionId: string, by: Author, options: ForkOptions = {}): Promise<string> {
    return this.#fresh(this.#call(await this.#workerOf(sessionId), AGENT_MS, 'fork', sessionId, by, options));
  }

  async conversations(only?: string): Promise<Conversations> {
    const names = only === undefined ? this.#workers.map(({ name }) => name) : [only];
    const lists = await Promise.all(names.map((name) => this.#call(name, AGENT_MS, 'conversations')));
    return {
      conversations: lists.flatMap(({ conversations }) => conversations).sort((a, b) => b.updatedAt - a.updatedAt),
      problems: lists.flatMap(({ problems }) => problems),
    };
  }

  async adopt(conversation: Adoption, by: Author): Promise<string> {
    const worker =
      conversation.worker ??
      (await this.conversations()).conversations.find(({ nativeId }) => nativeId === conversation.nativeId)?.worker;
    if (!worker)
      throw new HubError(
        ErrorCode.notFound,
        `No worker has a conversation "${conversation.nativeId}". List the ones to import.`,
      );
    return this.#fresh(this.#call(worker, AGENT_MS, 'adopt', conversation, by));
  }

  async command(sessionId: string, command: Command): Promise<Acknowledgement> {
    const timeout = command.type === 'configure' ? AGENT_MS : COMMAND_MS;
    // The session's queue is held until the call is sent, not until it is answered, unless it has to be sent again.
    const { reply } = await this.#queues.run(sessionId, async () => {
      const worker = await this.#workerOf(sessionId);
      const sent = this.#transport.call(worker, 'command', [sessionId, command], timeout) as Promise<Acknowledgement>;
      const again = () => this.#call(worker, timeout, 'command', sessionId, command);
      return {
        reply: sent.catch((error) =>
          error instanceof Undelivered ? this.#queues.run(sessionId, again) : Promise.reject(error),
        ),
      };
    });
    const acknowledgement = await (command.type === 'prompt' ? this.#confirm(sessionId, command, reply) : reply);
    // A script names a session, and then addresses it by that name.
    if (command.type === 'rename' || command.type === 'prompt') await this.#transport.refresh(sessionId);
    return acknowledgement;
  }

  async remove(sessionId: string): Promise<Removal> {
    const removal = await this.#call(await this.#workerOf(sessionId), AGENT_MS, 'remove', sessionId);
    await this.#transport.refresh(sessionId);
    return removal;
  }

  work: Host['work'] = async (sessionId, name, params, { by }) => {
    const result = await this.#call(await this.#workerOf(sessionId), WORK_MS, 'work', sessionId, name, params, { by });
    if (name === 'archive' || name === 'relocate') await this.#transport.refresh(sessionId);
    return result as never;
  };

  async folders(path = '', worker = this.#workers[0]?.name): Promise<FolderListing> {
    if (worker === undefined)
      throw new HubError(ErrorCode.unavailable, 'No worker is running. Start one with `acphub worker`.');
    return this.#call(worker, COMMAND_MS, 'folders', path);
  }

  /** A prompt whose answer was lost may be running. It runs once however often it is sent, so ask again. */
  async #confirm(sessionId: string, prompt: Command, first: Promise<Acknowledgement>): Promise<Acknowledgement> {
    const deadline = Date.now() + AGENT_MS;
    let unread: Promise<Acknowledgement> | undefined = first;
    const ask = async () =>
      unread ?? this.#call(await this.#workerOf(sessionId), COMMAND_MS, 'command', sessionId, prompt);
    const retries = (error: unknown) => {
      const neverSent = unread && error instanceof Undelivered;
      unread = undefined;
      return !neverSent && isUnavailable(error) && Date.now() <= deadline;
    };
    return withRetry(ask, { waitMs: RETRY_MS, retries, background: true });
  }

  async #fresh(creating: Promise<string>): Promise<string> {
    const id = await creating;
    await this.#transport.refresh(id);
    return id;
  }

  async #workerOf(sessionId: string): Promise<string> {
    const worker = (await this.#directory.get(sessionId))?.worker;
    if (worker === undefined) throw sessionNotFound(sessionId);
    return worker;
  }

  #call<Name extends keyof WorkerCalls>(
    worker: string,
    timeoutMs: number,
    name: Name,
    ...args: Parameters<WorkerCalls[Name]>
  ) {
    // A worker that is listed and does not listen is between two of its processes.
    const retries = (error: unknown) =>
      error instanceof Undelivered && this.#workers.some((each) => each.name === worker);
    const call = () => this.#transport.call(worker, name, args, timeoutMs);
    return withRetry(call, { ...RESTART_RETRY, retries }) as ReturnType<WorkerCalls[Name]>;
  }
}
