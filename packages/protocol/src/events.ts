import type { ContentBlock, SessionUpdate, StopReason, Usage } from '@agentclientprotocol/sdk/unstable';
import type { Answer, Ask } from './asks.ts';
import { ErrorCode, type Failure } from './errors.ts';
import type { Author } from './people.ts';
import type { Remark } from './remarks.ts';
import type { Changes, Work } from './work.ts';

export interface Prompt {
  id: string;
  content: ContentBlock[];
  author: Author;
  /** Times are absent only in history from an agent that did not keep them. */
  at?: number;
  /** When its author's invitation ends. It does not start after that. */
  expiresAt?: number;
  /** Its author may not command the agent, so nothing in it is to be taken for a command or a file to pull in. */
  literal?: boolean;
}

export type Outcome =
  | { stopReason: StopReason; usage?: Usage; error?: undefined }
  /** `held` is the outcome of a prompt, and never that of a turn. */
  | { stopReason: 'failed' | 'interrupted' | 'held'; error: Failure };

export interface SubagentInfo {
  id: string;
  /** The subagent that started this one; absent when the session's own agent did. */
  parent?: string;
  /** The parent's tool call that stands for this subagent. */
  toolCallId: string;
  title: string;
  status: 'running' | 'completed' | 'failed' | 'cancelled';
}

/** What a driver needs to resume its agent's conversation. Other fields are the driver's own. */
export interface DriverMemory extends Record<string, string | number | undefined> {
  /** The agent's own id for the conversation. */
  conversationId?: string;
  /** The mode that approving a plan returns to. */
  modeBeforePlan?: string;
  /** Set when that conversation is another session's, which the agent has to fork and not resume. */
  fork?: 1;
}

export interface UpdateEvent<Update extends SessionUpdate = SessionUpdate> {
  type: 'update';
  update: Update;
  /** The subagent that this comes from. */
  sub?: string;
  /** For a tool call: text that extends its output. */
  append?: string;
  /** For a tool call that was shortened: the journal attachment that holds this event whole. */
  whole?: string;
  /** For a checklist: when it changed. */
  at?: number;
}

/** A proposed plan: a Markdown document, never a checklist. */
export interface ProposalEvent {
  type: 'proposal';
  planId: string;
  status: 'draft' | 'completed' | 'abandoned';
  content: string;
  sub?: string;
  /** `_meta` of the message that stands for the plan on clients without the `plan` capability. */
  messageMeta?: Record<string, unknown>;
}

/** One of the allowances of the agent's account, such as that for five hours or for a week. */
export interface UsageLimit {
  name: string;
  usedPercent?: number;
  resetsAt?: number;
  reached: boolean;
}

/** A session's pending move to another machine. Until it ends no turn starts, and prompts wait in the queue. */
export interface Move {
  id: string;
  to: string;
  by: Author;
  /** Set for a new session that is to begin on that machine. With `clean`, its uncommitted files stay behind. */
  fresh?: { clean?: boolean; base?: string; branch?: string };
  /** Present once its files are on their way. Each try has a higher number, and only the latest can succeed. */
  attempt?: number;
}

/** Everything that the journal holds: ACP session updates, and the facts that ACP v1 lacks. */
export type SessionEvent =
  | UpdateEvent
  | ProposalEvent
  | Remark
  | { type: 'unknown_update'; update: unknown; sub?: string }
  | { type: 'message_retracted'; messageId: string }
  | { type: 'subagent'; subagent: SubagentInfo }
  | { type: 'prompt_queued'; prompt: Prompt }
  | { type: 'prompt_edited'; promptId: string; content: ContentBlock[]; by: Author }
  | { type: 'prompt_moved'; promptId: string; index: number; by: Author }
  | { type: 'prompt_withdrawn'; promptId: string; by: Author }
  | { type: 'prompt_steered'; prompt: Prompt }
  /** The agent never got this prompt, so it is at the front of the queue again. */
  | { type: 'prompt_returned'; prompt: Prompt }
  | { type: 'prompts_held'; promptIds: string[] }
  | { type: 'prompts_released'; by?: Author }
  /** Without `retry`, the retry that was waiting for a usage limit is called off. */
  | { type: 'retry_scheduled'; retry?: { at: number; by: Author } }
  | { type: 'turn_started'; turnId: string; at?: number; prompt?: Prompt; retries?: boolean }
  | { type: 'turn_ended'; turnId: string; at?: number; promptIds: string[]; outcome: Outcome }
  | { type: 'ask_opened'; ask: Ask }
  | { type: 'ask_closed'; askId: string; answer?: Answer; by?: Author }
  | { type: 'titled'; title: string; by?: Author }
  | { type: 'background_changed'; tasks: number; names?: string[] }
  /** The agent is waiting to call its model again. That state ends with its next output. */
  | { type: 'retrying'; text: string }
  | { type: 'warnings_lifted'; keys: string[] }
  | { type: 'schedule_changed'; jobs: number }
  | { type: 'limits_changed'; limits: UsageLimit[] }
  | { type: 'agent_changed'; awake: boolean }
  | { type: 'memory_changed'; memory?: DriverMemory }
  | { type: 'context_lost'; id: string; reason: string }
  | { type: 'snapshot'; work: Work }
  /**
   * What a turn changed in the folder. This follows the turn's end, and comes again if background work changes more.
   * With `late`, the snapshot was taken some time after the end, and may include other people's changes.
   */
  | { type: 'turn_changed'; turnId: string; changes: Changes; late?: boolean }
  | { type: 'turn_reversed'; turnId: string; changes: Changes; redo?: boolean; by: Author }
  /** What the agent is to be told with its next prompt. */
  | { type: 'notes_changed'; notes: string[] }
  /** Without `setup`, the worktree is ready. */
  | { type: 'setup_changed'; setup?: 'due' | 'running' | 'failed' }
  | { type: 'archive_changed'; archived: boolean }
  /** Without `move`, the move that was under way is called off. */
  | { type: 'move_changed'; move?: Move }
  | { type: 'owner_changed'; worker: string };

export type EventOf<Type extends SessionEvent['type']> = Extract<SessionEvent, { type: Type }>;
export type UpdateOf<Kind extends SessionUpdate['sessionUpdate']> = Extract<SessionUpdate, { sessionUpdate: Kind }>;

export const updateEvent = <Update extends SessionUpdate>(update: Update, sub?: string): UpdateEvent<Update> => ({
  type: 'update',
  update,
  sub,
});

export const noticeEvent = (severity: 'info' | 'warning' | 'error', title: string, description?: string) =>
  updateEvent({ sessionUpdate: 'notice', severity, title, description });

const HELD: Outcome = {
  stopReason: 'held',
  error: {
    code: ErrorCode.held,
    message:
      'The prompt is held, because the turn before it did not finish. Retry that turn, resume the queue, or send this again to run it now.',
  },
};

/** The prompts that an event settles, and how. */
export function settledPrompts(event: SessionEvent): { promptIds: string[]; outcome: Outcome } | undefined {
  if (event.type === 'turn_ended') return event;
  if (event.type === 'prompts_held') return { promptIds: event.promptIds, outcome: HELD };
  if (event.type === 'prompt_withdrawn') return { promptIds: [event.promptId], outcome: { stopReason: 'cancelled' } };
  return undefined;
}
