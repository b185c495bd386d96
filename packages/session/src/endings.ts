// The ways in which a turn, or an agent's work, comes to its end.
import { ErrorCode, type Failure, type Outcome } from '@acphub/protocol';
import type { Ledger } from './ledger.ts';

export function abort(ledger: Ledger, outcome: Outcome) {
  ledger.closeWork(outcome.error ? 'failed' : 'cancelled');
  ledger.endTurn(outcome);
  if (outcome.error) ledger.settleWaiting(outcome.error);
}

export const fail = (ledger: Ledger, error: Failure) => abort(ledger, { stopReason: 'failed', error });

export function fallAsleep(ledger: Ledger) {
  ledger.closeWork('failed');
  ledger.context.abilities = ledger.context.restoring = undefined;
  if (ledger.state.awake) ledger.record({ type: 'agent_changed', awake: false });
}

export function interruptAgent(ledger: Ledger) {
  ledger.closeAsks();
  ledger.tell({ type: 'cancel' });
}

export function endTurn(ledger: Ledger, { outcome }: { outcome: Outcome }) {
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
