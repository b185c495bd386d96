import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { KeyedQueue, withRetry } from '@acphub/protocol';
import type { KV } from '@nats-io/kv';
import type { Members } from './members.ts';
import { isOvertaken, overNats } from './nats-connection.ts';

const POLL_MS = 100;
const RELEASE_RETRY = { waitMs: 1000, background: true };

/** Lets one gateway at a time give a name. A lock names its gateway, and lapses when that leaves the cluster. */
export class NameLocks {
  readonly #marks: KV;
  readonly #members: Members;
  readonly #gateway: string;
  readonly #queues = new KeyedQueue();

  constructor(marks: KV, members: Members, gateway: string) {
    this.#marks = marks;
    this.#members = members;
    this.#gateway = gateway;
  }

  hold<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const key = `name.${createHash('sha256').update(name).digest('hex')}`;
    return this.#queues.run(key, async () => {
      const revision = await overNats(() => this.#take(key));
      try {
        return await work();
      } finally {
        withRetry(() => overNats(() => this.#release(key, revision)), RELEASE_RETRY).catch(() => {});
      }
    });
  }

  async #take(key: string): Promise<number> {
    for (; ; await sleep(POLL_MS)) {
      const entry = await this.#marks.get(key);
      const holder = entry?.operation === 'PUT' ? entry.string() : this.#gateway;
      if (holder !== this.#gateway && (await this.#members.hasGateway(holder))) continue;
      try {
        return await this.#marks.put(key, this.#gateway, { previousSeq: entry?.revision ?? 0 });
      } catch (error) {
        if (!isOvertaken(error)) throw error;
      }
    }
  }

  async #release(key: string, revision: number): Promise<void> {
    await this.#marks.delete(key, { previousSeq: revision }).catch(async (error) => {
      if ((await this.#marks.get(key))?.revision === revision) throw error;
    });
  }
}
