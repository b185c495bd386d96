import type { Directory, Host, Journal, Log } from '@acphub/protocol';
import type { Feeds } from './feed.ts';

/** What every connection shares. */
export interface Services {
  journal: Journal;
  directory: Directory;
  host: Host;
  log: Log;
  feeds: Feeds;
  version: string;
  /** Where people reach the hub, for links. */
  url: string;
  stop(): void;
}
