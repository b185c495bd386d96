import { existsSync } from 'node:fs';
import { setImmediate as nextTick } from 'node:timers/promises';
import {
  type Directory,
  type DirectoryChange,
  endOf,
  isBusy,
  type Journal,
  KeyedQueue,
  type Log,
  readHistory,
  type Search,
  type SearchPage,
  type SearchQuery,
  termFinder,
  termsOf,
  type Unsubscribe,
} from '@acphub/protocol';
import { IndexFile } from './index-file.ts';
import { findPassages } from './paging.ts';
import { matchExpression, snippetOf } from './text.ts';

/** Indexing waits until no session has changed for this long. A search does not wait. */
const QUIET_MS = 30_000;

/** Keeps the index behind the journal, off the path of any update, and answers from it. */
export class SqliteSearch implements Search {
  readonly #path: string;
  readonly #journal: Journal;
  readonly #directory: Directory;
  readonly #log: Log;
  readonly #stale = new Set<string>();
  readonly #queues = new KeyedQueue();
  readonly #quiet = setTimeout(() => this.#inBackground(() => this.#catchUp(false)), QUIET_MS).unref();
  readonly #unwatch: Unsubscribe;
  #file?: IndexFile;
  #surveyed = false;
  #closed = false;

  constructor(path: string, { journal, directory, log }: { journal: Journal; directory: Directory; log: Log }) {
    this.#path = path;
    this.#journal = journal;
    this.#directory = directory;
    this.#log = log;
    this.#unwatch = directory.watch((change) => this.#note(change));
  }

  async find(query: SearchQuery): Promise<SearchPage> {
    const terms = termsOf(query.query);
    if (terms.length === 0) return { hits: [], more: [] };
    return this.#queues.run('index', async () => {
      await this.#catchUp(true);
      const { passages, ...rest } = await findPassages(this.#index, matchExpression(terms), query);
      const find = termFinder(terms);
      const hits = passages.map(async ({ id, session_id: sessionId, seq, anchor, checklist }) => {
        const snippet = snippetOf(this.#index.text(id), find);
        const summary = await this.#directory.get(sessionId);
        const place = { seq, anchor, checklist: checklist ?? undefined };
        return summary ? [{ sessionId, name: summary.name, ...place, snippet }] : [];
      });
      return { hits: (await Promise.all(hits)).flat(), ...rest };
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#unwatch();
    clearTimeout(this.#quiet);
    // The survey finds deletions that an earlier process did not get to.
    this.#inBackground(async () => {
      if (!existsSync(this.#path)) return;
      await this.#survey();
      this.#index.scrub();
    });
    await this.#queues.run('index', async () => this.#file?.close());
  }

  get #index(): IndexFile {
    this.#file ??= new IndexFile(this.#path, this.#journal.id);
    return this.#file;
  }

  #note(change: DirectoryChange): void {
    if (change.type === 'session' && change.summary.listed) {
      this.#stale.add(change.summary.id);
      this.#quiet.refresh();
    } else if (change.type === 'session_removed') this.#inBackground(async () => this.#index.remove(change.id));
  }

  #inBackground(work: () => Promise<void>): void {
    this.#queues.run('index', work).catch((err) => this.#log.warn({ err }, 'could not update the search index'));
  }

  /** Finds what changed, or went away, while this process was not watching. */
  async #survey(): Promise<void> {
    const restingTimes = this.#index.restingTimes();
    const sessions = await this.#directory.list({ limit: Number.MAX_SAFE_INTEGER });
    for (const summary of sessions.reverse()) {
      if (isBusy(summary.status) || restingTimes.get(summary.id) !== summary.updatedAt) this.#stale.add(summary.id);
      restingTimes.delete(summary.id);
    }
    for (const removed of restingTimes.keys()) await this.#index.remove(removed);
    this.#surveyed = true;
  }

  async #catchUp(includingBusy: boolean): Promise<void> {
    if (!this.#surveyed) await this.#survey();
    for (const id of [...this.#stale]) {
      const summary = await this.#directory.get(id);
      const busy = summary !== undefined && isBusy(summary.status);
      if (busy && !includingBusy) continue;
      if (!busy) this.#stale.delete(id);
      if (!summary) continue;
      // A busy session is read to where it is now, or a flood would keep the search waiting.
      const through = (await this.#journal.readBack(id, Number.MAX_SAFE_INTEGER, 1)).after + 1;
      for await (const slice of readHistory(this.#journal, id, this.#index.progress(id).seq)) {
        if (this.#closed) return;
        await this.#index.add(id, slice);
        await nextTick();
        if (endOf(slice) >= through) break;
      }
      if (!busy) this.#index.markRested(id, summary.updatedAt);
    }
  }
}
