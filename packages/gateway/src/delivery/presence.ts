import { type Directory, type Log, sameJson, type Watcher } from '@acphub/protocol';

const distinct = (watchers: Map<object, Watcher>) => [
  ...new Map([...watchers.values()].map((watcher) => [JSON.stringify(watcher), watcher])).values(),
];

/** Tells the directory who is attending to each session through this gateway. */
export class Presence {
  readonly #directory: Directory;
  readonly #log: Log;
  readonly #watching = new Map<string, Map<object, Watcher>>();

  constructor(directory: Directory, log: Log) {
    this.#directory = directory;
    this.#log = log;
  }

  set(sessionId: string, connection: object, watcher: Watcher | undefined): void {
    const watchers = this.#watching.get(sessionId) ?? new Map();
    const before = distinct(watchers);
    if (watcher) watchers.set(connection, watcher);
    else watchers.delete(connection);
    if (watchers.size > 0) this.#watching.set(sessionId, watchers);
    else this.#watching.delete(sessionId);

    const now = distinct(watchers);
    if (sameJson(now, before)) return;
    this.#directory.setPresence(sessionId, now).catch((err) => this.#log.warn({ err }, 'could not publish presence'));
  }
}
