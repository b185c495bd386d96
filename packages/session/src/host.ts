import { randomUUID } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { isInstalled } from '@acphub/agents';
import {
  type Acknowledgement,
  type AgentInfo,
  type Command,
  ErrorCode,
  type Failure,
  type Host,
  HubError,
  initialState,
  Lanes,
  type NewSession,
  sessionNotFound,
  stateAt,
  summarize,
} from '@acphub/protocol';
import { LiveSession, type SessionEdges, type SessionSpec } from './live-session.ts';
import type { SessionRequest } from './machine.ts';
import { defaultAgentOf, findProfile } from './settings.ts';

const SPEC = 'spec';

const STOPPED: Failure = {
  code: ErrorCode.unavailable,
  message: 'The hub was stopped during this turn. Send a prompt to go on.',
};
const DELETED: Failure = { code: ErrorCode.notFound, message: 'The session was deleted.' };

async function assertFolder(path: string) {
  if ((await stat(path).catch(() => undefined))?.isDirectory()) return;
  throw new HubError(ErrorCode.invalidParams, `${path} is not a folder. Give the path of one that exists.`);
}

/** Keeps an actor for each session that has something to do, and none for the others. */
export class LocalHost implements Host {
  readonly #edges: SessionEdges;
  readonly #live = new Map<string, LiveSession>();
  /** Reviving, commanding and retiring a session never overlap. */
  readonly #lanes = new Lanes();
  #closing = false;

  constructor(edges: SessionEdges) {
    this.#edges = edges;
  }

  /** Marks the turns that a crash cut off, and takes up the queues that were waiting. */
  async recover(): Promise<void> {
    const ids = await this.#edges.directory.unsettled();
    await Promise.all(ids.map((id) => this.#inBackground(id, () => this.#revive(id))));
  }

  async agents(): Promise<AgentInfo[]> {
    const settings = this.#edges.settings();
    const defaultAgent = defaultAgentOf(settings);
    return settings.profiles.map((profile) => {
      const { name, install, login } = profile;
      return { name, installed: isInstalled(profile), isDefault: name === defaultAgent, install, login };
    });
  }

  async create({ agent: wanted, ...session }: NewSession): Promise<string> {
    const { journal, directory } = this.#edges;
    const settings = this.#edges.settings();
    const { name: agent } = findProfile(settings, wanted ?? defaultAgentOf(settings));
    await Promise.all([session.cwd, ...session.additionalDirectories].map(assertFolder));

    const spec: SessionSpec = { ...session, id: randomUUID(), agent, createdAt: Date.now() };
    await journal.append(spec.id, { events: [], attachments: new Map([[SPEC, JSON.stringify(spec)]]) }, 0);
    try {
      await directory.put(summarize(spec, initialState));
      await this.#request(spec.id, { type: 'wake' });
      return spec.id;
    } catch (error) {
      void this.#inBackground(spec.id, () => this.#remove(spec.id));
      throw error;
    }
  }

  command(sessionId: string, command: Command): Promise<Acknowledgement> {
    return this.#request(sessionId, command);
  }

  remove(sessionId: string): Promise<void> {
    return this.#lanes.run(sessionId, () => this.#remove(sessionId));
  }

  /** Interrupts every turn and ends every agent. Queues are kept for the next start. */
  async close(): Promise<void> {
    this.#closing = true;
    const ids = new Set([...this.#live.keys(), ...this.#lanes.keys()]);
    await Promise.all([...ids].map((id) => this.#inBackground(id, () => this.#retire(id, STOPPED))));
  }

  async #request(id: string, request: SessionRequest): Promise<Acknowledgement> {
    // The lane is held until the actor has the request, not until the agent has answered it.
    const { acknowledged } = await this.#lanes.run(id, async () => {
      const session = await this.#revive(id);
      const repeated = request.type === 'prompt' ? await session.receipt(request.promptId) : undefined;
      return { acknowledged: repeated ?? session.request(request) };
    });
    return acknowledged;
  }

  async #revive(id: string): Promise<LiveSession> {
    if (this.#closing) throw new HubError(ErrorCode.unavailable, 'The hub is stopping. Try again once it is back.');
    const live = this.#live.get(id);
    if (live) return live;

    const { journal, directory } = this.#edges;
    const spec = await journal.attachment(id, SPEC);
    if (spec === undefined) throw sessionNotFound(id);
    await directory.markUnsettled(id, true);
    const session: LiveSession = new LiveSession(JSON.parse(spec), await stateAt(journal, id), this.#edges, () =>
      this.#inBackground(id, () => this.#rest(id, session)),
    );
    this.#live.set(id, session);
    return session;
  }

  async #rest(id: string, session: LiveSession): Promise<void> {
    if (this.#live.get(id) !== session || !(session.resting || session.broken)) return;
    await this.#retire(id, STOPPED);
    // A new actor ends what the broken one left open. One that broke without an agent would only break again.
    if (session.broken && session.state.awake && !this.#closing) await this.#revive(id);
  }

  async #retire(id: string, reason: Failure): Promise<void> {
    const session = this.#live.get(id);
    if (!session) return;
    await session.close(reason);
    this.#live.delete(id);
    if (!session.broken && session.state.queue.length === 0) await this.#edges.directory.markUnsettled(id, false);
  }

  async #remove(id: string): Promise<void> {
    await this.#retire(id, DELETED);
    await this.#edges.journal.remove(id);
    await this.#edges.directory.remove(id);
  }

  async #inBackground(id: string, task: () => Promise<unknown>): Promise<void> {
    await this.#lanes
      .run(id, task)
      .catch((err) => this.#edges.log.error({ session: id, err }, 'could not tend a session'));
  }
}
