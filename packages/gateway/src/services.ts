import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Directory, Fleet, Host, Invitation, Journal, Log, Roster, Search } from '@acphub/protocol';
import type { ResultOf } from '@acphub/protocol/methods';
import type { Feeds } from './delivery/feed.ts';

/** The owner's credentials. They belong to the hub's home rather than to its directory, and only hashes are kept. */
export interface Owner {
  name: string;
  /** The id of the owner's credential that has this hash. Asking uses up a one-time proof. */
  recognize(hash: string): string | undefined;
  tokens(): Invitation[];
  issue(name: string): { invitation: Invitation; token: string };
  revoke(id: string): boolean;
}

/** What every connection shares. */
export interface Services {
  journal: Journal;
  directory: Directory;
  host: Host;
  search: Search;
  fleet: Fleet;
  /** Absent in a cluster, whose workers join through NATS. */
  roster?: Roster & {
    /** Takes the socket of a request that shows a worker's credential, and says whether it did. */
    admit(request: IncomingMessage, socket: Duplex, head: Buffer): boolean;
  };
  /** What the owner should know of this hub. */
  notice?: string;
  owner: Owner;
  log: Log;
  feeds: Feeds;
  version: string;
  processes(): ResultOf<'_acphub/processes'>;
  diskUse(): Promise<ResultOf<'_acphub/disk'>>;
  /** Where people reach the hub, for links. */
  url: string;
  /** Closes the connections that showed this invitation or token. */
  disconnect(credential: string): void;
  /** With `wait`, once no turn is running. */
  stop(wait?: boolean): void;
}
