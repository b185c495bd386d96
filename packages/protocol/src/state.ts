import type {
  AvailableCommand,
  PlanEntry,
  SessionConfigOption,
  ToolCallStatus,
  UsageUpdate,
} from '@agentclientprotocol/sdk/unstable';
import type { Ask } from './asks.ts';
import { doneIn } from './checklist.ts';
import { isTextChunk } from './chunks.ts';
import type {
  DriverMemory,
  EventOf,
  Move,
  Outcome,
  Prompt,
  ProposalEvent,
  SessionEvent,
  SubagentInfo,
  UpdateEvent,
  UsageLimit,
} from './events.ts';
import { hubMeta } from './hub-meta.ts';
import type { Author } from './people.ts';
import { type QueuedPrompt, reduceQueue } from './queue.ts';
import { headline } from './text.ts';
import { addedOutput, type CallEvent, isCall, isSettled } from './tool-calls.ts';
import { extendOutput, markdownOutput, soleOutput, type TextOutput } from './tool-output.ts';
import { type StepTime, timeSteps, type Work } from './work.ts';

const RECENT_STEPS = 8;
/** How many finished subagents stay in the state until the next turn, and how many ids of the others' tasks. */
const FINISHED_SUBAGENTS = 8;
const RETIRED_TASKS = 4096;
const REMEMBERED_STEERS = 16;
const REMEMBERED_WARNINGS = 256;
const REPORT_LIMIT = 16 * 1024;

export interface OpenCall {
  id: string;
  sub?: string;
  title: string;
  status: ToolCallStatus;
  output?: TextOutput;
  /** A command whose output has only ever grown, so that a terminal can show it. */
  terminal?: true;
}

export interface Subagent extends SubagentInfo {
  checklist: PlanEntry[];
  /** Its latest tool calls and its latest message, for clients that show it inside its parent's call. */
  steps: { id: string; title: string; status: ToolCallStatus }[];
  report?: { messageId?: string | null; output: TextOutput };
}

export interface Turn {
  id: string;
  startedAt?: number;
  /** Empty when the agent started the turn by itself; more than one after steering. */
  prompts: { id: string; author: Author }[];
  /** The latest prompts that steered it. They are kept whole, to be queued again if the agent never gets them. */
  steers?: Prompt[];
  /** It goes on with a turn that failed, and releases the held prompts if it succeeds. */
  retries?: boolean;
  /** Why the agent is waiting for its model, while it is. */
  waiting?: string;
}

/** What is true of a session now. It holds no transcript, so it stays small and serves as a checkpoint. */
export interface SessionState {
  title?: string;
  /** A person chose the title, so no agent replaces it. */
  named: boolean;
  prompted: boolean;
  awake: boolean;
  turn?: Turn;
  lastTurn?: { id: string; startedAt?: number; endedAt?: number; outcome: Outcome };
  queue: QueuedPrompt[];
  /** The latest turn put prompts on hold, as opposed to an earlier turn. */
  heldByLatestTurn?: boolean;
  /** A retry that waits for a usage limit to reset. */
  retry?: { at: number; by: Author };
  asks: Ask[];
  calls: OpenCall[];
  subagents: Subagent[];
  /** The task ids of subagents that have left the state. The agent still lists those tasks, which must not join its checklist. */
  retiredTasks?: string[];
  backgroundTasks: number;
  /** What the first few of those are, where the agent says. */
  backgroundNames?: string[];
  /** Prompts that the agent has set itself for later. They run only while its process does. */
  scheduledJobs?: number;
  limits?: UsageLimit[];
  /** The keys of the standing warnings that the history has. */
  warned?: string[];
  checklist: PlanEntry[];
  /** The checklist was finished before the latest turn began, and so says nothing of that turn. */
  checklistIsPast?: boolean;
  /** The proposed plan that is being drafted. */
  draft?: { planId: string; sub?: string };
  /** The latest turn's proposed plan, for clients that are asked to approve it without having the history. */
  proposal?: ProposalEvent;
  options: SessionConfigOption[];
  commands: AvailableCommand[];
  usage?: UsageUpdate;
  memory?: DriverMemory;
  stepTimes?: StepTime[];
  /** Absent until the folder's first snapshot. */
  work?: Work;
  notes?: string[];
  setup?: EventOf<'setup_changed'>['setup'];
  archived?: boolean;
  move?: Move;
}

export const initialState: SessionState = {
  named: false,
  prompted: false,
  awake: false,
  queue: [],
  asks: [],
  calls: [],
  subagents: [],
  backgroundTasks: 0,
  checklist: [],
  options: [],
  commands: [],
};

const without = <Item extends { id: string }>(items: Item[], id?: string) => items.filter((item) => item.id !== id);

const replacing = <Item extends { id: string }>(items: Item[], id: string, change: (item: Item) => Item) =>
  items.map((item) => (item.id === id ? change(item) : item));

/** The state after one event. It is the same object when the event only adds to the transcript. */
export function reduce(state: SessionState, event: SessionEvent): SessionState {
  switch (event.type) {
    case 'update': {
      const { turn } = state;
      const goesOn = turn?.waiting && (isTextChunk(event) || isCall(event));
      return reduceUpdate(goesOn ? { ...state, turn: { ...turn, waiting: undefined } } : state, event);
    }
    case 'proposal':
      if (event.status === 'draft') return { ...state, draft: { planId: event.planId, sub: event.sub } };
      return { ...state, draft: undefined, proposal: event.status === 'completed' ? event : state.proposal };
    case 'subagent':
      return retireSubagents(
        { ...state, subagents: upsertSubagent(state.subagents, event.subagent) },
        FINISHED_SUBAGENTS,
        event.subagent.id,
      );
    case 'prompt_queued':
    case 'prompt_edited':
    case 'prompt_moved':
    case 'prompt_withdrawn':
    case 'prompts_released':
      return { ...state, queue: reduceQueue(state.queue, event) };
    case 'prompts_held':
      return { ...state, queue: reduceQueue(state.queue, event), heldByLatestTurn: true };
    case 'prompt_returned': {
      const { turn, queue } = state;
      const { id } = event.prompt;
      const rest = turn && { ...turn, prompts: without(turn.prompts, id), steers: without(turn.steers ?? [], id) };
      return { ...state, turn: rest, queue: reduceQueue(queue, event) };
    }
    case 'prompt_steered': {
      const { turn } = state;
      const { id, author } = event.prompt;
      const steers = [...(turn?.steers ?? []), event.prompt].slice(-REMEMBERED_STEERS);
      return { ...state, turn: turn && { ...turn, prompts: [...turn.prompts, { id, author }], steers } };
    }
    case 'retrying':
      return { ...state, turn: state.turn && { ...state.turn, waiting: event.text } };
    case 'retry_scheduled':
      return { ...state, retry: event.retry };
    case 'turn_started': {
      const { turnId, at, prompt, retries } = event;
      const finished = state.checklist.length > 0 && doneIn(state.checklist) === state.checklist.length;
      return {
        ...retireSubagents(state, 0),
        prompted: true,
        proposal: state.asks.length > 0 ? state.proposal : undefined,
        turn: { id: turnId, startedAt: at, prompts: prompt ? [{ id: prompt.id, author: prompt.author }] : [], retries },
        queue: reduceQueue(state.queue, event),
        stepTimes: timeSteps(state.stepTimes, state.checklist, true, at),
        // A retry goes on with the turn that the list belongs to.
        checklistIsPast: retries ? state.checklistIsPast : finished || undefined,
        heldByLatestTurn: undefined,
        retry: prompt ? undefined : state.retry,
      };
    }
    case 'turn_ended':
      return {
        ...state,
        turn: undefined,
        // Nobody knows when a turn was cut off, only when that was noticed.
        stepTimes: timeSteps(
          state.stepTimes,
          state.checklist,
          false,
          event.outcome.stopReason === 'interrupted' ? undefined : event.at,
        ),
        lastTurn: { id: event.turnId, startedAt: state.turn?.startedAt, endedAt: event.at, outcome: event.outcome },
      };
    case 'ask_opened':
      return { ...state, asks: [...state.asks, event.ask] };
    case 'ask_closed':
      return { ...state, asks: without(state.asks, event.askId) };
    case 'titled':
      return { ...state, title: event.title, named: state.named || event.by !== undefined };
    case 'background_changed':
      return { ...state, backgroundTasks: event.tasks, backgroundNames: event.names };
    case 'schedule_changed':
      return { ...state, scheduledJobs: event.jobs };
    case 'limits_changed': {
      // Agents report only the limits that they have news of.
      const byName = new Map([...(state.limits ?? []), ...event.limits].map((limit) => [limit.name, limit]));
      return { ...state, limits: [...byName.values()] };
    }
    case 'warnings_lifted':
      return { ...state, warned: state.warned?.filter((key) => !event.keys.includes(key)) };
    case 'remark':
      return event.key ? { ...state, warned: [...(state.warned ?? []), event.key].slice(-REMEMBERED_WARNINGS) } : state;
    case 'agent_changed':
      return { ...state, awake: event.awake };
    case 'snapshot':
      return { ...state, work: event.work };
    case 'turn_reversed':
      return { ...state, work: state.work && { ...state.work, turn: undefined } };
    case 'notes_changed':
      return { ...state, notes: event.notes };
    case 'setup_changed':
      return { ...state, setup: event.setup };
    case 'archive_changed':
      return { ...state, archived: event.archived };
    case 'move_changed':
      return { ...state, move: event.move };
    case 'owner_changed':
      // The limits are those of the account on the last machine.
      return { ...state, move: undefined, limits: undefined };
    case 'memory_changed':
      // A new conversation numbers its tasks from one again.
      if (event.memory?.conversationId === state.memory?.conversationId) return { ...state, memory: event.memory };
      return { ...state, memory: event.memory, retiredTasks: undefined };
    default:
      return state;
  }
}

function reduceUpdate(previous: SessionState, event: UpdateEvent): SessionState {
  const state = isCall(event) ? trackCall(previous, event) : previous;
  const { update, sub } = event;
  if (sub !== undefined) {
    return { ...state, subagents: replacing(state.subagents, sub, (subagent) => trackSubagent(subagent, event)) };
  }
  switch (update.sessionUpdate) {
    case 'plan':
      return {
        ...state,
        checklist: update.entries,
        checklistIsPast: undefined,
        stepTimes: timeSteps(state.stepTimes, update.entries, state.turn !== undefined, event.at),
      };
    case 'config_option_update':
      return { ...state, options: update.configOptions };
    case 'available_commands_update':
      return { ...state, commands: update.availableCommands };
    case 'usage_update':
      return { ...state, usage: { used: update.used, size: update.size, cost: update.cost ?? state.usage?.cost } };
    default:
      return state;
  }
}

export const openCall = (state: SessionState, id: string, sub: string | undefined): OpenCall | undefined =>
  state.calls.findLast((call) => call.id === id && call.sub === sub);

/** Editors make a terminal only when a call begins, so that is when it has to be known as a command. */
export const isTerminalCall = (open: OpenCall | undefined, { update }: CallEvent): boolean =>
  open ? open.terminal === true : update.sessionUpdate === 'tool_call' && update.kind === 'execute';

function trackCall(state: SessionState, event: CallEvent): SessionState {
  const { update, sub, append } = event;
  const open = openCall(state, update.toolCallId, sub);
  if (!open && update.sessionUpdate === 'tool_call_update') return state;
  const status = update.status ?? open?.status ?? 'pending';
  const index = open ? state.calls.lastIndexOf(open) : state.calls.length;
  if (isSettled(status)) return open ? { ...state, calls: state.calls.toSpliced(index, 1) } : state;

  let output = update.content ? soleOutput(update.content) : open?.output;
  if (append || (update.content && output)) output = extendOutput(output, append ?? '');
  const call: OpenCall = { id: update.toolCallId, sub, title: update.title ?? open?.title ?? '', status, output };
  if (isTerminalCall(open, event) && addedOutput(open?.output, event) !== undefined) call.terminal = true;
  return { ...state, calls: state.calls.toSpliced(index, 1, call) };
}

function upsertSubagent(subagents: Subagent[], info: SubagentInfo): Subagent[] {
  if (!subagents.some(({ id }) => id === info.id)) return [...subagents, { ...info, checklist: [], steps: [] }];
  return replacing(subagents, info.id, (known) => ({ ...known, ...info }));
}

/** Finished subagents leave the state, but for the latest `kept` and `justEnded`. A family leaves together. */
function retireSubagents(state: SessionState, kept: number, justEnded?: string): SessionState {
  const { subagents, retiredTasks = [] } = state;
  const roots = new Map<string | undefined, string>();
  for (const { id, parent } of subagents) roots.set(id, roots.get(parent) ?? id);
  const active = subagents.filter(({ id, status }) => status === 'running' || id === justEnded);
  const staying = new Set(active.map(({ id }) => roots.get(id)));
  const finished = [...new Set(roots.values())].filter((root) => !staying.has(root));
  if (finished.length <= kept) return state;
  const leaving = new Set<string | undefined>(finished.slice(0, finished.length - kept));
  const leaves = ({ id }: Subagent) => leaving.has(roots.get(id));
  const taskIds = subagents
    .filter(leaves)
    .flatMap(({ checklist }) => checklist.flatMap((entry) => hubMeta(entry).taskId ?? []));
  return {
    ...state,
    subagents: subagents.filter((subagent) => !leaves(subagent)),
    retiredTasks: [...retiredTasks, ...taskIds].slice(-RETIRED_TASKS),
  };
}

function trackSubagent(subagent: Subagent, event: UpdateEvent): Subagent {
  if (event.update.sessionUpdate === 'plan') return { ...subagent, checklist: event.update.entries };
  if (isCall(event)) {
    const { toolCallId: id, title, status } = event.update;
    const known = subagent.steps.some((step) => step.id === id);
    if (!known && event.update.sessionUpdate === 'tool_call_update') return subagent;
    const steps = known ? subagent.steps : [...subagent.steps, { id, title: '', status: 'pending' as const }];
    return {
      ...subagent,
      steps: replacing(steps.slice(-RECENT_STEPS), id, (step) => ({
        id,
        title: title ? headline(title) : step.title,
        status: status ?? step.status,
      })),
    };
  }
  if (isTextChunk(event) && event.update.sessionUpdate === 'agent_message_chunk') {
    const { messageId, content } = event.update;
    const { report } = subagent;
    const soFar = report && report.messageId === messageId ? report.output : markdownOutput('');
    return { ...subagent, report: { messageId, output: extendOutput(soFar, content.text, REPORT_LIMIT) } };
  }
  return subagent;
}

/** An open call does not count: agents leave some open for good. A driver reports the ones that it knows to go on. */
export const hasBackgroundWork = (state: SessionState): boolean =>
  state.backgroundTasks > 0 || state.setup === 'running' || state.subagents.some(({ status }) => status === 'running');

/** The names of what goes on in the background, as far as they are known. */
export const backgroundWork = ({
  turn,
  backgroundTasks,
  backgroundNames,
  calls,
  subagents,
  setup,
}: SessionState): string[] => {
  // An agent that names none of its tasks keeps their calls open.
  const tasks = backgroundNames ?? (backgroundTasks > 0 && !turn ? calls.map(({ title }) => title) : []);
  return [
    ...new Set([
      ...(setup === 'running' ? ['the setup command'] : []),
      ...tasks,
      ...subagents.flatMap(({ status, title }) => (status === 'running' ? title : [])),
    ]),
  ];
};

export const mayRetry = ({ turn, lastTurn }: SessionState): boolean => !turn && lastTurn?.outcome.error !== undefined;
