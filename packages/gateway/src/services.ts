import type { Directory, Fleet, Host, Journal, Log, Search } from '@acphub/protocol';
import type { ResultOf } from '@acphub/protocol/methods';
import type { Owner } from './access/identity.ts';
import type { Feeds } from './delivery/feed.ts';

/** What every connection shares. */
export interface Services {
  journal: Journal;
  directory: Directory;
  host: Host;
  search: Search;
  /** Absent outside a cluster. */
  fleet?: Fleet;
  owner: Owner;
  log: Log;
  feeds: Feeds;
  version: string;
  processes(): ResultOf<'_acphub/processes'>;
  /** Where people reach the hub, for links. */
  url: string;
  /** Closes the connections that showed this invitation or token. */
  disconnect(credential: string): void;
  /** With `wait`, once no turn is running. */
  stop(wait?: boolean): void;
}
