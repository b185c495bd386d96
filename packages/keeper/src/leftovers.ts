// If a keeper and its hub are both killed, only a note on the disk leads the next keeper to their agents.
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { NoteAgent } from './holdings.ts';
import { listProcesses } from './processes/process-list.ts';
import { endLineage } from './processes/process-tree.ts';

/** Each note is an empty file, so that it can be made on a full disk. */
export const agentNotesIn =
  (folder: string): NoteAgent =>
  (pid, lineage) => {
    const file = join(folder, [process.pid, pid, ...lineage.split('/')].join('.'));
    try {
      writeFileSync(file, '', { mode: 0o600 });
    } catch {
      // The agent is more use than its note.
    }
    return () => rmSync(file, { force: true });
  };

export async function endLeftovers(folder: string): Promise<void> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const names = readdirSync(folder);
  const processes = names.length > 0 ? await listProcesses() : [];
  const endNoted = async (name: string) => {
    const [keeper, agent, ...parts] = name.split('.');
    const [pid, lineage] = [Number(agent), parts.join('/')];
    // Pids are reused, so the lineage has to confirm them.
    const family = processes.filter((each) => each.lineage === lineage);
    // The folder may be a copy of one whose keeper still runs.
    const kept = family.some(
      (each) => each.pid === pid && each.parent === Number(keeper) && each.parent !== process.pid,
    );
    if (family.length > 0 && !kept)
      await endLineage(lineage, { agents: family.some(({ session }) => session === pid) ? [pid] : [] });
    rmSync(join(folder, name), { force: true, recursive: true });
  };
  await Promise.all(names.map(endNoted));
}
