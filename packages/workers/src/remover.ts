// Deleting a session from every machine that has files of it.
import {
  DELETED_SPEC,
  ErrorCode,
  HubError,
  LOCAL,
  type Placement,
  type Removal,
  readPlacement,
  stateAt,
} from '@acphub/protocol';
import { MachineChore } from './machine-chore.ts';
import type { Machines, MachinesOptions } from './machines.ts';
import { publicPart } from './moving/carry.ts';
import { WorkerAway } from './worker-caller.ts';

export class Remover {
  /** Has machines delete what they still have of deleted sessions. */
  readonly chore: MachineChore;
  readonly #machines: Machines;
  readonly #options: MachinesOptions;

  constructor(machines: Machines, options: MachinesOptions) {
    this.#machines = machines;
    this.#options = options;
    this.chore = new MachineChore(machines, options.log, "delete deleted sessions' files", (machine) =>
      machines.call(machine, 'deleteLeftovers'),
    );
  }

  async remove(sessionId: string): Promise<Removal> {
    const { journal, transport } = this.#options;
    const machines = this.#machines;
    const placement = await readPlacement(journal, sessionId);
    let owner = '';
    const removal = await machines
      .callOwner(sessionId, 'remove', (machine) => {
        owner = machine;
        return [sessionId];
      })
      .catch((error) => {
        if (!(error instanceof WorkerAway) || machines.isReady(owner)) throw error;
        return this.#removeWithout(owner, sessionId, placement);
      })
      .finally(() => transport.refresh(sessionId));
    if (placement?.origin) {
      const { origin, worktree } = placement;
      await machines.call(origin.worker, 'dropBranches', { ...publicPart(placement), worktree }).catch(() => {});
    }
    if (placement?.origin || removal.away) await this.deleteLeftovers();
    return removal;
  }

  /** A session that has moved may have been on any machine. Only the hub's own is waited for. */
  async deleteLeftovers(): Promise<void> {
    const runs = new Map(this.#machines.readyNames.map((machine) => [machine, this.chore.runOn(machine)]));
    await runs.get(LOCAL);
  }

  /** If the worker comes back, it finds the note that this leaves, ends the agent and deletes the files. */
  async #removeWithout(owner: string, sessionId: string, placement: Placement | undefined): Promise<Removal> {
    const { journal, directory } = this.#options;
    if (placement?.shelved?.uncommitted && this.#machines.workers.some(({ name }) => name === owner))
      throw new HubError(
        ErrorCode.conflict,
        `The session is archived with uncommitted files, which only ${owner} can save. Delete it once ${owner} is back, or removed.`,
      );
    // A worker looks for the notes of only those sessions that it has files of.
    const hasFiles = placement?.worktree || placement?.wireLog || (await stateAt(journal, sessionId)).state.work;
    await directory.remove(sessionId);
    await journal.remove(sessionId);
    if (placement && hasFiles) {
      const { id, agent, cwd, createdAt, worker, worktree, shelved } = placement;
      const note = JSON.stringify({ id, agent, cwd, createdAt, worker, worktree, shelved });
      await journal.append(sessionId, { events: [], attachments: new Map([[DELETED_SPEC, note]]) }, 0);
    }
    return { away: owner };
  }
}
