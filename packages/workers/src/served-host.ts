import { randomUUID } from 'node:crypto';
import { realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import {
  type Adoption,
  type Author,
  type Caller,
  ErrorCode,
  failureOf,
  HubError,
  InFlight,
  type NewSession,
  type Origin,
  type Placement,
  type Remark,
  standingWarning,
  withRetry,
} from '@acphub/protocol';
import type { MachineHost } from './machines.ts';
import { isWithin } from './placement.ts';
import {
  type Call,
  type Reply,
  START_RETRY,
  WORKER_PROTOCOL,
  type WorkerCalls,
  type WorkerEntry,
  type WorkerTransport,
} from './transport.ts';

const HAND_OVER_MS = 8000;
/** Longer than a gateway waits for a worker that it has lost. */
const REPLY_KEPT_MS = 180_000;

/** Expands a path as the host will, so that the path which is checked is the one which is used. */
const withHome = (path: string) => resolve(path.replace(/^~(?=\/|$)/, homedir()));

export interface WorkerHost extends MachineHost {
  /** `warning` is shown at the start of the session. */
  create(session: NewSession, caller?: Caller, warning?: Remark): Promise<string>;
  adopt(conversation: Adoption, by: Author, caller?: Caller, allow?: (cwd: string) => Promise<void>): Promise<string>;
  recover(): Promise<void>;
}

export interface WorkerOptions
  extends Pick<WorkerEntry, 'name' | 'holder' | 'labels' | 'capacity' | 'folders' | 'version'> {
  /** Lets clients' stdio MCP servers run here, which is to let them run any command. */
  allowStdioMcp: boolean;
  /** Lets a project bring its setup command along from the hub's machine. */
  allowSetup?: boolean;
  /** Whether it is draining, which lasts through a restart. */
  draining?: boolean;
  onDrain?(draining: boolean): void;
}

/** Serves a host to gateways. They are not trusted to have checked what this machine allows. */
export function serveWorker(
  transport: WorkerTransport,
  host: WorkerHost,
  { allowStdioMcp, allowSetup, draining = false, onDrain, ...given }: WorkerOptions,
) {
  const { name, folders } = given;
  const identity = { ...given, state: 'ready', protocol: WORKER_PROTOCOL, process: randomUUID() } as const;
  const underWay = new InFlight();
  const replies = new Map<string, Promise<Reply>>();
  let serving = false;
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

  async function allowed(origin: Origin): Promise<Origin> {
    if (origin.worker === name) await assertAllowed(origin.project);
    return allowSetup ? origin : { ...origin, setup: undefined };
  }

  const withAllowedOrigin = async (placement: Placement): Promise<Placement> => ({
    ...placement,
    origin: placement.origin && (await allowed(placement.origin)),
  });

  /** For work that changes this worker's load, which gateways place sessions by. */
  async function announced<Result>(work: Promise<Result>): Promise<Result> {
    const result = await work;
    await transport.announce();
    return result;
  }

  const { shipping } = host;
  const calls: WorkerCalls = {
    ...shipping,
    knock: async () => {},
    expectParcel: async (sessionId, origin, offer) => shipping.expectParcel(sessionId, await allowed(origin), offer),
    async arrive(placement, departure) {
      assertTakingWork();
      return shipping.arrive(placement, { ...departure, origin: await allowed(departure.origin) });
    },
    async landOffer(placement, offer, params, by) {
      return shipping.landOffer(await withAllowedOrigin(placement), offer, params, by);
    },
    dropBranches: async (placement) => shipping.dropBranches(await withAllowedOrigin(placement)),
    settle: (...args) => announced(shipping.settle(...args)),
    wake: (sessionId) => announced(shipping.wake(sessionId)),
    checkLogin: (agent) => host.checkLogin(agent),
    async create(typed, caller) {
      assertTakingWork();
      const session = { ...typed, cwd: withHome(typed.cwd) };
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
      return announced(host.fork(sessionId, by, options));
    },
    async conversations() {
      const { conversations: all, problems } = await host.conversations();
      const permitted = await Promise.all(all.map(({ cwd }) => allows(cwd)));
      return {
        conversations: all.flatMap((conversation, index) =>
          permitted[index] ? { ...conversation, worker: name } : [],
        ),
        problems: problems.map((problem) => `On ${name}: ${problem}`),
      };
    },
    async adopt(conversation, by) {
      assertTakingWork();
      return host.adopt(conversation, by, {}, assertAllowed);
    },
    async command(sessionId, command) {
      if (['prompt', 'retry', 'resume'].includes(command.type)) assertTakingWork();
      if (command.type === 'equip')
        throw new HubError(ErrorCode.forbidden, `Only ${name}'s own configuration says what its agents run with.`);
      return host.command(sessionId, { ...command, callerEnv: undefined });
    },
    remove: (sessionId) => announced(host.remove(sessionId)),
    async work(sessionId, operation, params, { by }) {
      if ('cwd' in params) await assertAllowed(withHome(String(params.cwd)));
      if ('handOver' in params && params.handOver) assertTakingWork();
      return host.work(sessionId, operation, params, { by });
    },
    async folders(wanted) {
      if (!wanted && folders.length > 1)
        return { path: '', folders: folders.map((path) => ({ name: path, path, repository: false })), more: 0 };
      const path = wanted ? withHome(wanted) : (folders[0] as string);
      await assertAllowed(path);
      const listing = await host.folders(path);
      return { ...listing, parent: listing.parent && isWithin(folders, listing.parent) ? listing.parent : undefined };
    },
    async realPaths(folder) {
      const path = await realpath(withHome(folder)).catch(() => undefined);
      return path && isWithin(folders, path) ? [path] : [];
    },
    async drain(wanted) {
      draining = wanted;
      onDrain?.(wanted);
      await transport.announce();
    },
  };

  async function run({ name: method, args }: Call): Promise<Reply> {
    try {
      if (!Object.hasOwn(calls, method))
        throw new HubError(ErrorCode.methodNotFound, `The worker ${name} cannot "${method}". Upgrade it.`);
      // JSON has made null of every argument that was left out.
      return {
        result: await Reflect.apply(
          calls[method],
          calls,
          args.map((arg) => arg ?? undefined),
        ),
      };
    } catch (error) {
      return { error: failureOf(error) };
    }
  }

  function answer(call: Call): Promise<Reply> {
    const { ticket, harmless } = call;
    const begun = replies.get(ticket);
    if (begun || !serving) return begun ?? Promise.resolve({ notBegun: true });
    const reply = underWay.track(run(call));
    replies.set(ticket, reply);
    const forget = () => replies.delete(ticket);
    void reply.then(() => (harmless ? forget() : setTimeout(forget, REPLY_KEPT_MS).unref()));
    return reply;
  }

  async function start() {
    await transport.join(describe, answer);
    await withRetry(() => host.recover(), START_RETRY);
    serving = true;
    await transport.announce();
  }

  return {
    started: start(),
    stop() {
      serving = false;
    },
    /** Stops at a moment when no call is half done. Gateways wait a little for a worker that is listed and does not answer. */
    async handOver() {
      await underWay.quiet(HAND_OVER_MS);
      serving = false;
    },
  };
}
