// If a keeper and its hub are both killed, only a note on the disk leads the next keeper to their agents.
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { NoteAgent } from './holdings.ts';
import { listProcesses } from './processes/process-list.ts';
import { endLineage, stillOf } from './processes/process-tree.ts';

/** Trouble with a file must not end a keeper, and with it every turn. */
export function unlessRefused(work: () => void): void {
  try {
    work();
  } catch {}
}

/** Each note is an empty file, so that it can be made on a full disk. */
export const agentNotesIn =
  (folder: string): NoteAgent =>
  (lineage, pid = 0) => {
    const file = join(folder, [process.pid, pid, ...lineage.split('/')].join('.'));
    unlessRefused(() => writeFileSync(file, '', { mode: 0o600 }));
    return () => unlessRefused(() => rmSync(file));
  };

export async function endLeftovers(folder: string): Promise<void> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const names = readdirSync(folder);
  const processes = names.length > 0 ? await listProcesses() : [];
  const endNoted = async (name: string) => {
    const [keeper, agent, ...parts] = name.split('.');
    const [pid, lineage] = [Number(agent), parts.join('/')];
    // The folder may be a copy of one whose keeper still runs. In a container, this keeper may have that one's pid.
    const kept = processes.some(
      (each) => each.lineage === lineage && each.parent === Number(keeper) && each.parent !== process.pid,
    );
    if (!kept) await endLineage(lineage, { agents: stillOf(lineage, [pid], processes) });
    rmSync(join(folder, name), { force: true, recursive: true });
  };
  await Promise.all(names.map(endNoted));
}
