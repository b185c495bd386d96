// A session's turns by number, with what each changed. It is read from the journal, since the state holds no history.
import {
  type Changes,
  ErrorCode,
  endOf,
  type HostJournal,
  HubError,
  headline,
  isCall,
  KeyedQueue,
  Recent,
  readHistory,
  type SessionEvent,
  type TurnWork,
  wordsOf,
} from '@acphub/protocol';

const CACHED_SESSIONS = 16;
const EDITING = new Set<unknown>(['edit', 'delete', 'move']);

export interface LedgerTurn extends Omit<TurnWork, 'undone'> {
  /** The journal's position at its end. */
  endSeq?: number;
  late?: boolean;
  /** The paths that its edit calls named. */
  edited: Set<string>;
  /** While it is undone: what that changed, and where in the journal. */
  undo?: { changes: Changes; seq: number };
}

function enter(turns: LedgerTurn[], event: SessionEvent, seq: number): void {
  const last = turns.at(-1);
  const turn = 'turnId' in event ? turns.findLast(({ id }) => id === event.turnId) : undefined;
  if (event.type === 'turn_started') {
    const title = event.prompt ? headline(wordsOf(event.prompt.content), 60) : 'The agent went on by itself';
    turns.push({ number: turns.length + 1, id: event.turnId, title, edited: new Set() });
  } else if (event.type === 'prompt_returned' && last?.id === event.prompt.id) turns.pop();
  else if (event.type === 'turn_ended' && turn) turn.endSeq = seq;
  else if (event.type === 'turn_changed' && turn) Object.assign(turn, { changes: event.changes, late: event.late });
  else if (event.type === 'turn_reversed' && turn) turn.undo = event.redo ? undefined : { changes: event.changes, seq };
  else if (isCall(event)) {
    const { kind, locations, content } = event.update;
    for (const item of content ?? []) if (item.type === 'diff') last?.edited.add(item.path);
    for (const { path } of (EDITING.has(kind) && locations) || []) last?.edited.add(path);
  }
}

export class Ledgers {
  readonly #journal: HostJournal;
  readonly #queues = new KeyedQueue();
  readonly #cache = new Recent<{ seq: number; turns: LedgerTurn[] }>(CACHED_SESSIONS);

  constructor(journal: HostJournal) {
    this.#journal = journal;
  }

  read(sessionId: string): Promise<LedgerTurn[]> {
    return this.#queues.run(sessionId, async () => {
      const ledger = this.#cache.get(sessionId) ?? { seq: 0, turns: [] };
      for await (const slice of readHistory(this.#journal, sessionId, ledger.seq)) {
        for (const [index, event] of slice.events.entries()) enter(ledger.turns, event, slice.after + index + 1);
        ledger.seq = endOf(slice);
      }
      this.#cache.set(sessionId, ledger);
      return ledger.turns;
    });
  }
}

export function numbered<Item>(items: Item[], number: number, noun: string): Item {
  const item = items[number - 1];
  if (item) return item;
  const choice = items.length > 0 ? `Choose from 1 to ${items.length}.` : `The session has no ${noun}s yet.`;
  throw new HubError(ErrorCode.invalidParams, `There is no ${noun} ${number}. ${choice}`);
}
