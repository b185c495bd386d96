import { realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Adoption,
  type Author,
  type Caller,
  type Directory,
  ErrorCode,
  type Host,
  HubError,
  InFlight,
  KeyedQueue,
  type NewSession,
  type Remark,
  sessionNotFound,
  standingWarning,
  withRetry,
} from '@acphub/protocol';
import { isWithin } from './placement.ts';
import { START_RETRY, type WorkerCalls, type WorkerEntry, type WorkerTransport } from './transport.ts';

const HAND_OVER_MS = { serving: 8000, last: 1500 };

export interface WorkerHost extends Host {
  readonly load: { live: number; busy: number };
  /** `warning` is shown at the start of the session. */
  create(session: NewSession, caller?: Caller, warning?: Remark): Promise<string>;
  adopt(conversation: Adoption, by: Author, caller?: Caller, allow?: (cwd: string) => Promise<void>): Promise<string>;
  recover(): Promise<void>;
}

export interface WorkerOptions extends Pick<WorkerEntry, 'name' | 'holder' | 'labels' | 'capacity' | 'folders'> {
  /** Lets clients' stdio MCP servers run here, which is to let them run any command. */
  allowStdioMcp: boolean;
  /** Whether it is draining, which lasts through a restart. */
  draining?: boolean;
  onDrain?(draining: boolean): void;
}

/** Serves a host to gateways. They are not trusted to have checked what this machine allows. */
export async function serveWorker(
  transport: WorkerTransport,
  directory: Directory,
  host: WorkerHost,
  { allowStdioMcp, draining = false, onDrain, ...identity }: WorkerOptions,
) {
  const { name, folders } = identity;
  const queues = new KeyedQueue();
  const underWay = new InFlight();
  let offered: Pick<WorkerEntry, 'agents' | 'defaultAgent'> = { agents: [], defaultAgent: 'demo' };

  async function describe() {
    // A mistake in the configuration must not look like the worker's death.
    const agents = await host.agents().catch(() => undefined);
    const installed = agents?.filter(({ installed }) => installed).map((agent) => agent.name);
    if (installed)
      offered = { agents: installed, defaultAgent: agents?.find(({ isDefault }) => isDefault)?.name ?? 'demo' };
    return { ...identity, ...offered, ...host.load, draining };
  }

  const allows = async (path: string) => isWithin(folders, await realpath(path).catch(() => path));
  async function assertAllowed(path: string) {
    if (await allows(path)) return;
    throw new HubError(
      ErrorCode.forbidden,
      `The worker ${name} does not allow ${path}, only ${folders.join(', ')}. Start it with --folder to allow more.`,
    );
  }

  function assertTakingWork() {
    if (draining)
      throw new HubError(
        ErrorCode.conflict,
        `The worker ${name} is draining. Wait for it, or run \`acphub workers drain ${name} --undo\`.`,
      );
  }

  async function assertOurs(sessionId: string) {
    if ((await directory.get(sessionId))?.worker !== name) throw sessionNotFound(sessionId);
  }

  async function announced<Result>(work: Promise<Result>): Promise<Result> {
    const result = await work;
    await transport.announce();
    return result;
  }

  await transport.join(describe);
  await withRetry(() => host.recover(), START_RETRY);
  await transport.announce();
  const calls: WorkerCalls = {
    checkLogin: (agent) => host.checkLogin(agent),
    async create(session, caller) {
      assertTakingWork();
      await Promise.all([session.cwd, ...session.additionalDirectories].map(assertAllowed));
      const refused = allowStdioMcp ? [] : session.mcpServers.filter((server) => 'command' in server);
      const mcpServers = session.mcpServers.filter((server) => !(refused as unknown[]).includes(server));
      const text = `The worker ${name} runs no commands from clients, so it left out: ${refused.map((server) => server.name).join(', ')}. Start it with --allow-stdio-mcp to allow them.`;
      return announced(
        host.create(
          { ...session, mcpServers },
          { unattended: caller?.unattended, person: caller?.person },
          refused.length > 0 ? standingWarning('MCP servers were left out', text) : undefined,
        ),
      );
    },
    async fork(sessionId, by, options) {
      assertTakingWork();
      await assertOurs(sessionId);
      return announced(host.fork(sessionId, by, options));
    },
    async conversations() {
      const { conversations: all, problems } = await host.conversations();
      const allowed = await Promise.all(all.map(({ cwd }) => allows(cwd)));
      return {
        conversations: all.flatMap((conversation, index) => (allowed[index] ? { ...conversation, worker: name } : [])),
        problems: problems.map((problem) => `On ${name}: ${problem}`),
      };
    },
    async adopt(conversation, by) {
      assertTakingWork();
      return host.adopt(conversation, by, {}, assertAllowed);
    },
    async command(sessionId, command) {
      const { reply } = await queues.run(sessionId, async () => {
        await assertOurs(sessionId);
        if (['prompt', 'retry', 'resume'].includes(command.type)) assertTakingWork();
        if (command.type === 'equip')
          throw new HubError(ErrorCode.forbidden, `Only ${name}'s own configuration says what its agents run with.`);
        return { reply: host.command(sessionId, { ...command, callerEnv: undefined }) };
      });
      return reply;
    },
    async remove(sessionId) {
      await assertOurs(sessionId);
      return announced(host.remove(sessionId));
    },
    async work(sessionId, operation, params, { by }) {
      await assertOurs(sessionId);
      if ('cwd' in params) await assertAllowed(String(params.cwd));
      if ('handOver' in params && params.handOver) assertTakingWork();
      return host.work(sessionId, operation, params, { by });
    },
    async folders(wanted) {
      if (!wanted && folders.length > 1)
        return { path: '', folders: folders.map((path) => ({ name: path, path, repository: false })), more: 0 };
      const path = wanted?.replace(/^~(?=\/|$)/, homedir()) || (folders[0] as string);
      await assertAllowed(path);
      const listing = await host.folders(path);
      return { ...listing, parent: listing.parent && isWithin(folders, listing.parent) ? listing.parent : undefined };
    },
    async drain(wanted) {
      draining = wanted;
      onDrain?.(wanted);
      await transport.announce();
    },
  };
  const stop = transport.answer(name, calls, underWay);
  return {
    stop,
    /** Stops at a moment when no call is half done. Gateways wait a little for a worker that is listed and does not answer. */
    async handOver() {
      await underWay.quiet(HAND_OVER_MS.serving);
      await Promise.race([stop(), sleep(HAND_OVER_MS.last)]);
      await underWay.quiet(HAND_OVER_MS.last);
    },
  };
}
