// What one hub's machine tells the next. Later versions must read it, so it names no state of the machine's own.
import type { TaskRequest } from '@acphub/agents';
import type { acp, Failure, Outcome, Prompt } from '@acphub/protocol';
import type { PlanSnapshot } from './plan-machine.ts';

export const PHASES = ['starting', 'restoring', 'askingTrust', 'idle', 'prompting', 'cancelling', 'stopping'] as const;

export type Phase = (typeof PHASES)[number];

/** How far the machine has got with its agent. */
export interface AgentProgress {
  /** The running turn's prompt, until an agent is ready for it. */
  unsent?: Prompt;
  /** What the running agent said it can do. */
  abilities?: { steers: boolean; resumable: boolean };
  /** While a woken agent gets its settings back: what it has now, and what was tried. */
  restoring?: { offered: acp.SessionConfigOption[]; tried: string[]; waiting: boolean; refusal?: Failure };
  /** How a turn is to end, once its agent is gone and can write nothing below that. */
  ending?: { turnId: string; outcome: Outcome };
}

/** The part of a context that the journal does not give. Requests that waited for the agent went with their hub. */
export interface SavedMachine extends AgentProgress {
  phase: Phase;
  /** Task calls that wait for their results, by call id. */
  pendingTasks: Record<string, TaskRequest>;
  draft?: { planId: string; sub?: string; text: string; sent?: number };
}

/** A session that is asleep or closing has nothing to hand on. */
export function saveMachine(snapshot: {
  context: AgentProgress & { plan: PlanSnapshot };
  hasTag(tag: string): boolean;
}): SavedMachine | undefined {
  const phase = PHASES.find((each) => snapshot.hasTag(each));
  const { unsent, abilities, restoring, ending, plan } = snapshot.context;
  return (
    phase && {
      phase,
      unsent,
      abilities,
      restoring,
      ending,
      pendingTasks: plan.context.pending,
      draft: plan.context.draft,
    }
  );
}
