// What a hub gives its keeper with each commit. A keeper outlives upgrades, so later versions must read every version.
import type { SavedDriver, Setup } from '@acphub/agents';
import type { Inherited } from '@acphub/keeper';
import { ErrorCode, type Failure, RETRY_ADVICE } from '@acphub/protocol';
import type { SavedMachine } from '../core/adoption.ts';

const VERSION = 1;

export interface AdoptionRecord {
  machine: SavedMachine;
  /** Absent until the agent's process has been started. */
  driver?: SavedDriver;
  /** The agent was started with something that has been changed since. */
  outdated: boolean;
}

/** With neither field, there was nothing to adopt. */
export interface Inheritance {
  record?: AdoptionRecord & { setup?: Setup };
  refusal?: Failure;
}

export const encodeRecord = (record: AdoptionRecord): string => JSON.stringify({ version: VERSION, ...record });

const refused = (why: string): Inheritance => ({
  refusal: { code: ErrorCode.unavailable, message: `The agent was ended, because ${why}. ${RETRY_ADVICE}` },
});

export function readInheritance(inherited: Inherited | undefined): Inheritance {
  if (!inherited) return {};
  const { state, agent } = inherited;
  if (agent?.poisonous) return refused('the hub crashed twice on the same output of it');
  try {
    const { version, ...record } = JSON.parse(state) as AdoptionRecord & { version: number };
    if (version !== VERSION) throw new Error('another version');
    // An agent is told to end before its commit, which the last hub may not have lived to make.
    if (agent?.ending && record.machine.phase === 'idle') record.machine.phase = 'stopping';
    return { record: { ...record, setup: agent && JSON.parse(agent.about) } };
  } catch {
    return refused('this version of acphub cannot take it over from the one that started it');
  }
}
