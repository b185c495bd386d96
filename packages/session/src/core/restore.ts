// Giving a woken agent the settings that its session had, one at a time.
import { type acp, ErrorCode, type Failure, modeOption, remark } from '@acphub/protocol';
import type { SessionContext } from './context.ts';
import type { SessionStep } from './step.ts';

const RESTORE_TICKET = 'restore';

const attempt = ({ id, currentValue }: acp.SessionConfigOption) => `${id}=${currentValue}`;

function differing({ state, restoring }: SessionContext): acp.SessionConfigOption[] {
  const offered = new Map(restoring?.offered.map(({ id, currentValue }) => [id, currentValue]));
  return state.options.filter(({ id, currentValue }) => offered.has(id) && offered.get(id) !== currentValue);
}

export function restoreNext(step: SessionStep) {
  const { restoring } = step.context;
  if (!restoring || restoring.waiting) return;
  const untried = differing(step.context).filter((option) => !restoring.tried.includes(attempt(option)));
  // The model goes first, because it decides which modes and efforts there are.
  const next = untried.find(({ category }) => category === 'model') ?? untried[0];
  const tried = next ? [...restoring.tried, attempt(next)] : restoring.tried;
  step.context.restoring = { ...restoring, tried, waiting: next !== undefined };
  if (next) step.tell({ type: 'configure', ticket: RESTORE_TICKET, optionId: next.id, value: next.currentValue });
}

/** A prompt must never run in a mode other than the one that people chose. */
export function lostMode(context: SessionContext): Failure | undefined {
  const { agentName, state, restoring } = context;
  const wanted = modeOption(state.options)?.currentValue;
  if (!restoring || wanted === undefined || modeOption(restoring.offered)?.currentValue === wanted) return undefined;
  const why = restoring.refusal ? ` ${restoring.refusal.message}` : '';
  const message = `The prompt was not sent, because ${agentName} could not be put back in the mode "${wanted}".${why} Choose another mode, then send it again.`;
  return { code: ErrorCode.internal, message };
}

export function finishRestoring(step: SessionStep) {
  for (const { name, currentValue } of differing(step.context)) {
    step.record(remark('warning', `${name} could not be set back to ${currentValue}`));
  }
  step.setOptions(step.context.restoring?.offered ?? []);
  step.context.restoring = undefined;
  step.settleWaiting();
}
