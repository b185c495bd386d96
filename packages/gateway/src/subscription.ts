import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Checkpoint,
  ErrorCode,
  hasCode,
  type Journal,
  readHistory,
  type SessionState,
  type UpdateEvent,
} from '@acphub/protocol';
import type { AskRelay } from './ask-relay.ts';
import { Batch, encodeUpdate } from './batch.ts';
import type { Lease } from './feed.ts';
import { frame, type Outlet } from './outlet.ts';
import type { Viewpoint } from './projection/audience.ts';

/** A journal that is away, as NATS is during an election, is waited for this long before its client is let go. */
const RETRY = { times: 30, ms: 1000 };

export interface SubscriptionOptions {
  journal: Journal;
  lease: Lease;
  outlet: Outlet;
  viewpoint: Viewpoint;
  /** The client's id: it gets no echo of its own prompts. */
  client: string;
  /** Absent for a client that may not answer, or that finds asks in the state. */
  asks?: AskRelay;
  onError(error: unknown): void;
}

/** One client's place in one session. It is live while it keeps up, and reads the journal at its own pace otherwise. */
export class Subscription {
  readonly #options: SubscriptionOptions;
  readonly #watches = new Set<{ seq: number; resolve(): void }>();
  /** The feed's place when the client attached. */
  readonly joined: Checkpoint;
  #noticesAfter: number;
  #seq = -1;
  #state: SessionState;
  closed = false;

  constructor(options: SubscriptionOptions) {
    const { seq, state } = options.lease.feed;
    this.#options = options;
    this.joined = { seq, state };
    this.#noticesAfter = seq;
    this.#state = state;
  }

  get feed() {
    return this.#options.lease.feed;
  }

  get viewpoint(): Viewpoint {
    return this.#options.viewpoint;
  }

  /** Sends updates that have no position: a replay, or the current state. */
  send(updates: UpdateEvent[]): void {
    const { outlet, viewpoint } = this.#options;
    outlet.write(frame(updates.map((update) => encodeUpdate(viewpoint.sessionId, update))));
  }

  /** Delivers everything after `from`, and goes on doing so. */
  start(from = this.joined, { withNotices = false } = {}): void {
    this.#seq = from.seq;
    this.#state = from.state;
    if (withNotices) this.#noticesAfter = from.seq;
    this.#catchUp().catch(this.#options.onError);
  }

  deliver(batch: Batch): void {
    try {
      this.#write(batch);
      this.#options.asks?.sync(batch.state);
    } catch (error) {
      this.#options.onError(error);
    }
    if (!this.#options.outlet.congested) return;
    this.feed.live.delete(this);
    this.#catchUp().catch(this.#options.onError);
  }

  /** Resolves once the client has been sent everything through `seq`, or never will be. */
  reached(seq: number): Promise<void> {
    if (this.closed || this.#seq >= seq) return Promise.resolve();
    return new Promise((resolve) => this.#watches.add({ seq, resolve }));
  }

  close(): void {
    this.closed = true;
    this.feed.live.delete(this);
    this.#options.asks?.close();
    this.#options.lease.release();
    this.#wakeWatches();
  }

  async #catchUp(): Promise<void> {
    for (let failures = 0; ; failures++) {
      try {
        return await this.#readToLive();
      } catch (error) {
        if (this.closed) return;
        if (!hasCode(error, ErrorCode.unavailable) || failures === RETRY.times) throw error;
        await sleep(RETRY.ms, undefined, { ref: false });
      }
    }
  }

  async #readToLive(): Promise<void> {
    const { journal, outlet, viewpoint, asks } = this.#options;
    const { feed } = this;
    if (outlet.congested) await outlet.ready();
    while (!this.closed && this.#seq < feed.seq) {
      const before = this.#seq;
      for await (const slice of readHistory(journal, viewpoint.sessionId, before, feed.seq)) {
        if (this.closed) return;
        this.#write(new Batch(slice, this.#state));
        if (this.#seq < feed.seq) await outlet.ready();
      }
      // The session was deleted under us.
      if (this.#seq === before) return;
    }
    if (this.closed) return;
    feed.live.add(this);
    asks?.sync(feed.state);
    this.#wakeWatches();
  }

  #write(batch: Batch): void {
    const { outlet, viewpoint, client } = this.#options;
    outlet.write(batch.framesFor(viewpoint, client, this.#noticesAfter));
    this.#seq = batch.seq;
    this.#state = batch.state;
    if (this.#watches.size > 0) this.#wakeWatches();
  }

  #wakeWatches(): void {
    for (const watch of this.#watches) {
      if ((this.closed || watch.seq <= this.#seq) && this.#watches.delete(watch)) watch.resolve();
    }
  }
}
