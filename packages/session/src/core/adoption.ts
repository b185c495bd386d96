// What one hub's machine tells the next. Later versions must read it, so it names no state of the machine's own.
import type { TaskRequest } from '@acphub/agents';
import type { SessionContext } from './step.ts';

export const PHASES = ['starting', 'restoring', 'askingTrust', 'idle', 'prompting', 'cancelling', 'stopping'] as const;

export type Phase = (typeof PHASES)[number];

/** The part of a context that the journal does not give. Requests that waited for the agent went with their hub. */
export interface SavedMachine extends Pick<SessionContext, 'unsent' | 'abilities' | 'restoring' | 'ending'> {
  phase: Phase;
  /** Task calls that wait for their results, by call id. */
  pendingTasks: Record<string, TaskRequest>;
  draft?: { planId: string; sub?: string; text: string; sent?: number };
}

/** A session that is asleep or closing has nothing to hand on. */
export function saveMachine(snapshot: {
  context: SessionContext;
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
