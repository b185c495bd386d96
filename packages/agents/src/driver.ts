import type {
  Answer,
  acp,
  DriverMemory,
  EventOf,
  Failure,
  OptionValue,
  Outcome,
  ProposalEvent,
} from '@acphub/protocol';
import type { Profile } from './profiles.ts';

/** What one launch of an agent is given. */
export interface Setup {
  /** Unique to this process, and so a prefix for ids that must not repeat after a restart. */
  launchId: string;
  profile: Profile;
  cwd: string;
  additionalDirectories: string[];
  mcpServers: acp.McpServer[];
  /** The hub's own files, to deny the agent where it can be told so. */
  privatePaths: string[];
  /** Present when there is a conversation to resume. */
  memory?: DriverMemory;
  /** The session's options as they were last known. */
  options: acp.SessionConfigOption[];
  /** What the session has cost so far, and the keys of the standing warnings that it has had. */
  spent?: number;
  warned?: string[];
}

export type AgentCommand =
  /** Starts a turn, or steers the running one. */
  | { type: 'prompt'; content: acp.ContentBlock[]; literal?: boolean }
  | { type: 'cancel' }
  | { type: 'answer'; askId: string; answer: Answer }
  | { type: 'configure'; ticket: string; optionId: string; value: OptionValue };

export interface TaskFacts {
  id: string;
  subject?: string;
  status: acp.PlanEntryStatus;
}

/** What the model asked of a task tool. It counts only as far as the result confirms it. */
export interface TaskRequest {
  sub?: string;
  creates: boolean;
  taskId?: string;
  subject?: string;
  activeForm?: string;
  status?: acp.PlanEntryStatus | 'deleted';
  /** The agent keeps this task off its own list. */
  hidden?: boolean;
}

export type TaskResult =
  | { kind: 'failed' }
  | { kind: 'created'; id: string; subject: string }
  | { kind: 'updated'; id: string; fields: string[]; status?: acp.PlanEntryStatus }
  | { kind: 'listed'; tasks: TaskFacts[] }
  | { kind: 'read'; task?: TaskFacts };

/** What the plan machine consumes. */
export type PlanInput =
  | { type: 'plan.task_called'; callId: string; request: TaskRequest }
  | { type: 'plan.task_returned'; callId: string; result: TaskResult }
  | { type: 'plan.replaced'; sub?: string; entries: acp.PlanEntry[] }
  | { type: 'plan.cleared' }
  | { type: 'plan.drafted'; planId: string; sub?: string; text: string; replace?: boolean }
  | { type: 'plan.abandoned'; planId?: string }
  | ({ type: 'plan.proposed' } & Omit<ProposalEvent, 'type' | 'status'>);

/** What moves the session machine from one state to another. */
export type AgentSignal =
  | { type: 'agent.ready'; options: acp.SessionConfigOption[]; steers: boolean; resumable: boolean }
  | { type: 'agent.options'; options: acp.SessionConfigOption[] }
  | { type: 'agent.configured'; ticket: string; error?: Failure }
  | { type: 'agent.turn_started' }
  | { type: 'agent.turn_ended'; outcome: Outcome }
  /** The process cannot go on. With `forgotten`, a new one without the old conversation can. */
  | { type: 'agent.failed'; error: Failure; forgotten?: boolean };

/** What an agent asks to do to one file. */
export type FileEdit = { path: string } & (
  | { type: 'write'; text: string }
  | { type: 'replace'; from: string; to: string; all: boolean }
  | { type: 'patch'; hunks: string; moveTo?: string }
  | { type: 'delete' }
  | { type: 'other'; why: string }
);

/** What goes into the journal, directly or through the plan machine. */
export type AgentOutput =
  | PlanInput
  /** A title that the person who prompted gave, through one of the agent's commands. */
  | { type: 'renamed'; title: string }
  /** A prompt that steered this turn was dropped before the model had it. Each of these names one more, latest first. */
  | { type: 'steer_unheard' }
  /** Of the warnings on this topic, only these still hold. */
  | { type: 'warnings_checked'; topic: string; keys: string[] }
  /** With `edits`, the request's diffs are worked out from the files before anyone sees it. */
  | (EventOf<'ask_opened'> & { edits?: FileEdit[] })
  | EventOf<
      | 'update'
      | 'unknown_update'
      | 'message_retracted'
      | 'subagent'
      | 'ask_closed'
      | 'titled'
      | 'remark'
      | 'retrying'
      | 'schedule_changed'
      | 'limits_changed'
      | 'background_changed'
      | 'memory_changed'
      | 'context_lost'
    >;

export type AgentEvent = AgentSignal | AgentOutput;

/** All that a driver can reach: its own JSON state, `emit` to the session, and `send` to the agent. */
export interface Wire<State> {
  readonly setup: Setup;
  readonly state: State;
  emit(event: AgentEvent): void;
  send(message: object): void;
}

/** Translates between one agent's wire format and the hub's vocabulary. It does no I/O. */
export interface Driver<State, Message> {
  /** Arguments that follow the profile's, and variables that the profile's override. */
  launch(setup: Setup): { args: string[]; env?: Record<string, string | undefined> };
  initialState(setup: Setup): State;
  open(wire: Wire<State>): void;
  receive(wire: Wire<State>, message: Message): void;
  /** A line of the agent's stderr. */
  receiveLog?(wire: Wire<State>, line: string): void;
  command(wire: Wire<State>, command: AgentCommand): void;
}
