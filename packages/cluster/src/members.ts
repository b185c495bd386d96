import { ErrorCode, HubError, KeyedQueue, type Log, type Watcher } from '@acphub/protocol';
import type { WorkerEntry } from '@acphub/workers';
import type { KV } from '@nats-io/kv';
import { BucketCache } from './bucket-cache.ts';
import { isOvertaken, overNats } from './nats-connection.ts';

const BEAT_MS = 2000;
/** A member that has been silent for this long is lost. It is also how long the bucket keeps an entry. */
export const SILENCE_MS = 8000;

export interface Member {
  worker?: WorkerEntry;
  /** A gateway's: who is looking at each session through it. */
  presence?: Record<string, Watcher[]>;
}

/** Who is in the cluster. Each member writes its own entry again and again, and the bucket forgets it when it stops. */
export class Members {
  readonly #cache: BucketCache<Member>;
  readonly #key: string;
  readonly #heardAt = new Map<string, number>();
  readonly #writes = new KeyedQueue();
  #heartbeat?: NodeJS.Timeout;
  /** The entry as this member last wrote or read it, and when it last began a write that succeeded. */
  #revision = 0;
  #renewedAt = 0;
  #ousted = false;
  #due?: Promise<void>;
  #describe: () => Member | Promise<Member> = () => ({});
  /** A member came, changed or went. */
  onChange: (now: Member | undefined, before: Member | undefined) => void = () => {};
  /** Our own heartbeats are not coming back, so the other watches may have died too. */
  onDeaf = () => {};
  /** Each is told the name of a worker that has come, or come back. */
  readonly arrivalListeners = new Set<(worker: string) => void>();
  /** Another process has this worker's name. */
  onOusted = () => {};

  constructor(bucket: KV, key: string, log: Log) {
    this.#key = key;
    this.#cache = new BucketCache(bucket, log);
    this.#cache.onChange = (key, now, before) => {
      if (now) this.#heardAt.set(key, performance.now());
      else this.#heardAt.delete(key);
      this.onChange(now, before);
      if (now?.worker && now.worker.process !== before?.worker?.process)
        for (const listener of this.arrivalListeners) listener(now.worker.name);
    };
  }

  get others(): Member[] {
    return [...this.#cache.values].flatMap(([key, member]) => (key === this.#key ? [] : member));
  }

  worker(name: string): WorkerEntry | undefined {
    return this.#cache.values.get(`worker.${name}`)?.worker;
  }

  /** Asks NATS, since the cache may not have heard of a new gateway yet. */
  async hasGateway(name: string): Promise<boolean> {
    return (await this.#cache.bucket.get(`gateway.${name}`))?.operation === 'PUT';
  }

  start(): Promise<void> {
    return this.#cache.start();
  }

  restart(): void {
    this.#cache.restart();
  }

  async join(describe: () => Member | Promise<Member>): Promise<void> {
    const [{ worker }, other] = await Promise.all([describe(), overNats(() => this.#readOwn())]);
    if (worker && other && other.holder !== worker.holder) {
      throw new HubError(
        ErrorCode.conflict,
        `A worker named ${worker.name} is already running elsewhere. Choose another --name.`,
      );
    }
    this.#describe = describe;
    await overNats(() => this.#publish());
    this.#heartbeat = setInterval(() => this.#beat(), BEAT_MS);
  }

  /** A worker that has been paused, or cut off, may have lost its name meanwhile. It writes nothing until it knows. */
  async assertHoldsName(): Promise<void> {
    if (this.#heartbeat && Date.now() - this.#renewedAt > SILENCE_MS - BEAT_MS) await this.#publish();
    if (this.#ousted) throw new HubError(ErrorCode.conflict, 'Another worker has this name now.');
  }

  /** Publishes this member's entry now, ahead of its next heartbeat. */
  async announce(): Promise<void> {
    await this.#publish().catch(() => {});
  }

  async leave(): Promise<void> {
    const joined = this.#heartbeat !== undefined;
    clearInterval(this.#heartbeat);
    this.#heartbeat = undefined;
    this.#cache.stop();
    if (joined && !this.#ousted) await this.#cache.bucket.delete(this.#key).catch(() => {});
  }

  async #readOwn(): Promise<WorkerEntry | undefined> {
    const entry = await this.#cache.bucket.get(this.#key);
    this.#revision = entry?.revision ?? 0;
    return entry?.operation === 'PUT' ? entry.json<Member>().worker : undefined;
  }

  /** Writes only over this member's own entry, or over none. Those who ask while a write is due share that write. */
  #publish(): Promise<void> {
    this.#due ??= this.#writes.run('', async () => {
      this.#due = undefined;
      const [member, began] = [await this.#describe(), Date.now()];
      const put = () => this.#cache.bucket.put(this.#key, JSON.stringify(member), { previousSeq: this.#revision });
      if (this.#ousted) return;
      this.#revision = await put().catch(async (error) => {
        if (!isOvertaken(error)) throw error;
        const other = await this.#readOwn();
        this.#ousted = other !== undefined && other.process !== member.worker?.process;
        return this.#ousted ? 0 : put();
      });
      this.#renewedAt = began;
      if (this.#ousted) this.onOusted();
    });
    return this.#due;
  }

  #beat(): void {
    void this.announce();
    const now = performance.now();
    if (now - (this.#heardAt.get(this.#key) ?? 0) > 2 * BEAT_MS) {
      this.restart();
      this.onDeaf();
    }
    // NATS tells no watcher when an entry expires.
    for (const [key, heardAt] of this.#heardAt) if (now - heardAt > SILENCE_MS) this.#cache.forget(key);
  }
}
