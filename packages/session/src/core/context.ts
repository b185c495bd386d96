// What the session machine starts from, and what it keeps.
import type { Failure, SessionState } from '@acphub/protocol';
import type { AgentProgress, Phase, SavedMachine } from './adoption.ts';
import { initialPlan, type PlanSnapshot } from './plan-machine.ts';

export interface SessionInput {
  agentName: string;
  state: SessionState;
  /** The time of the latest event that had one. */
  now: number;
  /** Unique to this actor, and the start of each id that it makes. */
  idPrefix: string;
  /** The session is between two agents, and the next one takes up the scheduled jobs. */
  restarts?: boolean;
  /** The hub is about to stop, so queued prompts are left for its next start. */
  draining?: boolean;
  /** Where the last hub's machine was, if its agent is still there to go on with. */
  adopted?: SavedMachine;
  /** Otherwise, why not. */
  cutOffBy?: Failure;
}

export interface SessionContext extends Omit<SessionInput, 'adopted'>, AgentProgress {
  adoptedPhase?: Phase;
  plan: PlanSnapshot;
  idsMade: number;
  /** The folder is ready for the unsent prompt. */
  prepared?: boolean;
  /** Why the session is closing. */
  closedFor?: Failure;
  /** Tickets of requests that wait for the agent. */
  waiting: string[];
}

export const initialContext = ({ adopted, ...input }: SessionInput): SessionContext => ({
  ...input,
  adoptedPhase: adopted?.phase,
  unsent: adopted?.unsent,
  abilities: adopted?.abilities,
  restoring: adopted?.restoring,
  ending: adopted?.ending,
  plan: initialPlan(input.state, adopted?.pendingTasks, adopted?.draft),
  idsMade: 0,
  waiting: [],
});
