import type { Answer } from './asks.ts';
import { continues, isTextChunk, withText } from './chunks.ts';
import type { EventOf, ProposalEvent, SessionEvent, UpdateEvent } from './events.ts';
import type { Author } from './people.ts';
import { isCall, isSettled, mergeCall } from './tool-calls.ts';

/** An ask, together with how it ended. */
export type AskEntry = EventOf<'ask_opened'> & { closed?: { answer?: Answer; by?: Author } };

/**
 * An entry is itself an event: a whole message, a tool call in its latest state, a finished ask. Folding entries
 * therefore gives the same entries, which is how pages of history join up.
 */
export type Entry = Exclude<SessionEvent, { type: 'ask_opened' }> | AskEntry;

/** Updates that the session's state covers, or that are live only. */
const NOT_HISTORY = new Set([
  'plan',
  'available_commands_update',
  'current_mode_update',
  'config_option_update',
  'session_info_update',
  'usage_update',
  'prompt_suggestions_update',
  'notice',
]);

/** Snapshots share runs of this many entries, so that taking one copies only the runs that have changed. */
const RUN = 256;

/** The subagent whose conversation an entry belongs to. */
export function laneOf(entry: Entry): string | undefined {
  if (entry.type === 'subagent') return entry.subagent.parent;
  if (entry.type === 'ask_opened') return entry.ask.sub;
  return 'sub' in entry ? entry.sub : undefined;
}

/** The one fold from events to a conversation. Entries are replaced, never changed, so views can compare them. */
export class Transcript {
  #entries: Entry[] = [];
  /** Copies of the runs that have not changed since the last snapshot. */
  #runs: (Entry[] | undefined)[] = [];
  /** The index of each entry that a later event may change, by a key such as "ask ID". */
  readonly #indexes = new Map<string, number>();
  readonly #lastInLane = new Map<string | undefined, number>();

  readonly #outputLimit?: number;

  constructor(events: Iterable<Entry> = [], outputLimit?: number) {
    this.#outputLimit = outputLimit;
    for (const event of events) this.add(event);
  }

  get entries(): readonly Entry[] {
    return this.#entries;
  }

  /** The entries as they are now, whenever the result is called. */
  snapshot(): () => readonly Entry[] {
    const runs: Entry[][] = [];
    for (let run = 0; run * RUN < this.#entries.length; run++) {
      const entries = this.#runs[run] ?? this.#entries.slice(run * RUN, (run + 1) * RUN);
      this.#runs[run] = runs[run] = entries;
    }
    let joined: Entry[] | undefined;
    return () => (joined ??= ([] as Entry[]).concat(...runs));
  }

  add(event: Entry): void {
    switch (event.type) {
      case 'update':
        this.#addUpdate(event);
        break;
      case 'proposal':
        this.#addProposal(event);
        break;
      case 'subagent':
        this.#upsert(`subagent ${event.subagent.id}`, event, () => event);
        break;
      case 'ask_opened':
        this.#push(event, `ask ${event.ask.id}`);
        break;
      case 'ask_closed':
        this.#upsert<Entry>(`ask ${event.askId}`, event, (opened) => ({
          ...opened,
          closed: { answer: event.answer, by: event.by },
        }));
        break;
      case 'message_retracted':
        this.#remove((entry) => isTextChunk(entry) && entry.update.messageId === event.messageId);
        // Kept, because the message may have begun on an earlier page.
        this.#push(event);
        break;
      case 'prompt_returned': {
        // The prompt may be on an earlier page, so this is kept.
        const said = this.#entries.findLast((entry) => 'prompt' in entry && entry.prompt?.id === event.prompt.id);
        this.#remove((entry) => entry === said && entry.type !== 'prompt_returned');
        this.#push(event);
        break;
      }
      case 'turn_changed':
        // This may come while the next turn's message streams. `#push` would cut that message in two.
        this.#set(this.#entries.length, event);
        break;
      case 'turn_started':
      case 'prompt_steered':
      case 'turn_ended':
      case 'context_lost':
      case 'remark':
      case 'unknown_update':
        this.#push(event);
        break;
      default:
    }
  }

  /** Removes and returns the entries before `index`. Later events that concern them become entries of their own. */
  take(index: number): Entry[] {
    const entries = this.#entries;
    this.#refold(entries.slice(index));
    return entries.slice(0, index);
  }

  #addUpdate(event: UpdateEvent): void {
    const { update, sub = '' } = event;
    if (isTextChunk(event)) {
      const index = this.#lastInLane.get(event.sub) ?? -1;
      const last = this.#entries[index];
      if (isTextChunk(last) && continues(last, event)) {
        this.#set(index, withText(last, last.update.content.text + event.update.content.text));
      } else this.#push(event);
    } else if (isCall(event)) {
      const key = `call ${sub} ${event.update.toolCallId}`;
      const index = this.#indexes.get(key) ?? -1;
      const earlier = this.#entries[index];
      // Some agents number their calls from one again after a restart.
      const reused = update.sessionUpdate === 'tool_call' && isCall(earlier) && isSettled(earlier.update.status);
      if (isCall(earlier) && !reused) this.#set(index, mergeCall(earlier, event, this.#outputLimit));
      else this.#push(event, key);
    } else if (update.sessionUpdate === 'compaction_update' || update.sessionUpdate === 'subagent_update') {
      const id = update.sessionUpdate === 'compaction_update' ? update.compactionId : update.sessionId;
      this.#upsert(`${update.sessionUpdate} ${sub} ${id}`, event, (earlier) => ({
        ...earlier,
        update: { ...earlier.update, ...update },
      }));
    } else if (update.sessionUpdate === 'plan' && event.sub !== undefined) {
      // Unlike the session's own checklist, a subagent's leaves the state with it.
      this.#upsert(`checklist ${sub}`, event, () => event);
    } else if (!NOT_HISTORY.has(update.sessionUpdate)) this.#push(event);
  }

  /** A draft grows in place. The completed plan replaces it, and stands where it was completed. */
  #addProposal(event: ProposalEvent): void {
    const key = `draft ${event.planId}`;
    if (event.status === 'draft') {
      this.#upsert(key, event, () => event);
      return;
    }
    const draft = this.#entries[this.#indexes.get(key) ?? -1];
    if (draft) this.#remove((entry) => entry === draft);
    this.#push(event);
  }

  #set(index: number, entry: Entry): void {
    this.#entries[index] = entry;
    this.#runs[Math.floor(index / RUN)] = undefined;
  }

  #push(entry: Entry, key?: string): void {
    const index = this.#entries.length;
    this.#set(index, entry);
    this.#lastInLane.set(laneOf(entry), index);
    if (key) this.#indexes.set(key, index);
  }

  #upsert<Kind extends Entry>(key: string, entry: Kind, merge: (earlier: Kind) => Entry): void {
    const index = this.#indexes.get(key);
    if (index === undefined) this.#push(entry, key);
    else this.#set(index, merge(this.#entries[index] as Kind));
  }

  #remove(unwanted: (entry: Entry) => boolean): void {
    if (this.#entries.some(unwanted)) this.#refold(this.#entries.filter((entry) => !unwanted(entry)));
  }

  #refold(entries: Entry[]): void {
    this.#entries = [];
    this.#runs = [];
    this.#indexes.clear();
    this.#lastInLane.clear();
    for (const entry of entries) this.add(entry);
  }
}
