import { execFile } from 'node:child_process';
import { readdir, readFile, readlink } from 'node:fs/promises';
import { promisify } from 'node:util';
import { HiddenLineages } from './hidden-lineages.ts';
import type { Process } from './listed-process.ts';

/** Every agent gets this variable, and its descendants inherit it. That finds the ones that have lost their parent. */
export const LINEAGE_VARIABLE = 'ACPHUB_LINEAGE';

const LINEAGE = new RegExp(`(?:^|[\\0 ])${LINEAGE_VARIABLE}=([\\w/-]+)`);
const TMUX = /(?:^|[\0 ])TMUX=[^\0,]*,(\d+),/;
const SHELL_SCRIPT = /^(\S*\/)?(ba|da|z|k|fi)?sh( -\w+)* -\w*c\b/;
const TMUX_COMMAND = /^(\S*\/)?tmux\b/;
/** How long after an agent has said or been told something its processes are listed, where they have to be remembered. */
const SURVEY_MS = 2000;
const PF_FORKNOEXEC = 0x40;

function describe(command: string, environment: string) {
  return {
    lineage: LINEAGE.exec(environment)?.[1],
    runsScript: SHELL_SCRIPT.test(command),
    tmuxServer: Number(TMUX.exec(environment)?.[1]) || undefined,
  };
}

/** A process may have just ended, or be another user's. Any other failure would make the list wrong. */
function unlessHidden(error: NodeJS.ErrnoException): string {
  if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(error.code ?? '')) return '';
  throw error;
}

async function inspect(pid: string): Promise<Process | undefined> {
  const read = (file: string) => readFile(`/proc/${pid}/${file}`, 'latin1').catch(unlessHidden);
  const stat = await read('stat');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (!stat || fields[0] === 'Z') return undefined;
  const found = {
    pid: Number(pid),
    parent: Number(fields[1]),
    session: Number(fields[3]),
    identity: `${pid} ${fields[19]}`,
  };
  const environment = await read('environ');
  if (!LINEAGE.test(environment)) return found;
  return {
    ...found,
    ...describe((await read('cmdline')).replaceAll('\0', ' '), environment),
    stdout: await readlink(`/proc/${pid}/fd/1`).catch(() => '/dev/null'),
    forkedOnly: (Number(fields[6]) & PF_FORKNOEXEC) !== 0,
  };
}

async function listFromProc(): Promise<Process[]> {
  const processes: Process[] = [];
  const pids = (await readdir('/proc')).filter((name) => /^\d+$/.test(name));
  const inspectRest = async () => {
    for (let pid = pids.pop(); pid; pid = pids.pop()) {
      const found = await inspect(pid);
      if (found) processes.push(found);
    }
  };
  await Promise.all(Array.from({ length: 4 }, inspectRest));
  return processes;
}

/** Reads `ps -o pid=,ppid=,pgid=,state=,lstart=,command=`, with the environment after the command. */
export function parsePs(output: string): Process[] {
  return output.split('\n').flatMap((line) => {
    const [, pid, parent, group, state, started, rest = ''] =
      /^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+(.{24})\s*(.*)/.exec(line) ?? [];
    if (!pid || state?.startsWith('Z')) return [];
    const found = { pid: Number(pid), parent: Number(parent), session: Number(group), identity: `${pid} ${started}` };
    return { ...found, ...describe(rest, rest), isTmux: TMUX_COMMAND.test(rest) || undefined };
  });
}

const hidden = new HiddenLineages();

async function listFromPs(): Promise<Process[]> {
  const args = ['-AEww', '-o', 'pid=,ppid=,pgid=,state=,lstart=,command='];
  const { stdout } = await promisify(execFile)('/bin/ps', args, { maxBuffer: 2 ** 28, env: { LC_ALL: 'C' } });
  return hidden.complete(parsePs(stdout));
}

// Sessions that stop together share one listing. It never begins before it was asked for.
let nextListing: Promise<Process[]> | undefined;
let lastListing: Promise<unknown> = Promise.resolve();

export function listProcesses(): Promise<Process[]> {
  nextListing ??= lastListing.then(() => {
    nextListing = undefined;
    return process.platform === 'linux' ? listFromProc() : listFromPs();
  });
  lastListing = nextListing.catch(() => {});
  return nextListing;
}

let surveyDue = false;

/** Lists soon, while a command that may just have begun still has its agent for a parent. */
export function surveySoon(): void {
  if (surveyDue || process.platform === 'linux') return;
  surveyDue = true;
  setTimeout(() => {
    surveyDue = false;
    listProcesses().catch(() => {});
  }, SURVEY_MS).unref();
}

/** Notes the lineage of a child of this process, until the result is called. */
export function noteStarted(pid: number, lineage: string): () => void {
  hidden.started.set(pid, lineage);
  return () => hidden.started.delete(pid);
}
