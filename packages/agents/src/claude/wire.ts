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
  api_error_status?: number | null;
  startup_failure_reason?: string;
  local_command?: string;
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

export type SystemFrame = { type: 'system'; uuid: string } & (
  | { subtype: 'init'; session_id: string; permissionMode?: string }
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
    }
  | { subtype: 'model_fallback'; content?: string }
  | { subtype: 'informational'; content: string; level?: string }
  | { subtype: 'local_command_output'; content: string }
  | { subtype: 'commands_changed'; commands: SlashCommand[] }
  | { subtype: 'background_tasks_changed'; tasks: { ambient?: boolean }[] }
  | { subtype: 'task_started'; task_id: string; tool_use_id?: string; task_type?: string; description?: string }
  | { subtype: 'task_notification'; task_id: string; status: string }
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
}

export interface ControlRequestFrame {
  type: 'control_request';
  request_id: string;
  request: PermissionRequest | { subtype: 'elicitation'; message: string; url?: string; requested_schema?: unknown };
}

export interface Model {
  value: string;
  resolvedModel?: string;
  displayName: string;
  description?: string;
  supportedEffortLevels?: string[];
  supportsAutoMode?: boolean;
}

export interface ControlResponseFrame {
  type: 'control_response';
  response: {
    request_id: string;
    error?: string;
    response?: {
      commands?: SlashCommand[];
      models?: Model[];
      current_permission_mode?: string;
      applied?: { model?: string; effort?: string | null };
      errors?: Record<string, string>;
    };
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
  | { type: 'rate_limit_event'; rate_limit_info?: { status?: string; resetsAt?: number } }
  | { type: 'conversation_reset' };

export type ControlNote =
  | { for: 'initialize' | 'mcp' }
  | { for: 'settings'; ticket?: string }
  | { for: 'configure'; ticket: string; optionId: string; value: OptionValue };

export interface ClaudeState extends Requests<ControlNote> {
  ready: boolean;
  sessionId?: string;
  /** The uuid of the model's latest message, which is where a fork would begin. */
  lastMessage?: string;
  models: Model[];
  settings: { mode: string; model: string; resolvedModel?: string; effort?: string };

  /** Prompts that Claude has not finished with. A steered turn may take several of Claude's. */
  prompts: string[];
  running: boolean;
  /** The `error` of the latest API error message, which the result does not repeat. */
  apiError?: string;
  /** The message that is streaming, and which of its blocks have sent text. */
  stream?: { id: string; blocks: number[] };
  compactionId?: string;

  calls: Record<string, { name: string; sub?: string; input?: ToolInput }>;
  /** By Claude's agent id. */
  subagents: Record<string, SubagentInfo>;
  /** By Claude's request id. */
  asks: Record<string, ControlRequestFrame['request']>;

  contextTokens: number;
  contextWindow?: number;
  /** Claude's running total, and what earlier totals came to before they were reset. */
  cost: { total: number; earlier: number };
}

export type ClaudeWire = Wire<ClaudeState>;

export function control(wire: ClaudeWire, request: { subtype: string } & Record<string, unknown>, note?: ControlNote) {
  const id = `req_${++wire.state.serial}`;
  if (note) wire.state.sent[id] = note;
  wire.send({ type: 'control_request', request_id: id, request });
}
