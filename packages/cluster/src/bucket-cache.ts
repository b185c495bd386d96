import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '@acphub/protocol';
import type { KV, KvWatchEntry } from '@nats-io/kv';

const RETRY_MS = 1000;
const SILENCE_MS = 3000;
const POLL_MS = 5;

/** A bucket's JSON values in memory, kept current by a watch. */
export class BucketCache<Value> {
  readonly bucket: KV;
  readonly values = new Map<string, Value>();
  readonly #revisions = new Map<string, number>();
  readonly #log: Log;
  #watch?: { stop(): void };
  #generation = 0;
  /** The revision up to which the watch has delivered everything. */
  #watched = 0;
  #retry?: NodeJS.Timeout;
  onChange: (key: string, value: Value | undefined, before: Value | undefined) => void = () => {};

  constructor(bucket: KV, log: Log) {
    this.bucket = bucket;
    this.#log = log;
  }

  /** Resolves once the cache has what the bucket had. Calling it again replaces a watch that may have died. */
  async start(): Promise<void> {
    this.stop();
    const generation = this.#generation;
    const empty = (await this.bucket.status()).values === 0;
    const watch = await this.bucket.watch();
    if (generation !== this.#generation) return watch.stop();
    this.#watch = watch;
    let silence: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve, reject) => {
      if (empty) resolve();
      // The entries may have expired meanwhile, or the watch died at birth, and then the last one never comes.
      silence = setTimeout(reject, SILENCE_MS, new Error('a watch delivered nothing'));
      const onEntry = (last: boolean) => (last ? resolve() : silence?.refresh());
      this.#consume(watch, onEntry).finally(() => generation === this.#generation && this.restart());
    }).finally(() => {
      clearTimeout(silence);
      silence = undefined;
    });
  }

  restart(): void {
    this.start().catch((error) => {
      this.#log.warn({ reason: error.message }, 'could not watch a bucket');
      clearTimeout(this.#retry);
      this.#retry = setTimeout(() => this.restart(), RETRY_MS).unref();
    });
  }

  stop(): void {
    this.#generation++;
    clearTimeout(this.#retry);
    this.#watch?.stop();
  }

  /** Resolves once the cache has whatever any process had written before the call. */
  async catchUp(): Promise<void> {
    const { messages, last_seq: last } = (await this.bucket.status()).streamInfo.state;
    for (const deadline = performance.now() + SILENCE_MS; messages > 0 && this.#watched < last; await sleep(POLL_MS))
      if (performance.now() > deadline) return this.start();
  }

  async put(key: string, value: Value): Promise<void> {
    this.#apply(key, value, await this.bucket.put(key, JSON.stringify(value)));
  }

  /** Reads past the cache, for what must not be a moment out of date. */
  async fetch(key: string): Promise<Value | undefined> {
    const entry = await this.bucket.get(key);
    if (entry) this.#apply(key, entry.operation === 'PUT' ? entry.json() : undefined, entry.revision);
    return this.values.get(key);
  }

  async remove(key: string): Promise<void> {
    await this.bucket.purge(key);
    await this.fetch(key);
  }

  /** Drops a key that the bucket has let expire. */
  forget(key: string): void {
    const before = this.values.get(key);
    this.#revisions.delete(key);
    if (this.values.delete(key)) this.onChange(key, undefined, before);
  }

  /** A write of our own is applied at once, and again by the watch. Only the newest counts. */
  #apply(key: string, value: Value | undefined, revision: number): void {
    if (revision <= (this.#revisions.get(key) ?? 0)) return;
    const before = this.values.get(key);
    this.#revisions.set(key, revision);
    if (value === undefined) this.values.delete(key);
    else this.values.set(key, value);
    if (value !== undefined || before !== undefined) this.onChange(key, value, before);
  }

  async #consume(watch: AsyncIterable<KvWatchEntry>, onEntry: (last: boolean) => void): Promise<void> {
    try {
      for await (const entry of watch) {
        this.#apply(entry.key, entry.operation === 'PUT' ? entry.json() : undefined, entry.revision);
        this.#watched = Math.max(this.#watched, entry.revision);
        onEntry(entry.delta === 0);
      }
    } catch (err) {
      this.#log.warn({ err }, 'a watch failed');
    }
    onEntry(true);
  }
}
