import {
  type AskEntry,
  type acp,
  anchorOf,
  type CallEvent,
  type Changes,
  diffsIn,
  type Entry,
  type EventOf,
  hubMeta,
  isCall,
  isTextChunk,
  laneOf,
  type Prompt,
  type ProposalEvent,
  piecesOf,
  type Remark,
  type SubagentInfo,
  type TextChunkEvent,
} from '@acphub/client';

type Content =
  | { kind: 'prompt'; prompt: Prompt; steered: boolean }
  | { kind: 'text'; text: string }
  | { kind: 'thought'; text: string }
  | { kind: 'block'; block: acp.ContentBlock }
  | { kind: 'calls'; calls: CallEvent[] }
  | { kind: 'subagent'; subagent: SubagentInfo; rows: Row[]; lastChecklist: acp.PlanEntry[] }
  | { kind: 'plan'; proposal: ProposalEvent }
  | { kind: 'checklist'; steps: acp.PlanEntry[] }
  | { kind: 'answer'; entry: AskEntry }
  | { kind: 'note'; text: string }
  | { kind: 'remark'; remark: Remark }
  | { kind: 'end'; end: EventOf<'turn_ended'>; start?: EventOf<'turn_started'>; diffs: acp.Diff[]; changes?: Changes };

/** One item of the list on screen. Its key stays the same as the conversation grows at either end. */
export type Row = Content & { key: string; anchors: string[] };
export type RowOf<Kind extends Row['kind']> = Extract<Row, { kind: Kind }>;

const MAX_GROUP = 30;
const LOOKING = new Set<unknown>(['read', 'search', 'fetch']);
const COMPACTION: Record<string, string> = {
  in_progress: 'Compacting the conversation',
  completed: 'The conversation was compacted',
};

const onlyLooks = ({ update }: CallEvent) => LOOKING.has(update.kind) && update.status !== 'failed';

const cutMessages = new WeakMap<TextChunkEvent, string[]>();

function piecesIn(message: TextChunkEvent): string[] {
  const pieces = cutMessages.get(message) ?? piecesOf(message.update.content.text);
  cutMessages.set(message, pieces);
  return pieces;
}

function updateContents(entry: EventOf<'update'>): Content[] {
  if (isTextChunk(entry)) {
    const { sessionUpdate, content } = entry.update;
    if (content.text.trim() === '') return [];
    if (sessionUpdate === 'agent_thought_chunk') return [{ kind: 'thought', text: content.text }];
    return piecesIn(entry).map((text) => ({ kind: 'text', text }));
  }
  // A call without a title is the end of one that began on an earlier page.
  if (isCall(entry)) return entry.update.title == null ? [] : [{ kind: 'calls', calls: [entry] }];
  const { update } = entry;
  if (update.sessionUpdate === 'agent_message_chunk' || update.sessionUpdate === 'user_message_chunk') {
    return [{ kind: 'block', block: update.content }];
  }
  if (update.sessionUpdate !== 'compaction_update') return [];
  return [
    { kind: 'note', text: COMPACTION[update.status] ?? `The conversation was not compacted. ${update.error ?? ''}` },
  ];
}

function contentsOf(entry: Entry): Content[] {
  switch (entry.type) {
    case 'update':
      return updateContents(entry);
    case 'turn_started':
    case 'prompt_steered':
      if (!entry.prompt) return [{ kind: 'note', text: 'The agent went on by itself' }];
      return [{ kind: 'prompt', prompt: entry.prompt, steered: entry.type === 'prompt_steered' }];
    case 'proposal':
      return entry.status === 'abandoned' ? [] : [{ kind: 'plan', proposal: entry }];
    case 'ask_opened':
      return entry.closed ? [{ kind: 'answer', entry }] : [];
    case 'remark':
      return [{ kind: 'remark', remark: entry }];
    case 'context_lost':
      return [{ kind: 'note', text: `The agent does not remember what is above. ${entry.reason}` }];
    default:
      return [];
  }
}

/** Sorts entries into the lanes of the agent and its subagents, and turns them into rows. */
class Layout {
  readonly rows: Row[] = [];
  readonly #subagents: Map<string, SubagentInfo>;
  readonly #delegations: Set<string>;
  readonly #checklists: Map<string | undefined, acp.PlanEntry[]>;
  readonly #planCalls: Set<string>;
  readonly #lanes = new Map<string, Row[]>();
  readonly #uses = new Map<string, number>();
  #turn: { start?: EventOf<'turn_started'>; diffs: acp.Diff[] } = { diffs: [] };

  constructor(subagents: SubagentInfo[], planCalls: string[], checklists: Map<string | undefined, acp.PlanEntry[]>) {
    this.#checklists = checklists;
    this.#subagents = new Map(subagents.map((subagent) => [subagent.id, subagent]));
    this.#delegations = new Set(subagents.map(({ toolCallId }) => toolCallId));
    this.#planCalls = new Set(planCalls);
  }

  add(entry: Entry): void {
    if (entry.type === 'subagent') return void this.#lane(entry.subagent.id);
    if (entry.type === 'turn_ended')
      return this.#push(this.rows, { kind: 'end', end: entry, ...this.#turn }, entry.turnId);
    if (entry.type === 'turn_changed') {
      const row = this.rows.findLast((row) => row.kind === 'end' && row.end.turnId === entry.turnId);
      if (row?.kind === 'end') row.changes = entry.changes;
    }
    if (entry.type === 'turn_started') this.#turn = { start: entry, diffs: [] };
    if (isCall(entry)) {
      if (entry.update.status === 'completed')
        this.#turn.diffs = this.#turn.diffs.concat(diffsIn(entry.update.content));
      if (this.#planCalls.has(entry.update.toolCallId)) return;
      // The subagent's own row stands for the call that started it, unless that has a failure to explain.
      const explains =
        entry.update.status === 'failed' && entry.update.content?.length && !hubMeta(entry.update).ending;
      if (this.#delegations.has(entry.update.toolCallId) && !explains) return;
    }
    const anchor = entry.type === 'ask_opened' ? entry.ask.id : anchorOf(entry);
    for (const content of contentsOf(entry)) this.#push(this.#lane(laneOf(entry)), content, anchor);
  }

  #push(lane: Row[], content: Content, anchor = ''): void {
    const last = lane.at(-1);
    if (content.kind === 'calls' && last?.kind === 'calls' && last.calls.length < MAX_GROUP) {
      if (content.calls.every(onlyLooks) && last.calls.every(onlyLooks)) {
        last.calls.push(...content.calls);
        last.anchors.push(anchor);
        return;
      }
    }
    const name = `${content.kind} ${anchor}`;
    const use = this.#uses.get(name) ?? 0;
    this.#uses.set(name, use + 1);
    lane.push({ ...content, key: `${name} ${use}`, anchors: [anchor] });
  }

  /** A subagent's row appears where it is first heard of, even if it began on an earlier page. */
  #lane(id: string | undefined): Row[] {
    if (id === undefined) return this.rows;
    const known = this.#lanes.get(id);
    if (known) return known;
    const rows: Row[] = [];
    const subagent = this.#subagents.get(id) ?? { id, toolCallId: id, title: 'Subagent', status: 'completed' };
    this.#lanes.set(id, rows);
    this.#push(
      this.#lane(subagent.parent),
      { kind: 'subagent', subagent, rows, lastChecklist: this.#checklists.get(id) ?? [] },
      subagent.toolCallId,
    );
    return rows;
  }
}

/** The call that asks for a plan's approval, which the plan's card stands for. */
const planCallOf = (entry: Entry) =>
  entry.type === 'ask_opened' && entry.ask.kind === 'permission' && entry.ask.planId
    ? entry.ask.toolCall.toolCallId
    : [];

/** A checklist that a search has `found` gets a row after the entry with its anchor. */
export function rowsOf(
  entries: readonly Entry[],
  subagents: SubagentInfo[],
  found?: { anchor: string; steps?: acp.PlanEntry[] },
): Row[] {
  const recorded = entries.flatMap((entry) => (entry.type === 'subagent' ? entry.subagent : []));
  const checklists = new Map(
    entries.flatMap((entry) =>
      entry.type === 'update' && entry.update.sessionUpdate === 'plan' ? [[entry.sub, entry.update.entries]] : [],
    ),
  );
  const layout = new Layout([...recorded, ...subagents], entries.flatMap(planCallOf), checklists);
  const cut = found?.steps ? entries.findLastIndex((entry) => anchorOf(entry) === found.anchor) + 1 : 0;
  for (const entry of entries.slice(0, cut)) layout.add(entry);
  if (found?.steps) layout.rows.push({ kind: 'checklist', steps: found.steps, key: 'checklist', anchors: [] });
  for (const entry of entries.slice(cut)) layout.add(entry);
  return layout.rows;
}
