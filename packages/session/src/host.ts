import { randomUUID } from 'node:crypto';
import { rm, stat } from 'node:fs/promises';
import { historyOf, isInstalled } from '@acphub/agents';
import {
  type Acknowledgement,
  type Adoption,
  type AgentInfo,
  type Author,
  type Command,
  type Conversation,
  ErrorCode,
  type Failure,
  type Host,
  HubError,
  initialState,
  type NewSession,
  type Removal,
  type SessionState,
  stateAt,
  summarize,
} from '@acphub/protocol';
import { Actors } from './actors.ts';
import { type SessionEdges, wireLogPath } from './live-session.ts';
import { seedFork, seedImport, seedWarning, type Warning } from './seeding.ts';
import { defaultAgentOf, findProfile } from './settings.ts';
import { readSpec, type SessionSpec, writeSpec } from './spec.ts';
import { addWorktree, removeWorktree } from './worktrees.ts';

const DELETED: Failure = { code: ErrorCode.notFound, message: 'The session was deleted.' };
const ALL = Number.MAX_SAFE_INTEGER;
const LISTED_CONVERSATIONS = 200;

async function assertFolder(path: string) {
  if ((await stat(path).catch(() => undefined))?.isDirectory()) return;
  throw new HubError(ErrorCode.invalidParams, `${path} is not a folder. Give the path of one that exists.`);
}

/** Makes, runs and removes sessions on this machine. */
export class LocalHost implements Host {
  readonly #edges: SessionEdges;
  readonly #actors: Actors;

  constructor(edges: SessionEdges) {
    this.#edges = edges;
    this.#actors = new Actors(edges);
  }

  /** How many sessions have an agent running, and how many of those have work under way. */
  get load(): { live: number; busy: number } {
    const states = this.#actors.live.map(({ state }) => state).filter(({ awake }) => awake);
    return { live: states.length, busy: states.filter(({ turn }) => turn).length };
  }

  recover(): Promise<void> {
    return this.#actors.recover();
  }

  close(): Promise<void> {
    return this.#actors.close();
  }

  async agents(): Promise<AgentInfo[]> {
    const settings = this.#edges.settings();
    const defaultAgent = defaultAgentOf(settings);
    return settings.profiles.map((profile) => {
      const { name, install, login } = profile;
      return { name, installed: isInstalled(profile), isDefault: name === defaultAgent, install, login };
    });
  }

  async create(
    { agent: wanted, cwd, additionalDirectories, mcpServers, wireLog, worktree }: NewSession,
    warning?: Warning,
  ): Promise<string> {
    const settings = this.#edges.settings();
    const { name: agent } = findProfile(settings, wanted ?? defaultAgentOf(settings));
    await Promise.all([cwd, ...additionalDirectories].map(assertFolder));
    const identity = this.#newIdentity();
    const place = worktree ? await addWorktree(cwd, this.#edges.folders.worktrees, identity.id) : { cwd };
    const seed = warning && (() => seedWarning(this.#edges.journal, identity.id, warning));
    return this.#establish(
      { ...identity, ...place, agent, additionalDirectories, mcpServers, wireLog },
      { wake: true, seed },
    );
  }

  async fork(parentId: string, by: Author): Promise<string> {
    const { journal } = this.#edges;
    const [parentSpec, parent] = await Promise.all([readSpec(journal, parentId), stateAt(journal, parentId)]);
    if (parent.state.turn || parent.state.queue.length > 0) {
      throw new HubError(
        ErrorCode.conflict,
        'A session cannot be forked during a turn. Wait for it to end, or cancel it.',
      );
    }
    const spec = { ...parentSpec, ...this.#newIdentity() };
    return this.#establish(spec, { wake: true, seed: () => seedFork(journal, parentId, parent, spec.id, by) });
  }

  async conversations(): Promise<Conversation[]> {
    const { settings, hubId, log } = this.#edges;
    const known = new Set(
      (await this.#edges.directory.list({ limit: ALL })).map(({ conversationId }) => conversationId),
    );
    const lists = settings()
      .profiles.filter(isInstalled)
      .map(async (profile) => {
        const found = await historyOf(profile)
          ?.list(profile, hubId, LISTED_CONVERSATIONS + known.size)
          .catch((err) => log.warn({ agent: profile.name, err }, 'could not list conversations'));
        return (found ?? []).map((conversation) => ({ ...conversation, agent: profile.name }));
      });
    // Two profiles of one agent see the same conversations.
    const fresh = (await Promise.all(lists))
      .flat()
      .filter(({ nativeId }) => !known.has(nativeId) && known.add(nativeId));
    return fresh.sort((a, b) => b.updatedAt - a.updatedAt).slice(0, LISTED_CONVERSATIONS);
  }

  async adopt({ agent, nativeId }: Adoption, by: Author, allow = async (_cwd: string) => {}): Promise<string> {
    const { journal, directory, settings, hubId } = this.#edges;
    const twin = (await directory.list({ limit: ALL })).find(({ conversationId }) => conversationId === nativeId);
    if (twin)
      throw new HubError(ErrorCode.conflict, `That conversation is already the session ${twin.id}. Use that one.`);
    const profile = findProfile(settings(), agent);
    const history = historyOf(profile);
    const found = (await history?.list(profile, hubId, ALL))?.find(
      (conversation) => conversation.nativeId === nativeId,
    );
    if (!history || !found)
      throw new HubError(ErrorCode.notFound, `${agent} has no conversation "${nativeId}". List the ones to import.`);
    await allow(found.cwd);

    const spec = { ...this.#newIdentity(), agent, cwd: found.cwd, additionalDirectories: [], mcpServers: [] };
    const seed = () => seedImport(journal, spec.id, { ...found, agent }, history.read(profile, hubId, found), by);
    // The agent stays asleep, so that its own files are untouched until someone prompts.
    return this.#establish(spec, { wake: false, seed });
  }

  command(sessionId: string, command: Command): Promise<Acknowledgement> {
    return this.#actors.request(sessionId, command);
  }

  remove(id: string): Promise<Removal> {
    const { journal, directory, folders } = this.#edges;
    return this.#actors.end(id, DELETED, async () => {
      const { cwd, worktree } = (await directory.get(id)) ?? {};
      await journal.remove(id);
      await directory.remove(id);
      await rm(wireLogPath(folders, id), { force: true });
      // A fork works in its parent's worktree.
      if (!worktree || (await directory.list({ cwd, unlisted: true, limit: 1 })).length > 0) return {};
      return removeWorktree(worktree);
    });
  }

  #newIdentity() {
    return { id: randomUUID(), createdAt: Date.now(), worker: this.#edges.worker };
  }

  /** A session exists only once it is whole: if its history or its agent fails, nothing of it is left. */
  async #establish(
    spec: SessionSpec,
    { wake, seed }: { wake: boolean; seed?: () => Promise<SessionState> },
  ): Promise<string> {
    const { journal, directory, log } = this.#edges;
    try {
      await writeSpec(journal, spec);
      await directory.put(summarize(spec, (await seed?.()) ?? initialState));
      if (wake) await this.#actors.request(spec.id, { type: 'wake' });
      return spec.id;
    } catch (error) {
      await this.remove(spec.id).catch((err) =>
        log.error({ session: spec.id, err }, 'could not remove a failed session'),
      );
      throw error;
    }
  }
}
