import type { McpServer } from '@agentclientprotocol/sdk/unstable';
import type { Acknowledgement, Command } from './commands.ts';
import type { Env } from './environment.ts';
import type { Author, SessionEvent } from './events.ts';
import type { Invitation } from './people.ts';
import type { SessionState } from './state.ts';
import type { Maker, SessionSummary } from './summary.ts';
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
  /** In a cluster: the worker to run on, or labels that it must have. */
  worker?: string;
  labels?: Record<string, string>;
}

/** What the gateway knows about the client that asks. */
export interface Caller {
  /** Its environment, if it runs on the session's machine. */
  env?: Env;
  /** It makes sessions without being told to, as an editor does, so making one says nothing of trust in the project. */
  unattended?: boolean;
  person?: Maker;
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
}

export interface WorkerInfo {
  name: string;
  labels: Record<string, string>;
  agents: string[];
  folders: string[];
  /** How many agents it will run at once, and how many it is running. */
  capacity: number;
  live: number;
  draining: boolean;
}

/** The machines of a cluster. */
export interface Fleet {
  workers(): Promise<WorkerInfo[]>;
  drain(name: string, draining: boolean): Promise<void>;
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
}

export interface ListQuery {
  cwd?: string;
  /** A session's name, or the start of its id. */
  matching?: string;
  /** Includes the sessions that were never prompted or named. */
  unlisted?: boolean;
  /** Only the sessions that are archived, or only the others. */
  archived?: boolean;
  /** The last session of the page before. */
  after?: Pick<SessionSummary, 'updatedAt' | 'id'>;
  limit: number;
}

/** Someone who is attached to a session. A script may answer its requests without looking. */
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
  /** The hub's own, which subscriptions are tied to. */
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
  /** `change` may be called again, if another gateway has come between. */
  changePush(change: (settings: PushSettings) => PushSettings): Promise<PushSettings>;

  /** True for exactly one caller per session and key. */
  claimNotification(id: string, key: string): Promise<boolean>;

  watch(listener: (change: DirectoryChange) => void): Unsubscribe;
}

/** The part of pino that packages use. */
export type Log = Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>;
