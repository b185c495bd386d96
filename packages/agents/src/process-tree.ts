import { execFile } from 'node:child_process';
import { readdir, readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

/**
 * Every agent gets this variable and its descendants inherit it. That finds the ones that a group kill misses: Claude
 * Code runs commands in sessions of their own, and they lose their parent when it dies.
 */
export const LINEAGE_VARIABLE = 'ACPHUB_LINEAGE';

const POLL_MS = 40;
const GIVE_UP_MS = 3000;

interface Process {
  pid: number;
  parent: number;
  group: number;
  /** With the start time, a pid names one process even after it is reused. */
  identity: string;
  lineage?: string;
}

const LINEAGE = new RegExp(`(?:^|[\\0 ])${LINEAGE_VARIABLE}=([\\w/-]+)`);

async function listFromProc(): Promise<Process[]> {
  const read = (pid: string, file: string) => readFile(`/proc/${pid}/${file}`, 'latin1').catch(() => '');
  const processes: Process[] = [];
  const pids = (await readdir('/proc')).filter((name) => /^\d+$/.test(name));
  const inspectRest = async () => {
    for (let pid = pids.pop(); pid; pid = pids.pop()) {
      const stat = await read(pid, 'stat');
      const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
      if (!stat || fields[0] === 'Z') continue;
      const lineage = LINEAGE.exec(await read(pid, 'environ'))?.[1];
      const [parent, group] = [Number(fields[1]), Number(fields[2])];
      processes.push({ pid: Number(pid), parent, group, identity: `${pid} ${fields[19]}`, lineage });
    }
  };
  await Promise.all(Array.from({ length: 4 }, inspectRest));
  return processes;
}

/** Reads `ps -o pid=,ppid=,pgid=,state=,lstart=,command=`, with the environment after the command. */
export function parsePs(output: string): Process[] {
  return output.split('\n').flatMap((line) => {
    const [, pid, parent, group, state, started] = /^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+(.{24})/.exec(line) ?? [];
    if (!pid || state?.startsWith('Z')) return [];
    const lineage = LINEAGE.exec(line)?.[1];
    return { pid: Number(pid), parent: Number(parent), group: Number(group), identity: `${pid} ${started}`, lineage };
  });
}

async function listFromPs(): Promise<Process[]> {
  const args = ['-AEww', '-o', 'pid=,ppid=,pgid=,state=,lstart=,command='];
  const { stdout } = await promisify(execFile)('/bin/ps', args, { maxBuffer: 2 ** 28, env: { LC_ALL: 'C' } });
  return parsePs(stdout);
}

// Sessions that stop together share one listing. It never begins before it was asked for.
let nextListing: Promise<Process[]> | undefined;
let lastListing: Promise<unknown> = Promise.resolve();

function listProcesses(): Promise<Process[]> {
  nextListing ??= lastListing.then(() => {
    nextListing = undefined;
    return process.platform === 'linux' ? listFromProc() : listFromPs();
  });
  lastListing = nextListing.catch(() => {});
  return nextListing;
}

/** The seeds, their descendants, and whatever shares a process group with one of those. */
function familyOf(processes: Process[], isSeed: (candidate: Process) => boolean): Process[] {
  const ownGroup = processes.find(({ pid }) => pid === process.pid)?.group;
  const candidates = processes.filter(({ group }) => group !== ownGroup);
  const family = new Set(candidates.filter(isSeed));
  for (const member of family) {
    for (const other of candidates) if (other.parent === member.pid || other.group === member.group) family.add(other);
  }
  return [...family];
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has just ended by itself.
  }
}

interface Ending {
  /** A process group that is known to be of the lineage right now. */
  group?: number;
  /** Runs once the family is known, while parents still lead to their children. */
  onSurveyed?: () => void;
  graceMs?: number;
}

/** Ends every process whose lineage starts with `lineage`: SIGTERM first, and SIGKILL after a grace period. */
export async function endLineage(lineage: string, { group, onSurveyed, graceMs = 1500 }: Ending = {}): Promise<void> {
  const known = new Set<string>();
  const startedAt = performance.now();
  for (let first = true; performance.now() - startedAt < graceMs + GIVE_UP_MS; first = false) {
    const family = familyOf(
      await listProcesses(),
      (each) => each.lineage?.startsWith(lineage) || known.has(each.identity) || (first && each.group === group),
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
