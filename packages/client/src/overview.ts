import type { OverviewEntry } from '@acphub/protocol/methods';
import type { Follower, HubConnection, Notification } from './hub-connection.ts';
import { Observable } from './observable.ts';

/** The sessions that this person may see, the latest first; undefined until the hub has answered. */
export class Overview extends Observable<OverviewEntry[] | undefined> implements Follower {
  readonly #client: HubConnection;
  readonly #cwd?: string;

  /** A client can have one of these. With `cwd` it has only that folder's sessions. */
  constructor(client: HubConnection, cwd?: string) {
    super(undefined);
    this.#client = client;
    this.#cwd = cwd;
    client.addFollower(this);
  }

  follow(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#client.call('_acphub/sessions', { watch: true, cwd: this.#cwd }, (reply) =>
        reply.error ? reject(reply.error) : resolve(this.set(reply.result.sessions)),
      );
    });
  }

  keepsTrying(): boolean {
    return true;
  }

  receive({ method, params }: Notification): void {
    const known = this.get();
    if (method !== '_acphub/sessions/changed' || !known) return;
    const outdated = new Set([...params.removed, ...params.sessions.map(({ id }) => id)]);
    const rest = known.filter(({ id }) => !outdated.has(id));
    this.set([...params.sessions, ...rest].sort((a, b) => b.updatedAt - a.updatedAt));
  }

  end(): void {}
}
