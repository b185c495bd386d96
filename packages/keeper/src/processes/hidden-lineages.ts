// macOS hides the environment of its own programs, such as /bin/zsh and /bin/sleep, and with it their lineage.
import type { Process } from './listed-process.ts';

type Marks = Pick<Process, 'lineage' | 'tmuxServer'>;

/** Works out the lineages that a listing lacks, and remembers them for when a process has lost its relatives. */
export class HiddenLineages {
  #remembered = new Map<string, Marks>();
  /** Running children of this process, by pid. A script's own lineage is hidden like any other. */
  readonly started = new Map<number, string>();

  complete(listed: Process[]): Process[] {
    const processes = listed.map((each): Process => {
      if (each.lineage) return each;
      const lineage = each.parent === process.pid ? this.started.get(each.pid) : undefined;
      return { ...each, lineage, ...this.#remembered.get(each.identity) };
    });
    const marked = new Set(processes.filter(({ lineage }) => lineage));
    for (const { pid, session, lineage, tmuxServer, isTmux } of marked) {
      // What a tmux server starts may be a person's.
      const isKin = (other: Process) => other.session === session || (other.parent === pid && !isTmux);
      for (const other of processes)
        if (!other.lineage && isKin(other)) marked.add(Object.assign(other, { lineage, tmuxServer }));
    }
    this.#remembered = new Map(
      [...marked].map(({ identity, lineage, tmuxServer }) => [identity, { lineage, tmuxServer }]),
    );
    return processes;
  }
}
