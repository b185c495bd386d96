import { randomUUID } from 'node:crypto';
import { rm, stat } from 'node:fs/promises';
import { historyOf } from '@acphub/agents';
import {
  type Adoption,
  type Author,
  type Caller,
  ErrorCode,
  type Failure,
  HubError,
  initialState,
  type Maker,
  type NewSession,
  nextPrompt,
  type Remark,
  type Removal,
  type SessionState,
  standingWarning,
  stateAt,
  summarize,
} from '@acphub/protocol';
import { type SessionEdges, settingsFor, wireLogPath } from '../edges.ts';
import type { SessionRegistry } from '../runtime/session-registry.ts';
import { defaultAgentOf, findProfile } from '../settings.ts';
import { readSpec, type SessionSpec, writeSpec } from '../spec.ts';
import { appendEvents, appendStoredTurns, copyParentHistory } from './copied-history.ts';
import { findConversation } from './imports.ts';
import { addWorktree, removeWorktree } from './worktrees.ts';

const DELETED: Failure = { code: ErrorCode.notFound, message: 'The session was deleted.' };
const START = { seq: 0, state: initialState };

async function assertFolder(path: string) {
  if ((await stat(path).catch(() => undefined))?.isDirectory()) return;
  throw new HubError(ErrorCode.invalidParams, `${path} is not a folder. Give the path of one that exists.`);
}

/** Makes sessions, new or from other history, and removes them. */
export class Library {
  readonly #edges: SessionEdges;
  readonly #sessions: SessionRegistry;

  constructor(edges: SessionEdges, sessions: SessionRegistry) {
    this.#edges = edges;
    this.#sessions = sessions;
  }

  async create(
    { agent: wanted, cwd, additionalDirectories, mcpServers, wireLog, worktree }: NewSession,
    caller: Caller = {},
    warning?: Remark,
  ): Promise<string> {
    const { journal, folders, environments } = this.#edges;
    const settings = await settingsFor(this.#edges, caller);
    const { name: agent } = findProfile(settings, wanted ?? defaultAgentOf(settings));
    await Promise.all([cwd, ...additionalDirectories].map(assertFolder));
    const identity = this.#newIdentity(caller.person);
    const place = worktree
      ? await addWorktree(cwd, folders.worktrees, identity.id, await environments.ofCaller(caller.env))
      : { cwd };
    const env = caller.env && (await environments.replace(identity.id, caller.env));
    const spec = {
      ...identity,
      ...place,
      agent,
      additionalDirectories,
      mcpServers,
      wireLog,
      env,
      needsTrust: caller.unattended,
    };
    return this.#establish(spec, {
      wake: true,
      seed: warning && (() => appendEvents(journal, spec.id, START, [warning])),
    });
  }

  async fork(parentId: string, by: Author): Promise<string> {
    const { journal } = this.#edges;
    await this.#sessions.takeUpTerminalTurns(parentId);
    const [parentSpec, parent] = await Promise.all([readSpec(journal, parentId), stateAt(journal, parentId)]);
    if (parent.state.turn || nextPrompt(parent.state)) {
      throw new HubError(
        ErrorCode.conflict,
        'A session cannot be forked during a turn. Wait for it to end, or cancel it.',
      );
    }
    const spec = { ...parentSpec, ...this.#newIdentity(by) };
    this.#edges.environments.copy(parentId, spec.id);
    return this.#establish(spec, { wake: true, seed: () => copyParentHistory(journal, parentId, parent, spec.id, by) });
  }

  async adopt(
    adoption: Adoption,
    by: Author,
    caller: Caller = {},
    allow = async (_cwd: string) => {},
  ): Promise<string> {
    const { journal, keeper, environments } = this.#edges;
    const settings = await settingsFor(this.#edges, caller);
    if (adoption.agent) findProfile(settings, adoption.agent);
    const { agent, nativeId, title, cwd, folderGone } = await findConversation(
      this.#edges,
      settings.profiles,
      adoption,
    );
    await allow(cwd);

    const identity = this.#newIdentity(by);
    const env = caller.env && (await environments.replace(identity.id, caller.env));
    const spec = { ...identity, agent, cwd, additionalDirectories: [], mcpServers: [], env };
    const profile = findProfile(settings, agent);
    const turns = historyOf(profile)?.read({ profile, lineage: keeper.hubLineage, nativeId, cwd }) ?? [];
    const seed = async () => {
      const seeded = await appendStoredTurns(journal, spec, START, turns, by, (step) => {
        step.absorb({ type: 'titled', title });
        step.absorb({ type: 'memory_changed', memory: { conversationId: nativeId } });
      });
      const gone = standingWarning(
        `The folder ${cwd} is gone`,
        'The history can be read. Restore the folder before you send a prompt.',
      );
      return folderGone ? appendEvents(journal, spec.id, seeded, [gone]) : seeded.state;
    };
    // The agent stays asleep, so that its own files are untouched until someone prompts.
    return this.#establish(spec, { wake: false, seed });
  }

  remove(id: string): Promise<Removal> {
    const { journal, directory, folders, environments, marks } = this.#edges;
    return this.#sessions.end(id, DELETED, async () => {
      const { cwd, worktree, conversationId } = (await directory.get(id)) ?? {};
      await journal.remove(id);
      await directory.remove(id);
      await rm(wireLogPath(folders, id), { force: true });
      environments.forget(id);
      this.#edges.alarms.set(id, undefined);
      if (conversationId) marks.add('conversation', conversationId);
      // A fork works in its parent's worktree.
      if (!worktree || (await directory.list({ cwd, unlisted: true, limit: 1 })).length > 0) return {};
      return removeWorktree(worktree, await environments.ofCaller(undefined));
    });
  }

  #newIdentity(maker: Maker | undefined) {
    const createdBy = maker && { id: maker.id, name: maker.name };
    return { id: randomUUID(), createdAt: Date.now(), createdBy, worker: this.#edges.worker };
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
      if (wake) await this.#sessions.request(spec.id, { type: 'wake' });
      return spec.id;
    } catch (error) {
      await this.remove(spec.id).catch((err) =>
        log.error({ session: spec.id, err }, 'could not remove a failed session'),
      );
      throw error;
    }
  }
}
