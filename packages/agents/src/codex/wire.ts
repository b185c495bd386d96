// The parts of Codex's app-server protocol that the driver reads, and the driver's state.
import type { acp, Outcome, RpcId, SubagentInfo } from '@acphub/protocol';
import type { AgentCommand, Wire } from '../driver.ts';
import type { Question } from '../questions.ts';
import type { Requests } from '../requests.ts';

export interface FileChange {
  path: string;
  kind: { type: 'add' | 'delete' | 'update'; move_path?: string | null };
  diff: string;
}

export interface CommandDetails {
  command?: string | null;
  cwd?: string | null;
  commandActions?: { type: string; path?: string | null; query?: string | null }[] | null;
}

export type Item = { id: string; status?: string } & (
  | { type: 'agentMessage'; text: string }
  | { type: 'reasoning'; summary?: string[] }
  | { type: 'plan'; text: string }
  | ({ type: 'commandExecution'; aggregatedOutput?: string | null; exitCode?: number | null } & CommandDetails)
  | { type: 'fileChange'; changes: FileChange[] }
  | {
      type: 'mcpToolCall';
      server: string;
      tool: string;
      arguments: unknown;
      result?: { content: unknown } | null;
      error?: { message: string } | null;
    }
  | { type: 'dynamicToolCall' | 'collabAgentToolCall'; tool: string; arguments?: unknown }
  | { type: 'webSearch'; query?: string }
  | { type: 'imageView'; path: string }
  | { type: 'imageGeneration'; savedPath?: string | null }
  | { type: 'subAgentActivity'; kind: string; agentThreadId: string; agentPath: string }
  | { type: 'hookPrompt'; fragments: { text: string }[] }
  | { type: 'sleep' }
  | { type: 'contextCompaction' }
);

export interface TurnError {
  message: string;
  codexErrorInfo?: string | Record<string, { httpStatusCode?: number | null } | undefined> | null;
  additionalDetails?: string | null;
}

export interface TokenCounts {
  totalTokens: number;
  inputTokens: number;
  cachedInputTokens: number;
  outputTokens: number;
  reasoningOutputTokens: number;
}

export interface CodexTurn {
  id: string;
  status: 'inProgress' | 'completed' | 'interrupted' | 'failed';
  error?: TurnError | null;
}

type Call<Method, Params> = { method: Method; params: Params & { threadId: string } };

export type Notification =
  | Call<'turn/started' | 'turn/completed', { turn: CodexTurn }>
  | Call<'item/started' | 'item/completed', { item: Item }>
  | Call<
      | 'item/agentMessage/delta'
      | 'item/reasoning/summaryTextDelta'
      | 'item/reasoning/textDelta'
      | 'item/plan/delta'
      | 'item/commandExecution/outputDelta',
      { itemId: string; delta: string }
    >
  | Call<'item/reasoning/summaryPartAdded', { itemId: string; summaryIndex: number }>
  | Call<'turn/plan/updated', { plan: unknown[] }>
  | Call<'thread/tokenUsage/updated', { tokenUsage: { last: TokenCounts; modelContextWindow?: number | null } }>
  | Call<'thread/name/updated', { threadName?: string | null }>
  | Call<'serverRequest/resolved', { requestId: RpcId }>
  | Call<'mcpServer/startupStatus/updated', { name: string; status: string; error?: string | null }>
  | Call<'error', { error: TurnError; willRetry: boolean }>
  | Call<'item/mcpToolCall/progress', { itemId: string; message: string }>
  | Call<'item/fileChange/patchUpdated', { itemId: string; changes: FileChange[] }>
  | Call<'item/autoApprovalReview/completed', { review: { status: string; rationale?: string | null } }>
  | Call<'hook/completed', { run: HookRun }>
  | Call<'model/rerouted', { fromModel: string; toModel: string; reason: string }>
  | Call<'model/verification', { verifications: string[] }>
  | Call<'thread/goal/updated', { goal: { objective: string; status: string } }>
  | Call<'warning' | 'guardianWarning', { message: string }>
  | Call<'modelProvider/authRecoveryStarted' | 'modelProvider/authRecoveryCompleted', { message: string }>
  | { method: 'configWarning'; params: { summary: string; details?: string | null; path?: string } }
  | { method: 'deprecationNotice'; params: { summary: string; details?: string | null } }
  | { method: 'account/rateLimits/updated'; params: { rateLimits: RateLimits } }
  | { method: 'skills/changed'; params: object };

export interface HookRun {
  eventName: string;
  sourcePath: string;
  status: string;
  entries: { kind: string; text: string }[];
}

export interface Hook {
  eventName: string;
  sourcePath: string;
  enabled: boolean;
  trustStatus: string;
}

interface RateWindow {
  usedPercent: number;
  windowDurationMins?: number | null;
  resetsAt?: number | null;
}

export interface RateLimits {
  limitName?: string | null;
  primary?: RateWindow | null;
  secondary?: RateWindow | null;
}

/** What a request adds to the sandbox. */
export interface ExtraPermissions {
  network?: { enabled?: boolean | null } | null;
  fileSystem?: {
    read?: string[] | null;
    write?: string[] | null;
    entries?: { access: string; path: { path?: string; pattern?: string; value?: unknown } }[];
  } | null;
}

export type Decision =
  | string
  | { acceptWithExecpolicyAmendment: { execpolicy_amendment: string[] } }
  | { applyNetworkPolicyAmendment: { network_policy_amendment: { host: string; action: string } } };

type Approval = { itemId: string; reason?: string | null };

export type ServerRequest = { id: RpcId } & (
  | Call<
      'item/commandExecution/requestApproval',
      Approval &
        CommandDetails & {
          kind?: string;
          environmentId?: string | null;
          networkApprovalContext?: { host: string; protocol: string } | null;
          additionalPermissions?: ExtraPermissions | null;
          availableDecisions?: Decision[] | null;
        }
    >
  | Call<'item/fileChange/requestApproval', Approval & { grantRoot?: string | null }>
  | Call<
      'item/permissions/requestApproval',
      Approval & { permissions: ExtraPermissions; cwd?: string; environmentId?: string | null }
    >
  | Call<'item/tool/requestUserInput', { questions: Question[] }>
  | Call<
      'mcpServer/elicitation/request',
      {
        serverName: string;
        message?: string;
        title?: string;
        description?: string;
        url?: string;
        requestedSchema?: unknown;
        _meta?: unknown;
      }
    >
);

export interface Model {
  id: string;
  displayName: string;
  description?: string;
  defaultReasoningEffort?: string;
  supportedReasoningEfforts: { reasoningEffort: string; description?: string }[];
  serviceTiers?: { id: string; name: string; description: string }[];
}

export interface Skill {
  name: string;
  description: string;
  path: string;
  enabled: boolean;
}

export interface ThreadOpened {
  thread: { id: string; path?: string | null; name?: string | null };
  serviceTier?: string | null;
  approvalsReviewer?: string;
  model: string;
  reasoningEffort?: string | null;
  approvalPolicy: unknown;
  sandbox: { type: string };
  activePermissionProfile?: { id: string } | null;
}

/** The parts of the user's configuration that a mode builds on. */
export interface OwnConfig {
  approval_policy?: unknown;
  sandbox_mode?: string | null;
  default_permissions?: string | null;
  model_reasoning_summary?: string | null;
  sandbox_workspace_write?: {
    writable_roots?: string[];
    network_access?: boolean;
    exclude_tmpdir_env_var?: boolean;
    exclude_slash_tmp?: boolean;
  } | null;
}

export interface Response {
  method?: undefined;
  id: RpcId;
  result?: unknown;
  error?: { message: string };
}

export type Message = Response | ServerRequest | (Notification & { id?: undefined });

export interface Settings {
  mode: string;
  model: string;
  effort?: string;
  /** A service tier's id. Undefined leaves it to Codex. */
  tier?: string;
}

export type StartupStep = 'initialize' | 'login' | 'config' | 'account' | 'models' | 'skills' | 'hooks' | 'profiles';
export type ThreadStep = 'thread' | 'own_choice' | 'thread_settings' | 'terminals';

export type Note =
  | { for: StartupStep | ThreadStep | 'turn' }
  | { for: 'rename'; name: string }
  | { for: 'steer'; content: acp.ContentBlock[] }
  | { for: 'configure'; ticket?: string; previous: Settings; andStart?: boolean };

export interface CodexState extends Requests<Note> {
  ready: boolean;
  threadId?: string;
  /** Codex's file for the thread, and the id of its latest turn. */
  rollout?: string;
  lastTurn?: string;
  /** What the thread is opened with. Codex forgets it between loads. */
  threadConfig: Record<string, unknown>;
  /** A thread is released between turns, and commands wait while it is loaded again. */
  released: boolean;
  deferred?: AgentCommand[];
  /** The thread is never released, because that would end an MCP server, a grant or a goal, or run session hooks again. */
  pinned?: boolean;
  /** Its saved permission profile no longer exists, so it is given what a new thread would have. */
  repairing?: boolean;
  /** A thread can be resumed only once it has had a turn. */
  remembered: boolean;
  models: Model[];
  skills: Skill[];
  settings: Settings;
  config: OwnConfig;
  /** The user's named permission profiles. */
  profiles: { id: string; description?: string | null }[];
  /** The mode that Codex chose by itself, and the exact permissions that it stands for. */
  configured?: { mode: string; permissions: { approvalPolicy: unknown } };
  account?: 'none' | 'apiKey';
  modelInUse?: string;
  goal?: string;
  modeBeforePlan?: string;

  /** The hub's turn. It spans several of Codex's when a late steer or an approved plan needs another. */
  turn?: {
    phase: 'starting' | 'running' | 'between' | 'approving';
    id?: string;
    cancelled?: boolean;
    /** The mode that Codex's own turn began in. A change counts from its next. */
    mode?: string;
    /** Prompts that Codex could not take yet. */
    held: acp.ContentBlock[][];
    /** How many prompts Codex has been sent, and not yet given to the model. */
    unheard?: number;
    /** The plan that has sent deltas, and the last one that was completed with any text. */
    draftId?: string;
    planId?: string;
    usage?: acp.Usage;
    outcome?: Outcome;
    /** What a hook said as it blocked the prompt. */
    hookVeto?: string;
  };

  /** What has been streamed so far, by item id. The state is saved with every commit, so it has no text. */
  streams: Record<string, { length: number; digest: number; sub?: string }>;
  /** What unfinished file changes look like, because their approval requests do not say. */
  changes: Record<string, FileChange[]>;
  /** The keys of the warnings about its settings that Codex gave as it started. */
  settingsWarnings: string[];
  /** The commands that are running, and whether each has outlived its turn. */
  runningCommands: Record<string, boolean>;
  /** By thread id. */
  subagents: Record<string, SubagentInfo & { turnId?: string }>;
  /** By ask id. */
  asks: Record<string, ServerRequest>;
}

export type CodexWire = Wire<CodexState>;

export const subOf = ({ state }: CodexWire, threadId?: string | null): string | undefined =>
  threadId && threadId !== state.threadId ? threadId : undefined;

/** Has the session store what a later process needs to resume this thread. */
export function emitMemory({ state: { threadId, rollout, lastTurn, modeBeforePlan, remembered }, emit }: CodexWire) {
  const conversation = remembered ? { conversationId: threadId, rollout, lastTurn } : {};
  emit({ type: 'memory_changed', memory: { ...conversation, modeBeforePlan } });
}
