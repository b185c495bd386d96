/** One process in a listing of the machine's. */
export interface Process {
  pid: number;
  parent: number;
  /** The pid of its session's leader. macOS does not tell, so there it is that of its group's. */
  session: number;
  /** With the start time, a pid names one process even after it is reused. */
  identity: string;
  /** On Linux, the fields from here on are known only for an agent's descendants. */
  lineage?: string;
  /** A shell that was given a script as an argument, which is how agents run commands. */
  runsScript?: boolean;
  /** The pid of the tmux server that it was started under. */
  tmuxServer?: number;
  /** macOS only. */
  isTmux?: boolean;
  /** Linux only: what its stdout is, and whether it is still the program that it was forked from. */
  stdout?: string;
  forkedOnly?: boolean;
}
