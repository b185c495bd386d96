import type { acp, Failure, OptionValue, RpcId, SubagentInfo, ToolCallFields } from '@acphub/protocol';
import type { Wire } from '../driver.ts';
import type { Requests } from '../requests.ts';

/** What `session/new`, `session/load` and `session/resume` return. `models` predates config options. */
export interface SessionOpened extends Partial<acp.NewSessionResponse> {
  models?: {
    currentModelId: string;
    availableModels: { modelId: string; name: string; description?: string }[];
  } | null;
}

export type StartupStep = 'initialize' | 'authenticate' | 'new' | 'resume' | 'fork';

export type Note =
  | { for: StartupStep | 'prompt' }
  | { for: 'list'; failure: Failure }
  | { for: 'configure'; ticket: string; optionId: string; value: OptionValue };

export interface AcpState extends Requests<Note> {
  capabilities: acp.AgentCapabilities;
  /** The method to call, once, if the agent wants a login. */
  authMethod?: string;
  sessionId?: string;
  phase: 'opening' | 'replaying' | 'open';
  remembered: boolean;
  /** The agent's own config options, and those made from its `modes` and `models`. */
  options: { native: acp.SessionConfigOption[]; derived: acp.SessionConfigOption[] };

  /** The message that chunks without an id belong to, by subagent. The root's key is empty. */
  messages: Record<string, { kind: string; id: string } | undefined>;
  subagents: Record<string, SubagentInfo>;
  /** The agent's request ids, by ask id. */
  asks: Record<string, { requestId: RpcId; kind: 'permission' | 'question' }>;

  /** Calls that write a todo list, kept from clients until it is known whether they did. */
  todoCalls: Record<string, { fields: ToolCallFields; shown: boolean }>;
  cancelledTodos: unknown[];
  /** The latest Markdown plan. It is a draft until the agent goes on to something else. */
  plan?: { agentId: string; planId: string; content: string; sub?: string; draft: boolean };
}

export type AcpWire = Wire<AcpState>;

export const subOf = ({ state }: AcpWire, sessionId: unknown): string | undefined =>
  typeof sessionId === 'string' && sessionId !== state.sessionId && sessionId in state.subagents
    ? sessionId
    : undefined;
