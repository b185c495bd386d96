// The ways in which a turn, or an agent's work, comes to its end.
import { ErrorCode, type Failure, type Outcome, remark } from '@acphub/protocol';
import type { Ledger } from './ledger.ts';

export function abort(ledger: Ledger, outcome: Outcome) {
  ledger.closeWork(outcome.error ? 'failed' : 'cancelled');
  ledger.endTurn(outcome);
  if (outcome.error) ledger.settleWaiting(outcome.error);
}

export const fail = (ledger: Ledger, error: Failure) => abort(ledger, { stopReason: 'failed', error });

/** Whatever the journal shows as under way, when no actor is, was cut off with the hub that ran it. */
export function endCutOffWork(ledger: Ledger) {
  const message = 'The hub stopped unexpectedly during this turn. Send a prompt to go on.';
  abort(ledger, { stopReason: 'interrupted', error: { code: ErrorCode.unavailable, message } });
}

export function fallAsleep(ledger: Ledger) {
  ledger.closeWork('failed');
  ledger.context.abilities = ledger.context.restoring = undefined;
  if (ledger.state.scheduledJobs) {
    ledger.record(
      remark(
        'warning',
        "The agent's scheduled jobs do not run while it is stopped",
        'Send a prompt to start it again.',
      ),
    );
    ledger.record({ type: 'schedule_changed', jobs: 0 });
  }
  if (ledger.state.awake) ledger.record({ type: 'agent_changed', awake: false });
}

export function interruptAgent(ledger: Ledger) {
  ledger.closeAsks();
  ledger.tell({ type: 'cancel' });
}

/** A turn that failed at a usage limit says when that ends. */
function withResetTime({ state: { limits = [] } }: Ledger, outcome: Outcome): Outcome {
  const resetsAt = Math.max(...limits.map(({ reached, resetsAt }) => (reached && resetsAt) || 0));
  if (outcome.error?.code !== ErrorCode.quotaExceeded || resetsAt <= Date.now()) return outcome;
  const message = `${outcome.error.message} It resets at ${new Date(resetsAt).toISOString()}.`;
  return { stopReason: 'failed', error: { ...outcome.error, message, resetsAt } };
}

export function endTurn(ledger: Ledger, event: { outcome: Outcome }) {
  const outcome = withResetTime(ledger, event.outcome);
  const { backgroundTasks, subagents } = ledger.state;
  const worksOn = backgroundTasks > 0 || subagents.some(({ status }) => status === 'running');
  if (outcome.stopReason === 'cancelled' || (outcome.error && !worksOn)) abort(ledger, outcome);
  else ledger.endTurn(outcome);
}

/** The next agent gets the old settings back, so a change that this one never confirmed has failed. */
export function refuseUnconfirmed(ledger: Ledger) {
  const message = `${ledger.context.agentName} stopped before it confirmed the change. Try again.`;
  ledger.settleWaiting({ code: ErrorCode.internal, message });
}
