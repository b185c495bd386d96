import type { Cut } from '@acphub/keeper';
import {
  type Commit,
  type HostJournal,
  isUnavailable,
  type OpenCall,
  type Receipt,
  receiptName,
  type SessionEvent,
  type SessionState,
  settledPrompts,
  withRetry,
} from '@acphub/protocol';
import { CallShortener } from './call-shortener.ts';

/** How much history there may be after the latest checkpoint: during a turn, and between turns. */
const CHECKPOINT_BYTES = 256 * 1024;
const RESTING_CHECKPOINT_BYTES = 32 * 1024;
const RETRY_MS = 500;

let turnEnd: Promise<void> | undefined;

/** All writers wait for the same moment, so that they share one write to the keeper and one transaction. */
const endOfLoopTurn = () =>
  (turnEnd ??= new Promise((resolve) =>
    setImmediate(() => {
      turnEnd = undefined;
      resolve();
    }),
  ));

function addReceipts(event: SessionEvent, attachments: Map<string, string>) {
  const note = (promptId: string, receipt: Receipt) => attachments.set(receiptName(promptId), JSON.stringify(receipt));
  if (event.type === 'prompt_queued') note(event.prompt.id, { disposition: 'queued' });
  else if (event.type === 'prompt_steered') note(event.prompt.id, { disposition: 'steered' });
  else if (event.type === 'turn_started' && event.prompt) note(event.prompt.id, { disposition: 'started' });
  const settled = settledPrompts(event);
  for (const promptId of settled?.promptIds ?? [])
    note(promptId, {
      disposition: settled?.outcome.stopReason === 'held' ? 'held' : 'ended',
      outcome: settled?.outcome,
    });
}

interface Batch {
  events: SessionEvent[];
  attachments: Map<string, string>;
  state: SessionState;
}

export interface JournalWriterOptions {
  journal: HostJournal;
  sessionId: string;
  seq: number;
  /** Tells the keeper of the moment at which a commit is cut, and where the journal will be after it. */
  cut?(seq: number): Cut | undefined;
  /** The calls that the last hub left open. */
  openCalls?: OpenCall[];
  /** Runs after each commit, and counts as a part of it. */
  onCommitted(state: SessionState): Promise<void>;
  /** The journal refused a commit, which will be tried again. */
  onStalled(error: unknown): void;
  /** Nothing more can be recorded. */
  onFailed(error: unknown): void;
}

/** A session's one writer. Whatever is recorded while a commit is under way goes into the next. */
export class JournalWriter {
  readonly #options: JournalWriterOptions;
  readonly #shortener: CallShortener;
  #abandoned = false;
  #next?: Batch;
  #committed: Promise<number>;
  #uncommitted = 0;
  #sinceCheckpoint = 0;
  #checkpointSize = 0;
  /** Why the journal is refusing commits, while it is. */
  stalledBy?: unknown;

  constructor(options: JournalWriterOptions) {
    this.#options = options;
    this.#shortener = new CallShortener(options.openCalls);
    this.#committed = Promise.resolve(options.seq);
  }

  /** Even with nothing for the journal, this makes a commit, since the keeper's record is a part of each. */
  record(events: SessionEvent[], state: SessionState, attachments: Iterable<[string, string]> = []): void {
    if (this.#next) {
      for (const event of events) this.#next.events.push(event);
      for (const [name, text] of attachments) this.#next.attachments.set(name, text);
      this.#next.state = state;
      return;
    }
    const batch = { events: [...events], attachments: new Map(attachments), state };
    this.#next = batch;
    this.#uncommitted++;
    this.#committed = this.#committed.then(async (seq) => {
      // Whatever else is ready to be read joins this commit.
      await endOfLoopTurn();
      this.#next = undefined;
      const end = await this.#commit(batch, seq);
      this.#uncommitted--;
      return end;
    });
    this.#committed.catch(this.#options.onFailed);
  }

  /** Resolves to the journal's position once everything recorded so far is in it. */
  committed(): Promise<number> {
    return this.#committed;
  }

  get caughtUp(): boolean {
    return this.#uncommitted === 0;
  }

  /** Stops trying a journal that refuses. */
  abandon(): void {
    this.#abandoned = true;
  }

  async #commit({ events: recorded, attachments, state }: Batch, seq: number): Promise<number> {
    const events = this.#shortener.pack(recorded, attachments);
    const cut = this.#options.cut?.(seq + events.length);
    if (events.length === 0 && attachments.size === 0) {
      cut?.confirm();
      return seq;
    }
    await cut?.handed;
    for (const event of events) addReceipts(event, attachments);
    // A large state is stored less often, so that checkpoints stay a small part of the journal.
    const interval = Math.max(state.turn ? CHECKPOINT_BYTES : RESTING_CHECKPOINT_BYTES, 4 * this.#checkpointSize);
    const checkpoint = this.#sinceCheckpoint >= interval || !state.awake ? state : undefined;

    const size = await this.#append({ events, attachments, checkpoint }, seq);
    cut?.confirm();
    if (checkpoint) [this.#sinceCheckpoint, this.#checkpointSize] = [0, size];
    else this.#sinceCheckpoint += size;
    await this.#options.onCommitted(state);
    return seq + events.length;
  }

  async #append(commit: Commit, seq: number): Promise<number> {
    const { journal, sessionId, onStalled } = this.#options;
    const size = await withRetry(() => journal.append(sessionId, commit, seq), {
      waitMs: RETRY_MS,
      retries: (error) => {
        if (!isUnavailable(error) || this.#abandoned) return false;
        if (!this.stalledBy) onStalled(error);
        this.stalledBy = error;
        return true;
      },
    });
    this.stalledBy = undefined;
    return size;
  }
}
