import type { ContentBlock, SessionUpdate, StopReason, Usage } from '@agentclientprotocol/sdk/unstable';
import type { Answer, Ask } from './asks.ts';
import { ErrorCode, type Failure } from './errors.ts';
import type { Move } from './moving.ts';
import type { Changes, Work } from './work.ts';

export interface Author {
  /** `owner`, or the id of an invitation. */
  id: string;
  name: string;
  /** The client that the person used. One person may have several. */
  client: string;
}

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
  /** Set when that conversation is another session's, and is to be forked. */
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

/** Something that the agent or the hub tells people. Unlike ACP's notice, it stays in the history. */
export interface Remark {
  type: 'remark';
  severity: 'info' | 'warning' | 'error';
  title: string;
  description?: string;
  /** Names a standing condition, such as a broken settings file, which a session is told of once. */
  key?: string;
}

/** One of the allowances of the agent's account, such as that for five hours or for a week. */
export interface UsageLimit {
  name: string;
  usedPercent?: number;
  resetsAt?: number;
  reached: boolean;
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
  /** The agent never got it, so it is at the front of the queue again. */
  | { type: 'prompt_returned'; prompt: Prompt }
  | { type: 'prompts_held'; promptIds: string[] }
  | { type: 'prompts_released'; by?: Author }
  /** Without `retry`, the one that was waiting is called off. */
  | { type: 'retry_scheduled'; retry?: { at: number; by: Author } }
  | { type: 'turn_started'; turnId: string; at?: number; prompt?: Prompt; retries?: boolean }
  | { type: 'turn_ended'; turnId: string; at?: number; promptIds: string[]; outcome: Outcome }
  | { type: 'ask_opened'; ask: Ask }
  | { type: 'ask_closed'; askId: string; answer?: Answer; by?: Author }
  | { type: 'titled'; title: string; by?: Author }
  | { type: 'background_changed'; tasks: number; names?: string[] }
  /** The agent waits to try its model again, until its next output. */
  | { type: 'retrying'; text: string }
  | { type: 'warnings_lifted'; keys: string[] }
  | { type: 'schedule_changed'; jobs: number }
  | { type: 'limits_changed'; limits: UsageLimit[] }
  | { type: 'agent_changed'; awake: boolean }
  | { type: 'memory_changed'; memory?: DriverMemory }
  | { type: 'context_lost'; id: string; reason: string }
  | { type: 'snapshot'; work: Work }
  /** It follows the turn's end, and comes again if background work adds to it. `late` changes may be anybody's. */
  | { type: 'turn_changed'; turnId: string; changes: Changes; late?: boolean }
  | { type: 'turn_reversed'; turnId: string; changes: Changes; redo?: boolean; by: Author }
  /** What the agent is to be told with its next prompt. */
  | { type: 'notes_changed'; notes: string[] }
  /** Without `setup`, the worktree is ready. */
  | { type: 'setup_changed'; setup?: 'due' | 'running' | 'failed' }
  | { type: 'archive_changed'; archived: boolean }
  /** Without `move`, the one that was under way is called off. */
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

export const remark = (severity: Remark['severity'], title: string, description?: string | null): Remark => ({
  type: 'remark',
  severity,
  title,
  description: description || undefined,
});

/** FNV-1a, so that a long warning takes little room in the state. */
function digest(text: string): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return `${text.length}-${(hash >>> 0).toString(36)}`;
}

/** A warning that agents repeat at every start or turn, and that people need to read once. */
export const standingWarning = (title: string, description?: string | null): Remark => ({
  ...remark('warning', title, description),
  key: digest(`${title}\n${description}`),
});

export const topicKey = (topic: string, key: string): string => `${topic}\n${key}`;

/** A standing warning that is lifted once its topic is found in order, and so is given again if the fault returns. */
export function topicWarning(topic: string, title: string, description?: string | null): Remark & { key: string } {
  const warning = standingWarning(title, description);
  return { ...warning, key: topicKey(topic, warning.key ?? '') };
}

export const remarkText = ({ title, description }: { title: string; description?: string | null }): string =>
  description ? `${title.replace(/[.:]$/, '')}: ${description}` : title;

export const HELD: Outcome = {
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

/** What acphub adds to ACP objects, under `_meta.acphub`. */
export interface HubMeta {
  /** Checklist entries: the agent's own id for the task, and its wording while in progress. */
  taskId?: string;
  activeForm?: string;
  /** Tool output: not Markdown. */
  verbatim?: boolean;
  /** Tool output: how many characters were left out. */
  omitted?: number;
  /** A request's content: why it is made, or what it would grant, rather than what the call does. */
  reason?: boolean;
  /** A call that counts as failed: a person `rejected` it, or it was `stopped`. */
  ending?: string;
  /** Question fields: the answer goes to the agent but is not recorded. */
  secret?: boolean;
}

const META_TYPES = {
  taskId: 'string',
  activeForm: 'string',
  verbatim: 'boolean',
  omitted: 'number',
  reason: 'boolean',
  ending: 'string',
  secret: 'boolean',
};

/** An ACP agent may put anything there, so only fields of the right type count. */
export function hubMeta(value: { _meta?: Record<string, unknown> | null }): HubMeta {
  if (!value._meta?.acphub) return {};
  const fields = Object.entries(value._meta.acphub);
  return Object.fromEntries(fields.filter(([name, field]) => typeof field === META_TYPES[name as keyof HubMeta]));
}
