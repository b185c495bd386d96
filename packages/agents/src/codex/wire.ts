// The parts of Codex's app-server protocol that the driver reads, and the driver's state.
import type { acp, Outcome, RpcId, SubagentInfo } from '@acphub/protocol';
import type { Wire } from '../driver.ts';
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
  | Call<'warning', { message: string }>;

type Approval = { itemId: string; reason?: string | null };

export type ServerRequest = { id: RpcId } & (
  | Call<
      'item/commandExecution/requestApproval',
      Approval & CommandDetails & { networkApprovalContext?: { host: string } | null }
    >
  | Call<'item/fileChange/requestApproval', Approval & { grantRoot?: string | null }>
  | Call<'item/permissions/requestApproval', Approval & { permissions: object }>
  | Call<'item/tool/requestUserInput', { questions: Question[] }>
  | Call<'mcpServer/elicitation/request', { message: string; url?: string; requestedSchema?: unknown }>
);

export interface Model {
  id: string;
  displayName: string;
  description?: string;
  defaultReasoningEffort?: string;
  supportedReasoningEfforts: { reasoningEffort: string; description?: string }[];
}

export interface Skill {
  name: string;
  description: string;
  path: string;
  enabled: boolean;
}

export interface ThreadOpened {
  thread: { id: string };
  model: string;
  reasoningEffort?: string | null;
  approvalPolicy: unknown;
  sandbox: { type: string };
  activePermissionProfile?: { id: string } | null;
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
}

export type Note =
  | { for: 'initialize' | 'config' | 'account' | 'models' | 'skills' | 'thread' | 'turn' }
  | { for: 'steer'; content: acp.ContentBlock[] }
  | { for: 'configure'; ticket?: string; previous: Settings; andStart?: boolean };

export interface CodexState extends Requests<Note> {
  threadId?: string;
  /** A thread can be resumed only once it has had a turn. */
  remembered: boolean;
  models: Model[];
  skills: Skill[];
  settings: Settings;
  /** The mode that Codex's own configuration amounts to, and the exact permissions that it stands for. */
  configured?: { mode: string; permissions: object };
  /** The thread has the hub's permission profiles. */
  guarded?: boolean;
  loggedOut?: boolean;
  modeBeforePlan?: string;

  /** The hub's turn. It spans several of Codex's when a late steer or an approved plan needs another. */
  turn?: {
    phase: 'starting' | 'running' | 'between' | 'approving';
    id?: string;
    cancelled?: boolean;
    /** Prompts that Codex could not take yet. */
    held: acp.ContentBlock[][];
    /** The plan that has sent deltas, and the last one that was completed with any text. */
    draftId?: string;
    planId?: string;
    usage?: acp.Usage;
    outcome?: Outcome;
  };

  /** The text streamed so far, by item id. */
  streams: Record<string, { text: string; sub?: string }>;
  /** What unfinished file changes look like, because their approval requests do not say. */
  changes: Record<string, FileChange[]>;
  /** By thread id. */
  subagents: Record<string, SubagentInfo & { turnId?: string }>;
  /** By ask id. */
  asks: Record<string, ServerRequest>;
}

export type CodexWire = Wire<CodexState>;

export const subOf = ({ state }: CodexWire, threadId: string | null): string | undefined =>
  threadId && threadId !== state.threadId ? threadId : undefined;
