import type { McpServer } from '@agentclientprotocol/sdk/unstable';
import type { Acknowledgement, Command } from './commands.ts';
import type { Env } from './environment.ts';
import type { Move, SessionEvent } from './events.ts';
import type { Progress, WorkerInfo, WorkerSettings } from './machines.ts';
import type { Author, Invitation } from './people.ts';
import type { SessionState } from './state.ts';
import type { ListQuery, Maker, SessionSummary } from './summary.ts';
import type { FolderListing, WorkOperation, WorkParams, WorkResult, WorktreeRemains } from './work.ts';

export type Unsubscribe = () => void;

/** Consecutive events of one session. The first has the sequence number `after + 1`. */
export interface Slice {
  after: number;
  events: SessionEvent[];
}

export interface Checkpoint {
  seq: number;
  state: SessionState;
}

/** Everything in a commit is stored, or nothing is. */
export interface Commit {
  events: SessionEvent[];
  /** Named texts that are read on demand. A name that exists is overwritten. */
  attachments?: Map<string, string>;
  /** The state after `events`. */
  checkpoint?: SessionState;
}

export interface Journal {
  /** Tells this journal from another, so that a position from elsewhere is never mistaken for one of ours. */
  readonly id: string;
  /** Fails with `conflict` unless the session ends at `expectedSeq`. Resolves to the size of the events and the checkpoint. */
  append(sessionId: string, commit: Commit, expectedSeq: number): Promise<number>;
  /** About `bytes` of events that follow `after`: at least one, if there is one. */
  read(sessionId: string, after: number, bytes: number): Promise<Slice>;
  /** About `bytes` of events that end at `through`. */
  readBack(sessionId: string, through: number, bytes: number): Promise<Slice>;
  /** Every event that follows `after`, once and in order, as it is committed. */
  follow(sessionId: string, after: number, listener: (slice: Slice) => void): Unsubscribe;
  checkpoint(sessionId: string, atOrBefore: number): Promise<Checkpoint | undefined>;
  attachment(sessionId: string, name: string): Promise<string | undefined>;
  remove(sessionId: string): Promise<void>;
}

/** As much of the journal as a host needs. */
export type HostJournal = Omit<Journal, 'id' | 'follow'>;

export interface NewSession {
  agent?: string;
  cwd: string;
  additionalDirectories: string[];
  mcpServers: McpServer[];
  name?: string;
  worktree?: boolean;
  /** Either of these asks for a worktree too: what it begins from, and the name of its new branch. */
  base?: string;
  branch?: string;
  wireLog?: boolean;
  /** The worker to run on, or labels that it must have. */
  worker?: string;
  labels?: Record<string, string>;
  /** `cwd` is the worker's own folder, even if the hub's machine has a repository at that path. */
  inPlace?: boolean;
}

/** What the gateway knows about the client that asks. */
export interface Caller {
  /** Its environment, if it runs on the session's machine. */
  env?: Env;
  /** The client makes sessions unasked, as an editor does. So its making one is no sign that a person trusts the project. */
  unattended?: boolean;
  person?: Maker;
  /** The new session moves to another machine at once, so its agent does not start on this one. */
  leaving?: Move;
  onProgress?(progress: Progress): void;
}

export interface ForkOptions {
  /** The number of the last turn that the fork has. */
  at?: number;
  name?: string;
}

export type Sender = Pick<Command, 'by' | 'callerEnv'>;

/** A conversation that an agent had outside the hub. */
export interface Conversation {
  agent: string;
  nativeId: string;
  title: string;
  cwd: string;
  updatedAt: number;
  folderGone?: boolean;
  worker?: string;
}

export interface Conversations {
  conversations: Conversation[];
  /** Why some agents' conversations are not listed. */
  problems: string[];
}

export type Adoption = Pick<Conversation, 'nativeId' | 'worker'> & { agent?: string };

export interface Removal extends WorktreeRemains {
  /** There was no such session. */
  absent?: boolean;
  /** The worker that could not be reached, and so keeps the session's files. */
  away?: string;
}

/** The workers that are linked to one hub, rather than reached through NATS. */
export interface Roster {
  /** The token is good once. */
  invite(name: string, lifeMs: number): { token: string; expiresAt: number };
  /** Resolves once the worker has joined. `env` is where the user's ssh finds its agent. */
  addThroughSsh(name: string, ssh: string, settings: WorkerSettings, env?: Env): Promise<void>;
  remove(name: string): void;
}

/** The machines that run a hub's sessions. */
export interface Fleet {
  /** Whether the hub's own machine is one of them. */
  readonly hasLocal: boolean;
  /** Empty for a hub that has only its own machine. */
  workers(): Promise<WorkerInfo[]>;
  drain(name: string, draining: boolean): Promise<void>;
  /**
   * Resolves once the move is recorded, to the chosen machine and a promise for the move's end. Without `to`, any
   * machine that fits is chosen.
   */
  move(
    sessionId: string,
    to: string | undefined,
    by: Author,
    caller: Caller,
  ): Promise<{ to: string; done: Promise<void> }>;
}

export interface AgentInfo {
  name: string;
  installed: boolean;
  isDefault: boolean;
  /** How to install it, and how to log in. */
  install?: string;
  login?: string;
}

/** Runs sessions. Commands for one session take effect in the order of the calls. */
export interface Host {
  agents(caller?: Caller): Promise<AgentInfo[]>;
  /** Starts the agent and ends it again. Fails, saying what to do, unless it is logged in. */
  checkLogin(agent: string, caller?: Caller): Promise<void>;
  /** Resolves to the session's id once its agent is ready. */
  create(session: NewSession, caller?: Caller): Promise<string>;
  fork(sessionId: string, by: Author, options?: ForkOptions): Promise<string>;
  /** The latest conversations that could be adopted. */
  conversations(worker?: string, caller?: Caller): Promise<Conversations>;
  adopt(conversation: Adoption, by: Author, caller?: Caller): Promise<string>;
  command(sessionId: string, command: Command): Promise<Acknowledgement>;
  remove(sessionId: string): Promise<Removal>;
  work<Name extends WorkOperation>(
    sessionId: string,
    name: Name,
    params: WorkParams<Name>,
    sender: Sender,
  ): Promise<WorkResult<Name>>;
  /** The folders in a folder, by default the user's home. */
  folders(path?: string, worker?: string): Promise<FolderListing>;
  /** Where a typed folder leads, with `~` and links followed: on the hub's machine, or else on each worker. */
  realPaths(folder: string): Promise<string[]>;
}

/** Someone who is attached to a session: whether a person `looks` at it, and whether this client `answers` its requests. */
export interface Watcher {
  name: string;
  looks: boolean;
  answers: boolean;
}

/** A browser's subscription to Web Push, made with one person's invitation or token. */
export interface PushDevice {
  credential: string;
  owner: boolean;
  endpoint: string;
  keys: { p256dh: string; auth: string };
}

export interface PushSettings {
  /** The hub's VAPID keys, which every subscription is tied to. */
  keys?: { publicKey: string; privateKey: string };
  devices: PushDevice[];
}

export type DirectoryChange =
  | { type: 'session'; summary: SessionSummary }
  | { type: 'session_removed'; id: string }
  | { type: 'presence'; id: string }
  | { type: 'invitation_revoked'; id: string };

export interface Directory {
  put(summary: SessionSummary): Promise<void>;
  get(id: string): Promise<SessionSummary | undefined>;
  /** Listed sessions, the latest first. */
  list(query: ListQuery): Promise<SessionSummary[]>;
  /** Removes the session and the invitations to it. */
  remove(id: string): Promise<void>;

  /** Runs `work` under a lock on a session name, across all gateways. By then `list` shows what earlier holders did. */
  withName<Result>(name: string, work: () => Promise<Result>): Promise<Result>;

  /** A session is unsettled while it has an actor or a queue. Those are the ones to visit after a restart. */
  markUnsettled(id: string, unsettled: boolean): Promise<void>;
  unsettled(): Promise<string[]>;

  /** Who is attached to a session through this gateway, and through all of them. */
  setPresence(id: string, watchers: Watcher[]): Promise<void>;
  presence(id: string): Promise<Watcher[]>;

  invite(invitation: Invitation, tokenHash: string): Promise<void>;
  invitation(tokenHash: string): Promise<Invitation | undefined>;
  invitations(): Promise<Invitation[]>;
  revoke(id: string): Promise<boolean>;

  push(): Promise<PushSettings>;
  /** `change` is called again if another gateway changes the settings first. */
  changePush(change: (settings: PushSettings) => PushSettings): Promise<PushSettings>;

  /** True for exactly one caller per session and key. */
  claimNotification(id: string, key: string): Promise<boolean>;

  watch(listener: (change: DirectoryChange) => void): Unsubscribe;
}

/** As much of the directory as a host needs. */
export type HostDirectory = Pick<Directory, 'put' | 'get' | 'list' | 'remove' | 'markUnsettled' | 'unsettled'>;

/** The part of pino that packages use. */
export type Log = Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>;
