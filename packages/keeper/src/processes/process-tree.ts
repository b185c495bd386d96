// Ending an agent ends its tree, and the sessions that its commands ran in. What has left both stays.
import { setTimeout as sleep } from 'node:timers/promises';
import { withRetry } from '@acphub/protocol';
import type { Process } from './listed-process.ts';
import { listProcesses } from './process-list.ts';

const POLL_MS = 40;
const GIVE_UP_MS = 3000;
const LISTING = { waitMs: 100, tries: 50, retries: () => true };

/** The seeds, their descendants, and whatever shares a session with one of those. */
function familyOf(processes: Process[], isSeed: (candidate: Process) => boolean): Process[] {
  const ownSession = processes.find(({ pid }) => pid === process.pid)?.session;
  const candidates = processes.filter(({ session }) => session !== ownSession);
  const family = new Set(candidates.filter(isSeed));
  for (const member of family) {
    for (const other of candidates)
      if (other.parent === member.pid || other.session === member.session) family.add(other);
  }
  return [...family];
}

/** The descendants of agents that have lost their parent, and so belong to an ancestor of this process. */
function orphansOf(processes: Process[], lineage: string): Process[] {
  const parents = new Map(processes.map(({ pid, parent }) => [pid, parent]));
  const adopters = new Set([1]);
  for (let pid: number | undefined = process.pid; pid && !adopters.has(pid); pid = parents.get(pid)) adopters.add(pid);
  return processes.filter((each) => each.lineage?.startsWith(lineage) && adopters.has(each.parent));
}

/** Whether an orphan is a command or was left behind by one, rather than a daemon that has detached itself. */
function isLeftover(orphan: Process, processes: Process[]): boolean {
  const find = (pid?: number) => processes.find((each) => each.pid === pid);
  // A person may have started it, in a tmux server that the agent did.
  if (find(orphan.tmuxServer)?.lineage === orphan.lineage) return false;
  const leader = find(orphan.session);
  // A command whose agent has died still leads its session, as a daemon does. But it writes to the agent, or is a script.
  if (leader) return leader.runsScript === true || /^(pipe:|socket:|\/dev\/pts\/)/.test(leader.stdout ?? '');
  // A session without its leader is that of a finished command, or of a daemon that forked twice.
  return orphan.runsScript === true || !orphan.forkedOnly || orphan.stdout !== '/dev/null';
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has just ended by itself.
  }
}

function killGroups(leaders: number[]): void {
  for (const pid of leaders) signal(-pid, 'SIGKILL');
}

/** Of the pids that agents had some time ago, those that have not gone to another program since. */
export const stillOf = (lineage: string, pids: number[], processes: Process[]): number[] =>
  pids.filter((pid) => processes.some((each) => each.session === pid && each.lineage?.startsWith(lineage)));

interface Ending {
  /** The pids of the lineage's agents, which were running until now. Each leads a session. */
  agents: number[];
  /** Runs once the family is known, while parents still lead to their children. */
  onSurveyed?: () => void;
  graceMs?: number;
}

/** Ends the agents whose lineage starts with `lineage`: SIGTERM first, and SIGKILL after a grace period. */
export async function endLineage(lineage: string, { agents, onSurveyed, graceMs = 1500 }: Ending): Promise<void> {
  const known = new Set<string>();
  const detached = new Set<number>();
  let startedAt = performance.now();
  for (let first = true; performance.now() - startedAt < graceMs + GIVE_UP_MS; first = false) {
    const processes = await withRetry(listProcesses, LISTING).catch(() => undefined);
    // Without a list, as when no file can be opened, the agents' own groups are all that can be reached.
    if (!processes) return first ? killGroups(agents) : undefined;
    if (first) startedAt = performance.now();
    const orphans = orphansOf(processes, lineage);
    if (first) {
      // While an agent lives, its commands are its children. So an orphan that leads a session has made that itself.
      const alive = new Set(processes.filter(({ pid }) => agents.includes(pid)).map((agent) => agent.lineage));
      for (const { pid, session, lineage } of orphans) if (pid === session && alive.has(lineage)) detached.add(session);
    }
    const leftovers = new Set(orphans.filter((each) => !detached.has(each.session) && isLeftover(each, processes)));
    const family = familyOf(
      processes,
      (each) => leftovers.has(each) || known.has(each.identity) || (first && agents.includes(each.session)),
    );
    if (first) onSurveyed?.();
    if (family.length === 0) return;
    const overdue = performance.now() - startedAt > graceMs;
    for (const { pid, identity } of family) {
      if (overdue || !known.has(identity)) signal(pid, overdue ? 'SIGKILL' : 'SIGTERM');
      known.add(identity);
    }
    await sleep(POLL_MS);
  }
}
