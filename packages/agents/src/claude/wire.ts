// The parts of Claude Code's stream-json that the driver reads, and the driver's state.
import type { OptionValue, SubagentInfo } from '@acphub/protocol';
import type { Wire } from '../driver.ts';
import type { Requests } from '../requests.ts';

export type ToolInput = Record<string, unknown>;

export interface ToolUse {
  type: 'tool_use';
  id: string;
  name: string;
  input: ToolInput;
}

export interface ToolResult {
  type: 'tool_result';
  tool_use_id: string;
  content?: unknown;
  is_error?: boolean;
}

export interface TokenCounts {
  input_tokens?: number;
  output_tokens?: number;
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
}

export interface StreamFrame {
  type: 'stream_event';
  event:
    | { type: 'message_start'; message: { id: string } }
    | { type: 'content_block_delta'; index: number; delta: { text?: string; thinking?: string } }
    | { type: 'message_delta'; usage?: TokenCounts }
    | { type: 'message_stop' };
  abandoned_blocks?: { from_block_index: number };
}

export interface AssistantFrame {
  type: 'assistant';
  uuid: string;
  parent_tool_use_id?: string | null;
  error?: string;
  is_api_error_message?: boolean;
  supersedes?: string[];
  message: {
    id: string;
    model?: string;
    usage?: TokenCounts;
    content: ({ type: 'text'; text: string } | { type: 'thinking'; thinking: string } | ToolUse)[];
  };
}

export interface UserFrame {
  type: 'user';
  tool_use_result?: unknown;
  message: { content: string | (ToolResult | { type: 'text' })[] };
}

export interface ResultFrame {
  type: 'result';
  subtype: string;
  is_error: boolean;
  result?: string;
  errors?: string[];
  stop_reason?: string | null;
  terminal_reason?: string;
  stopped_by_permission_check?: boolean;
  api_error_status?: number | null;
  startup_failure_reason?: string;
  local_command?: string;
  num_turns?: number;
  deferred_tool_use?: { name: string };
  user_message_uuids?: string[];
  total_cost_usd?: number;
  usage?: TokenCounts;
  modelUsage?: Record<string, { contextWindow?: number }>;
}

export interface SlashCommand {
  name: string;
  description?: string;
  argumentHint?: string;
}

export interface McpStatus {
  name: string;
  status: string;
  error?: string;
}

export type SystemFrame = { type: 'system'; uuid: string } & (
  | {
      subtype: 'init';
      session_id: string;
      permissionMode?: string;
      mcp_servers?: McpStatus[];
      plugin_errors?: { plugin: string; message: string }[];
      fast_mode_state?: string;
      fast_mode_disabled_reason?: string;
    }
  | {
      subtype: 'status';
      status?: string | null;
      permissionMode?: string;
      compact_result?: string;
      compact_error?: string;
    }
  | { subtype: 'compact_boundary'; compact_metadata?: { post_tokens?: number } }
  | {
      subtype: 'api_retry';
      attempt: number;
      max_retries: number;
      retry_delay_ms: number;
      error_status?: number | null;
      error?: string;
      usage_limit?: { rate_limit_type?: string; resets_at: number };
    }
  | { subtype: 'model_fallback'; content?: string }
  | {
      subtype: 'model_refusal_fallback';
      content: string;
      fallback_model: string;
      scope?: string;
      retracted_message_uuids?: string[];
    }
  | { subtype: 'model_refusal_no_fallback'; content: string; api_refusal_explanation?: string | null }
  | { subtype: 'informational'; content: string; level?: string; prevent_continuation?: boolean }
  | { subtype: 'notification'; text: string; priority: string }
  | {
      subtype: 'hook_response';
      hook_name: string;
      hook_event: string;
      outcome: string;
      exit_code?: number;
      stderr: string;
      output: string;
    }
  | { subtype: 'plugin_install'; status: string; name?: string; error?: string }
  | { subtype: 'memory_recall'; memories: { path: string }[] }
  | { subtype: 'session_writes_lost'; error_code: string }
  | { subtype: 'session_title_changed'; title: string }
  | { subtype: 'elicitation_complete'; elicitation_id: string }
  | { subtype: 'local_command_output'; content: string }
  | { subtype: 'commands_changed'; commands: SlashCommand[] }
  | { subtype: 'background_tasks_changed'; tasks: { ambient?: boolean; description?: string }[] }
  | { subtype: 'task_started'; task_id: string; tool_use_id?: string; task_type?: string; description?: string }
  | {
      subtype: 'task_notification';
      task_id: string;
      tool_use_id?: string;
      status: string;
      summary?: string;
      ambient?: boolean;
      skip_transcript?: boolean;
    }
);

export type PermissionUpdate = { destination: string } & (
  | { type: 'addRules'; behavior: string; rules: { toolName: string; ruleContent?: string }[] }
  | { type: 'addDirectories'; directories: string[] }
  | { type: 'setMode'; mode: string }
);

export interface PermissionRequest {
  subtype: 'can_use_tool';
  tool_name: string;
  tool_use_id: string;
  input: ToolInput;
  agent_id?: string;
  permission_suggestions?: PermissionUpdate[];
  suppress_always_allow_rule?: boolean;
  title?: string;
  description?: string;
  decision_reason?: string;
  blocked_path?: string;
  matched_ask_rule?: { source: string; tool_name: string; rule_content?: string };
  mcp_server?: { name: string; source: string };
  auto_mode_unchecked?: true;
  default_to_no?: boolean;
  requires_user_interaction?: boolean;
}

export interface ElicitationRequest {
  subtype: 'elicitation';
  mcp_server_name: string;
  message: string;
  title?: string;
  description?: string;
  url?: string;
  elicitation_id?: string;
  requested_schema?: unknown;
}

export interface ControlRequestFrame {
  type: 'control_request';
  request_id: string;
  request: PermissionRequest | ElicitationRequest | { subtype: 'hook_callback'; input: { session_crons?: unknown[] } };
}

export interface Model {
  value: string;
  resolvedModel?: string;
  displayName: string;
  description?: string;
  supportedEffortLevels?: string[];
  supportsAutoMode?: boolean;
  supportsFastMode?: boolean;
}

export interface SettingsReport {
  applied?: { model?: string; effort?: string | null };
  effective?: { model?: string };
  errors?: { file?: string; path: string; message: string }[];
}

export interface InitializeReport {
  commands?: SlashCommand[];
  models?: Model[];
  current_permission_mode?: string;
  fast_mode_state?: string;
}

export interface RateLimit {
  status?: string;
  resetsAt?: number;
  rateLimitType?: string;
  utilization?: number;
  isUsingOverage?: boolean;
}

export interface ControlResponseFrame {
  type: 'control_response';
  response: {
    request_id: string;
    error?: string;
    response?: object;
  };
}

export type Frame =
  | StreamFrame
  | AssistantFrame
  | UserFrame
  | ResultFrame
  | SystemFrame
  | ControlRequestFrame
  | ControlResponseFrame
  | { type: 'control_cancel_request'; request_id: string }
  | { type: 'command_lifecycle'; command_uuid: string; state: string }
  | { type: 'rate_limit_event'; rate_limit_info?: RateLimit }
  | { type: 'auth_status'; output: string[]; error?: string }
  | { type: 'active_goal'; value: { condition: string; iterations: number; last_reason?: string } | null }
  | { type: 'tool_progress'; subagent_retry?: { attempt: number; max_retries: number } }
  | { type: 'conversation_reset' };

export type ControlNote =
  | { for: 'version' | 'initialize' | 'mcp' | 'cost' | 'mcp_status' | 'title' }
  | { for: 'mcp_login'; server: string }
  | { for: 'settings'; ticket?: string }
  | { for: 'configure'; ticket: string; optionId: string; value: OptionValue };

export interface ClaudeState extends Requests<ControlNote> {
  ready: boolean;
  sessionId?: string;
  /** The uuid of the model's latest message, which is where a fork would begin. */
  lastMessage?: string;
  models: Model[];
  settings: { mode: string; model: string; resolvedModel?: string; effort?: string; fast?: boolean };
  /** The model that last answered, if it is not the chosen one. */
  modelInUse?: string;
  modeBeforePlan?: string;
  /** The statuses of the MCP servers, as they were last looked into. */
  mcpStatuses?: string;

  /** Prompts that Claude has not finished with. A steered turn may take several of Claude's. */
  prompts: string[];
  /** Those of `prompts` that steer a turn, and that the model has yet to get. */
  unheard?: string[];
  running: boolean;
  /** The latest turn's prompts, so that they are not taken for a terminal's in Claude's transcript. */
  ownPrompts: string[];
  /** The running prompt is /rename, so a title that comes is a person's. */
  renaming?: boolean;
  /** What a hook said as it stopped the turn. */
  hookVeto?: string;
  /** The `error` of the latest API error message, which the result does not repeat. */
  apiError?: string;
  /** The message that is streaming, and which of its blocks have sent text. */
  stream?: { id: string; blocks: number[] };
  /** The ids of this turn's latest messages, by the uuids under which Claude may take them back. */
  messageIds: [uuid: string, messageId: string][];
  compactionId?: string;

  calls: Record<string, { name: string; sub?: string; input?: ToolInput }>;
  /** By Claude's agent id. */
  subagents: Record<string, SubagentInfo>;
  /** By Claude's request id. */
  asks: Record<string, PermissionRequest | ElicitationRequest>;

  contextTokens: number;
  contextWindow?: number;
  /** What the session has cost, and Claude's running total when that was last worked out. */
  cost: { spent: number; total: number };
  scheduledJobs: number;
}

export type ClaudeWire = Wire<ClaudeState>;

export function control(wire: ClaudeWire, request: { subtype: string } & Record<string, unknown>, note?: ControlNote) {
  const id = `req_${++wire.state.serial}`;
  if (note) wire.state.sent[id] = note;
  wire.send({ type: 'control_request', request_id: id, request });
}

export const respond = (wire: ClaudeWire, requestId: string, response: object) =>
  wire.send({ type: 'control_response', response: { subtype: 'success', request_id: requestId, response } });

/** Has the session store what a later process needs to resume this conversation. */
export function emitMemory({ state: { sessionId, lastMessage, ownPrompts, modeBeforePlan }, setup, emit }: ClaudeWire) {
  // A fork has its parent's id until its first turn.
  const fork = sessionId === setup.memory?.conversationId ? setup.memory?.fork : undefined;
  const memory = { conversationId: sessionId, fork, lastMessage, ownPrompts: ownPrompts.join(' '), modeBeforePlan };
  emit({ type: 'memory_changed', memory });
}
