export type DiskPart = 'history' | 'search' | 'snapshots' | 'worktrees' | 'shipping' | 'logs' | 'other';

/** What a hub's home folder takes up. */
export interface DiskUse {
  folder: string;
  bytes: Record<DiskPart, number>;
  /** The parts that have too many files to count in time, and so take up more than `bytes` says. */
  unfinished: DiskPart[];
  /** In a cluster: the size of the history on each NATS server. */
  natsBytes?: number;
}
