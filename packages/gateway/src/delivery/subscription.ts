import {
  type Checkpoint,
  isUnavailable,
  type Journal,
  readHistory,
  type SessionState,
  type UpdateEvent,
  withRetry,
} from '@acphub/protocol';
import type { Viewpoint } from '../projection/audience.ts';
import { changedSettings } from '../projection/project.ts';
import { frame, type SocketWriter } from '../transport/socket-writer.ts';
import type { AskRelay } from './ask-relay.ts';
import { Batch, encodeUpdate } from './batch.ts';
import type { Lease } from './feed.ts';

/** A journal that is away, as NATS is during an election, is waited for this long before its client is let go. */
const RETRY = { tries: 30, waitMs: 1000, background: true };

export interface SubscriptionOptions {
  journal: Journal;
  lease: Lease;
  writer: SocketWriter;
  viewpoint: Viewpoint;
  /** The client's id: it gets no echo of its own prompts. */
  client: string;
  /** Absent for a client that may not answer, or that finds asks in the state. */
  asks?: AskRelay;
  /** Whether the client has a prompt open in this session. */
  isPrompting(): boolean;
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
  /** The state whose settings the client has. It is ahead of `#state` while the subscription is paused. */
  #settings: SessionState;
  closed = false;

  constructor(options: SubscriptionOptions) {
    const { seq, state } = options.lease.feed;
    this.#options = options;
    this.joined = { seq, state };
    this.#noticesAfter = seq;
    this.#state = this.#settings = state;
  }

  get feed() {
    return this.#options.lease.feed;
  }

  get viewpoint(): Viewpoint {
    return this.#options.viewpoint;
  }

  /** An editor that would drop the conversation keeps its place in it, and is sent the rest inside its next prompt. */
  get #paused(): boolean {
    return this.viewpoint.audience.ownPromptsOnly && !this.#options.isPrompting();
  }

  /** Sends updates that have no position: a replay, or the current state. */
  send(updates: UpdateEvent[]): void {
    const { writer, viewpoint } = this.#options;
    writer.write(frame(updates.map((update) => encodeUpdate(viewpoint.sessionId, update))));
  }

  /** Delivers everything after `from`, and goes on doing so. */
  start(from = this.joined, { withNotices = false } = {}): void {
    this.#seq = from.seq;
    this.#state = this.#settings = from.state;
    if (withNotices) this.#noticesAfter = from.seq;
    this.#catchUp().catch(this.#options.onError);
  }

  deliver(batch: Batch): void {
    try {
      if (!this.#paused) this.#write(batch);
      this.#syncState(batch.state);
    } catch (error) {
      this.#options.onError(error);
    }
    if (!this.#options.writer.congested) return;
    this.feed.live.delete(this);
    this.#catchUp().catch(this.#options.onError);
  }

  /** A prompt of the client has begun or ended. */
  promptingChanged(): void {
    if (!this.viewpoint.audience.ownPromptsOnly) return;
    if (this.#paused) {
      this.#options.asks?.close();
      this.#wakeWatches();
    } else if (this.feed.live.delete(this)) this.#catchUp().catch(this.#options.onError);
  }

  /** Resolves once the client has been sent everything through `seq`, or is not going to be. */
  reached(seq: number): Promise<void> {
    if (this.closed || this.#paused || this.#seq >= seq) return Promise.resolve();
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
    const retries = (error: unknown) => !this.closed && isUnavailable(error);
    try {
      await withRetry(() => this.#readToLive(), { ...RETRY, retries });
    } catch (error) {
      if (!this.closed) throw error;
    }
  }

  async #readToLive(): Promise<void> {
    const { journal, writer, viewpoint } = this.#options;
    const { feed } = this;
    if (writer.congested) await writer.ready();
    while (!this.closed && !this.#paused && this.#seq < feed.seq) {
      let found = false;
      for await (const slice of readHistory(journal, viewpoint.sessionId, this.#seq, feed.seq)) {
        found = true;
        if (this.closed || this.#paused) break;
        this.#write(new Batch(slice, this.#state));
        if (this.#seq < feed.seq) await writer.ready();
      }
      // The session was deleted under us.
      if (!found) return;
    }
    if (this.closed) return;
    feed.live.add(this);
    this.#syncState(feed.state);
    this.#wakeWatches();
  }

  #syncState(state: SessionState): void {
    if (this.#paused) this.send(changedSettings(this.viewpoint, this.#settings, state));
    else this.#options.asks?.sync(state);
    this.#settings = state;
  }

  #write(batch: Batch): void {
    const { writer, viewpoint, client } = this.#options;
    writer.write(batch.framesFor(viewpoint, client, this.#noticesAfter));
    this.#seq = batch.seq;
    this.#state = this.#settings = batch.state;
    if (this.#watches.size > 0) this.#wakeWatches();
  }

  #wakeWatches(): void {
    for (const watch of this.#watches) {
      if ((this.closed || this.#paused || watch.seq <= this.#seq) && this.#watches.delete(watch)) watch.resolve();
    }
  }
}
