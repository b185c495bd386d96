// What Claude would tell a person in its own terminal, besides its answers.
import { noticeEvent, type Remark, remark, standingWarning } from '@acphub/protocol';
import type { ClaudeWire, Frame, RateLimit, SystemFrame } from './wire.ts';

/** With exit code 2 these hooks veto something, and Claude reports that as a failed call or a blocked prompt. */
const VETOING_HOOKS = /^(UserPromptSubmit|PreToolUse|PermissionRequest|TaskCreated|TaskCompleted)$/;

/** The remark that a system frame, or the same as a row of a transcript, amounts to. */
export function remarkIn(frame: SystemFrame): Remark | undefined {
  switch (frame.subtype) {
    case 'informational':
      // A hook's veto is told with the end of its turn.
      if (frame.prevent_continuation) return undefined;
      return frame.content ? remark(frame.level === 'warning' ? 'warning' : 'info', frame.content) : undefined;
    case 'notification':
      return { ...standingWarning(frame.text), severity: frame.priority === 'low' ? 'info' : 'warning' };
    case 'model_fallback':
      return remark('warning', 'Trying another model', frame.content);
    case 'model_refusal_fallback':
      return remark('warning', `After a refusal, ${frame.fallback_model} answers instead`, frame.content);
    case 'model_refusal_no_fallback':
      return remark('warning', 'The model refused', frame.content || frame.api_refusal_explanation);
    case 'hook_response': {
      const { outcome, exit_code, hook_event, hook_name, stderr, output } = frame;
      const said = (stderr || output).trim();
      if (outcome !== 'error' || (exit_code === 2 && VETOING_HOOKS.test(hook_event))) return undefined;
      return exit_code === 2
        ? remark('info', `The hook ${hook_name} objected`, said)
        : standingWarning(`The hook ${hook_name} failed`, said);
    }
    case 'plugin_install':
      return frame.status === 'failed'
        ? standingWarning(`The plugins of "${frame.name}" were not installed`, frame.error)
        : undefined;
    case 'memory_recall':
      return remark('info', 'Recalled from memory', frame.memories.map(({ path }) => path).join(', '));
    case 'session_writes_lost':
      return remark(
        'error',
        `Claude could not save its transcript (${frame.error_code})`,
        'Free some space, or it will forget this turn when it restarts.',
      );
    default:
      return undefined;
  }
}

export function receiveSideFrame(
  { emit }: ClaudeWire,
  frame: Extract<Frame, { type: 'auth_status' | 'active_goal' | 'tool_progress' }>,
) {
  if (frame.type === 'auth_status') {
    if (frame.error) emit(remark('error', 'Claude could not renew its credentials', frame.error));
    // The lines so far come again with each new one.
    else for (const line of frame.output) emit(standingWarning('Claude is renewing its credentials', line));
  } else if (frame.type === 'active_goal') {
    if (frame.value) emit(remark('info', `Goal: ${frame.value.condition}`, frame.value.last_reason));
  } else if (frame.subagent_retry) {
    emit(
      noticeEvent(
        'warning',
        `A subagent is retrying (${frame.subagent_retry.attempt} of ${frame.subagent_retry.max_retries})`,
      ),
    );
  }
}

export function noteRateLimit(
  { emit }: ClaudeWire,
  { status, resetsAt, rateLimitType = 'usage', utilization, isUsingOverage }: RateLimit,
) {
  const name = rateLimitType.replaceAll('_', ' ');
  const reached = status === 'rejected' && !isUsingOverage;
  const usedPercent = utilization === undefined ? undefined : Math.round(utilization * 100);
  emit({ type: 'limits_changed', limits: [{ name, usedPercent, resetsAt: resetsAt && resetsAt * 1000, reached }] });
  const resets = resetsAt ? `It resets at ${new Date(resetsAt * 1000).toISOString()}.` : undefined;
  if (status === 'allowed_warning') emit(standingWarning(`The ${name} limit is near`, resets));
  else if (isUsingOverage)
    emit(standingWarning(`The ${name} limit is reached, so extra usage is being billed`, resets));
}
