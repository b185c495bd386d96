import {
  type Checkpoint,
  type Journal,
  type Outcome,
  type SessionState,
  type Slice,
  settledPrompts,
  stateAt,
  type Unsubscribe,
} from '@acphub/protocol';
import { Batch } from './batch.ts';

/** A session's latest state, and the one subscription to its journal that all of its clients share. */
export class Feed implements Checkpoint {
  seq: number;
  state: SessionState;
  /** The clients that are keeping up. */
  readonly live = new Set<{ deliver(batch: Batch): void }>();
  readonly #endings = new Set<{ promptId: string; listener(outcome: Outcome, seq: number): void }>();
  readonly close: Unsubscribe;

  constructor(journal: Journal, sessionId: string, { seq, state }: Checkpoint, onEvents: (count: number) => void) {
    this.seq = seq;
    this.state = state;
    this.close = journal.follow(sessionId, seq, (slice) => {
      onEvents(slice.events.length);
      this.#advance(slice);
    });
  }

  onPromptEnded(promptId: string, listener: (outcome: Outcome, seq: number) => void): Unsubscribe {
    const ending = { promptId, listener };
    this.#endings.add(ending);
    return () => this.#endings.delete(ending);
  }

  #advance(slice: Slice): void {
    const batch = new Batch(slice, this.state);
    this.seq = batch.seq;
    this.state = batch.state;
    for (const subscriber of this.live) subscriber.deliver(batch);
    if (this.#endings.size === 0) return;
    for (const event of slice.events) {
      const settled = settledPrompts(event);
      if (!settled) continue;
      for (const { promptId, listener } of this.#endings)
        if (settled.promptIds.includes(promptId)) listener(settled.outcome, batch.seq);
    }
  }
}

export interface Lease {
  feed: Feed;
  release(): void;
}

/** Keeps a feed open for as long as anyone holds it. */
export class Feeds {
  readonly #journal: Journal;
  readonly #open = new Map<string, { feed: Promise<Feed>; holders: Set<object> }>();

  /** How many events the feeds have had, ever. */
  events = 0;

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  get size(): number {
    return this.#open.size;
  }

  async lease(sessionId: string): Promise<Lease> {
    const journal = this.#journal;
    const count = (events: number) => {
      this.events += events;
    };
    const entry = this.#open.get(sessionId) ?? {
      feed: stateAt(journal, sessionId).then((checkpoint) => new Feed(journal, sessionId, checkpoint, count)),
      holders: new Set(),
    };
    const holder = {};
    entry.holders.add(holder);
    this.#open.set(sessionId, entry);
    let feed: Feed | undefined;
    const release = () => {
      if (!entry.holders.delete(holder) || entry.holders.size > 0) return;
      this.#open.delete(sessionId);
      feed?.close();
    };
    try {
      feed = await entry.feed;
      return { feed, release };
    } catch (error) {
      release();
      throw error;
    }
  }

  async current(sessionId: string): Promise<Checkpoint> {
    const { feed, release } = await this.lease(sessionId);
    release();
    return { seq: feed.seq, state: feed.state };
  }
}
