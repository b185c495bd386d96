// The ways in which a turn, or an agent's work, comes to its end.
import { ErrorCode, type Failure, type Outcome, RETRY_ADVICE, remark } from '@acphub/protocol';
import type { On } from './messages.ts';
import { callOffRetry, holdQueue, releaseQueue } from './queue.ts';
import type { SessionStep } from './step.ts';

function cutShort(step: SessionStep, outcome: Outcome) {
  const { unsent } = step.context;
  step.closeWork(outcome.error ? 'failed' : 'cancelled');
  step.endTurn(outcome);
  if (unsent) step.returnPrompt(unsent);
}

/**
 * Ends a turn early. Only a failure holds the queue here: a cancel held it when it was asked for, and prompts that were
 * sent after that run as usual.
 */
export function abort(step: SessionStep, outcome: Outcome) {
  // The queue of a session that is being deleted goes with it.
  if (step.state.turn && outcome.error && outcome.error.code !== ErrorCode.notFound) holdQueue(step);
  cutShort(step, outcome);
  if (outcome.error) step.settleWaiting(outcome.error);
}

export const fail = (step: SessionStep, error: Failure) => abort(step, { stopReason: 'failed', error });

/** Decides the turn's outcome now, and leaves its end until the agent has exited, since that may still write. */
export function abortAtExit(step: SessionStep, outcome: Outcome) {
  const { turn } = step.state;
  if (!turn || step.context.unsent) return abort(step, outcome);
  if (outcome.error) holdQueue(step);
  step.closeAsks();
  step.context.ending = { turnId: turn.id, outcome };
  if (outcome.error) step.settleWaiting(outcome.error);
}

export function abortAsDecided(step: SessionStep) {
  const { ending } = step.context;
  step.context.ending = undefined;
  if (ending && ending.turnId === step.state.turn?.id) cutShort(step, ending.outcome);
}

/** Whatever the journal shows as under way, when there is no agent to adopt, was cut off with the hub that ran it. */
export function endCutOffWork(step: SessionStep) {
  const message = `The hub stopped unexpectedly during this turn. ${RETRY_ADVICE}`;
  abort(step, { stopReason: 'interrupted', error: step.context.cutOffBy ?? { code: ErrorCode.unavailable, message } });
}

export function fallAsleep(step: SessionStep) {
  step.closeWork('failed');
  step.context.abilities = step.context.restoring = undefined;
  if (step.state.scheduledJobs && !step.context.restarts) {
    step.record(
      remark(
        'warning',
        "The agent's scheduled jobs do not run while it is stopped",
        'Send a prompt to start it again.',
      ),
    );
    step.record({ type: 'schedule_changed', jobs: 0 });
  }
  if (step.state.awake) step.record({ type: 'agent_changed', awake: false });
}

export function interruptAgent(step: SessionStep) {
  step.closeAsks();
  step.markCallsStopped();
  step.tell({ type: 'cancel' });
}

/** A turn that failed at a usage limit says when that ends. */
function withResetTime({ state: { limits = [] }, context: { now } }: SessionStep, outcome: Outcome): Outcome {
  const resetsAt = Math.max(...limits.map(({ reached, resetsAt }) => (reached && resetsAt) || 0));
  if (outcome.error?.code !== ErrorCode.quotaExceeded || resetsAt <= now) return outcome;
  const message = `${outcome.error.message} The limit resets at ${new Date(resetsAt).toISOString()}.`;
  return { stopReason: 'failed', error: { ...outcome.error, message, resetsAt } };
}

export function endTurn(step: SessionStep, event: On<'agent.turn_ended'>) {
  const outcome = withResetTime(step, event.outcome);
  const { backgroundTasks, subagents, turn } = step.state;
  if (outcome.stopReason !== 'end_turn') holdQueue(step);
  else if (turn?.retries) releaseQueue(step);
  // A turn of the agent's own has come between, so there is nothing left to retry.
  if (!outcome.error) callOffRetry(step);
  const worksOn = backgroundTasks > 0 || subagents.some(({ status }) => status === 'running');
  if (outcome.stopReason === 'cancelled' || (outcome.error && !worksOn)) abort(step, outcome);
  else step.endTurn(outcome);
}

/** The next agent gets the old settings back, so a change that this one never confirmed has failed. */
export function refuseUnconfirmed(step: SessionStep) {
  const message = `${step.context.agentName} stopped before it confirmed the change. Try again.`;
  step.settleWaiting({ code: ErrorCode.internal, message });
}

export function refuseOverdue(step: SessionStep) {
  const message = `${step.context.agentName} did not confirm the change. Try again.`;
  step.settleWaiting({ code: ErrorCode.internal, message });
}
