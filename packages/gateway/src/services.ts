import type { Directory, Fleet, Host, Journal, Log, Search } from '@acphub/protocol';
import type { Feeds } from './feed.ts';

/** What every connection shares. */
export interface Services {
  journal: Journal;
  directory: Directory;
  host: Host;
  search: Search;
  /** Absent outside a cluster. */
  fleet?: Fleet;
  log: Log;
  feeds: Feeds;
  version: string;
  /** Where people reach the hub, for links. */
  url: string;
  /** With `wait`, once no turn is running. */
  stop(wait?: boolean): void;
}
