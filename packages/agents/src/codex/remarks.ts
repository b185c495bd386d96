// What Codex would tell a person in its own terminal, besides its answers.
import { stripVTControlCharacters } from 'node:util';
import { noticeEvent, remark, standingWarning, topicWarning, verbatimOutput } from '@acphub/protocol';
import { callStarted, mcpFailure, mcpStarted, SETTINGS } from '../event-builders.ts';
import { assertKnown } from '../message-kinds.ts';
import { nextId } from '../requests.ts';
import { announceOptions } from './settings.ts';
import { unwrapShell } from './tools.ts';
import type { CodexWire, HookRun, Notification, RateLimits } from './wire.ts';

const inWords = (camelCase: string) => camelCase.replace(/[A-Z]/g, ' $&').toLowerCase();

function noteHook({ state, emit }: CodexWire, { eventName, sourcePath, status, entries }: HookRun) {
  const said = entries.flatMap(({ kind, text }) => (kind === 'context' ? [] : text)).join('\n');
  const hook = `A ${eventName} hook in ${sourcePath}`;
  const stops = status === 'blocked' || status === 'stopped';
  if (stops && eventName === 'userPromptSubmit' && state.turn) state.turn.hookVeto = said || 'it gave no reason';
  else if (status === 'failed') emit(standingWarning(`${hook} failed`, said));
  // A blocked call shows as a failed one, and a blocked stop as the hook's prompt.
  else if (status === 'blocked' && /^(preToolUse|stop)$/.test(eventName)) return;
  else if (stops || said) emit(remark('warning', `${hook} ${stops ? 'objected' : 'says'}`, said));
}

function windowName(minutes: number): string {
  if (minutes % 1440 === 0) return `${minutes / 1440} day`;
  return minutes % 60 === 0 ? `${minutes / 60} hour` : `${minutes} minute`;
}

function noteLimits({ emit }: CodexWire, { limitName, ...windows }: RateLimits) {
  const limits = (['primary', 'secondary'] as const).flatMap((which) => {
    if (!windows[which]) return [];
    const { usedPercent, windowDurationMins: minutes, resetsAt } = windows[which];
    const name = [limitName, minutes ? windowName(minutes) : which].filter(Boolean).join(' ');
    return { name, usedPercent, resetsAt: resetsAt ? resetsAt * 1000 : undefined, reached: usedPercent >= 100 };
  });
  if (limits.length > 0) emit({ type: 'limits_changed', limits });
}

export function receiveRemark(wire: CodexWire, { method, params }: Notification) {
  const { state, emit } = wire;
  switch (method) {
    case 'warning':
      return emit(standingWarning(params.message));
    case 'configWarning': {
      const { summary, details, path = '' } = params;
      const named = `${summary}${details}`.includes(path);
      const warning = topicWarning(
        SETTINGS,
        summary.trim(),
        [!named && path, details?.trim()].filter(Boolean).join(': '),
      );
      if (!state.ready) state.settingsWarnings.push(warning.key);
      return emit(warning);
    }
    case 'deprecationNotice':
      return emit(standingWarning(params.summary, params.details));
    case 'guardianWarning':
      return emit(remark('warning', params.message));
    case 'item/autoApprovalReview/completed': {
      const { status, rationale } = params.review;
      return emit(remark(status === 'approved' ? 'info' : 'warning', `Auto review: ${inWords(status)}`, rationale));
    }
    case 'mcpServer/startupStatus/updated':
      if (params.status === 'failed') return emit(mcpFailure(params.name, params.error));
      if (params.status !== 'ready') return;
      state.pinned = true;
      return emit(mcpStarted(params.name));
    case 'hook/completed':
      return noteHook(wire, params.run);
    case 'model/rerouted':
      state.modelInUse = params.toModel;
      emit(remark('warning', `${params.toModel} answers instead of ${params.fromModel}`, inWords(params.reason)));
      return announceOptions(wire);
    case 'model/verification':
      return emit(
        standingWarning('Your account needs verification for this work', params.verifications.map(inWords).join(', ')),
      );
    case 'modelProvider/authRecoveryStarted':
    case 'modelProvider/authRecoveryCompleted':
      return emit(noticeEvent('warning', params.message));
    case 'account/rateLimits/updated':
      return noteLimits(wire, params.rateLimits);
    case 'thread/goal/updated': {
      const goal = `The goal is ${inWords(params.goal.status)}: ${params.goal.objective}`;
      if (goal !== state.goal) emit(remark('info', goal));
      return void Object.assign(state, { goal, pinned: true });
    }
    default:
      return assertKnown('codexNotifications', method);
  }
}

const TOOL_ERROR = /\bERROR .*?codex_core::tools::router: error=(.*)/;

/** A call that a rule or a hook forbids, or that Codex cannot begin, has no item. Only its log tells of it. */
export function receiveLog(wire: CodexWire, line: string) {
  const error = TOOL_ERROR.exec(stripVTControlCharacters(line))?.[1];
  // These calls have items: the last is a command that was stopped while Codex waited for it.
  if (!error || /rejected by user|aborted by user|exec_command failed: UnknownProcessId/.test(error)) return;
  // The reason is quoted once for each layer that it passed through.
  const rejected = /Rejected\(\\"(.*)\\"\)/
    .exec(error)?.[1]
    ?.replace(/\\+n/g, '\n')
    .replace(/\\+(["'])/g, '$1');
  const command = rejected && /^`(.*)` (rejected|requires)/s.exec(rejected)?.[1];
  const call = command
    ? { kind: 'execute' as const, title: unwrapShell(command) }
    : { title: 'A call that did not run' };
  wire.emit(callStarted(nextId(wire), { ...call, status: 'failed', content: [verbatimOutput(rejected ?? error)] }));
}
