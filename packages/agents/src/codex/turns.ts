import { type Answer, type acp, type Outcome, sameJson, textBlock, updateEvent } from '@acphub/protocol';
import { agentFailure, type Cause, causeOfStatus } from '../failures.ts';
import { ALLOW, REJECT } from '../questions.ts';
import { emptyRecord, request } from '../requests.ts';
import { inputOf, turnRequest } from './commands.ts';
import { moveCommandsToBackground } from './items.ts';
import { announceOptions, configure } from './settings.ts';
import { releaseThreadIfIdle } from './thread.ts';
import { type CodexTurn, type CodexWire, emitMemory, type Response, type TokenCounts, type TurnError } from './wire.ts';

const APPROVED = textBlock('The plan is approved. Implement it.');

const approvalId = (planId: string | undefined) => `approve-${planId}`;

function causeOf({ codexErrorInfo: info, message }: TurnError): Cause {
  if (message.startsWith('Missing environment variable')) return 'environment';
  if (typeof info !== 'string') return causeOfStatus(Object.values(info ?? {})[0]?.httpStatusCode);
  if (info === 'unauthorized') return 'auth';
  if (info === 'contextWindowExceeded') return 'context';
  if (info === 'serverOverloaded') return 'overloaded';
  return /(Limit|Budget)Exceeded$/.test(info) ? 'quota' : 'other';
}

export const failed = ({ setup }: CodexWire, error: TurnError): Outcome => ({
  stopReason: 'failed',
  error: agentFailure(setup.profile, causeOf(error), error.message),
});

export function sendPrompt(wire: CodexWire, content: acp.ContentBlock[]) {
  wire.state.turn ??= { phase: 'between', held: [] };
  const { turn } = wire.state;
  // A prompt in place of an answer is feedback on the plan.
  if (turn.phase === 'approving') {
    wire.emit({ type: 'ask_closed', askId: approvalId(turn.planId) });
    turn.phase = 'between';
  }
  turn.held.push(content);
  if (turn.phase === 'running') steerHeld(wire);
  else continueTurn(wire);
}

function steerHeld(wire: CodexWire) {
  const { threadId, turn } = wire.state;
  for (const content of turn?.held.splice(0) ?? []) {
    const params = { threadId, expectedTurnId: turn?.id, input: inputOf(wire, content) };
    if (turn) turn.unheard = (turn.unheard ?? 0) + 1;
    request(wire, 'turn/steer', params, { for: 'steer', content });
  }
}

/** Between Codex's turns: starts another, asks about a plan, or ends the hub's turn. */
function continueTurn(wire: CodexWire) {
  const { state, emit } = wire;
  const { turn, threadId } = state;
  if (turn?.phase !== 'between' || Object.values(state.sent).some((note) => note.for === 'steer')) return;

  const content = turn.cancelled ? undefined : turn.held.shift();
  if (content) {
    const { method, params, note = { for: 'turn' } } = turnRequest(wire, content);
    Object.assign(turn, {
      phase: 'starting',
      planId: undefined,
      outcome: undefined,
      mode: state.settings.mode,
      unheard: method === 'turn/start' ? 1 : 0,
    });
    request(wire, method, { threadId, ...params }, note);
  } else if (turn.planId && !turn.cancelled && !turn.outcome && state.settings.mode === 'plan') {
    // Codex asks for no approval of its own.
    const id = approvalId(turn.planId);
    const toolCall = { toolCallId: id, title: 'Approve the plan?', kind: 'switch_mode' as const };
    const options = [
      { ...ALLOW, name: 'Approve and start' },
      { ...REJECT, name: 'Keep planning' },
    ];
    turn.phase = 'approving';
    emit({ type: 'ask_opened', ask: { kind: 'permission', id, toolCall, options, planId: turn.planId } });
  } else {
    state.turn = undefined;
    const outcome = turn.outcome ?? { stopReason: turn.cancelled ? 'cancelled' : 'end_turn', usage: turn.usage };
    const unheard = (turn.unheard ?? 0) + turn.held.filter(([first]) => !sameJson(first, APPROVED)).length;
    for (let count = 0; count < unheard && turn.cancelled; count++) emit({ type: 'steer_unheard' });
    if (turn.cancelled) state.runningCommands = emptyRecord();
    moveCommandsToBackground(wire);
    emit({ type: 'agent.turn_ended', outcome });
    releaseThreadIfIdle(wire);
  }
}

function finishNativeTurn(wire: CodexWire, outcome?: Outcome) {
  const { turn } = wire.state;
  if (!turn) return;
  const changed = turn.mode !== undefined && turn.mode !== wire.state.settings.mode;
  Object.assign(turn, { phase: 'between', outcome, mode: undefined });
  if (changed) announceOptions(wire);
  continueTurn(wire);
}

export function settleTurnStart(wire: CodexWire, { error }: Response) {
  if (error) finishNativeTurn(wire, failed(wire, error));
}

export function settleRename(wire: CodexWire, title: string, { error }: Response) {
  if (!error) wire.emit({ type: 'renamed', title });
  finishNativeTurn(wire, error && failed(wire, error));
}

export function notePromptReceived({ state: { turn } }: CodexWire) {
  if (turn?.unheard) turn.unheard--;
}

/** A steer fails when the turn has just ended, or is a review or a compaction. It then becomes the next turn. */
export function settleSteer(wire: CodexWire, content: acp.ContentBlock[], { error }: Response) {
  const { turn } = wire.state;
  if (error) {
    turn?.held.push(content);
    notePromptReceived(wire);
  }
  continueTurn(wire);
}

export function noteTurnStarted(wire: CodexWire, { id }: CodexTurn) {
  const { state } = wire;
  state.turn = { held: [], ...state.turn, phase: 'running', id, hookVeto: undefined };
  wire.emit({ type: 'agent.turn_started' });
  Object.assign(state, { remembered: true, lastTurn: id });
  emitMemory(wire);
  if (state.modelInUse) {
    state.modelInUse = undefined;
    announceOptions(wire);
  }
  if (state.turn.cancelled) cancel(wire);
  else steerHeld(wire);
}

export function noteTurnCompleted(wire: CodexWire, { status, error }: CodexTurn) {
  const { turn, threadId } = wire.state;
  // Running commands survive an interrupt.
  if (turn?.cancelled) request(wire, 'thread/backgroundTerminals/clean', { threadId });
  if (status === 'failed') finishNativeTurn(wire, failed(wire, error ?? { message: 'the turn failed' }));
  else if (turn?.hookVeto)
    finishNativeTurn(wire, { stopReason: 'failed', error: agentFailure(wire.setup.profile, 'blocked', turn.hookVeto) });
  else finishNativeTurn(wire, status === 'interrupted' ? { stopReason: 'cancelled' } : undefined);
}

export function cancel(wire: CodexWire) {
  const { turn, threadId, subagents } = wire.state;
  for (const { id, status, turnId } of Object.values(subagents)) {
    if (status !== 'running' || !turnId) continue;
    request(wire, 'turn/interrupt', { threadId: id, turnId });
    request(wire, 'thread/backgroundTerminals/clean', { threadId: id });
  }
  if (!turn) {
    wire.state.runningCommands = emptyRecord();
    return request(wire, 'thread/backgroundTerminals/clean', { threadId });
  }
  turn.cancelled = true;
  // An interrupt that comes before turn/started fails, so that notification sends it.
  if (turn.phase === 'running') request(wire, 'turn/interrupt', { threadId, turnId: turn.id });
  else if (turn.phase !== 'starting') finishNativeTurn(wire);
}

/** Handles the answer if it is to the plan's approval, and says whether it was. */
export function decidePlan(wire: CodexWire, askId: string, answer: Answer): boolean {
  const { turn, modeBeforePlan, configured, settings } = wire.state;
  if (turn?.phase !== 'approving' || askId !== approvalId(turn.planId)) return false;
  turn.planId = undefined;
  if (answer.action === 'select' && answer.optionId === ALLOW.optionId) {
    turn.phase = 'starting';
    const mode = settings.mode === 'plan' ? (modeBeforePlan ?? configured?.mode) : settings.mode;
    configure(wire, { mode }, { andStart: true });
  } else finishNativeTurn(wire);
  return true;
}

export function startApprovedPlan(wire: CodexWire, { error }: Response) {
  if (!error) wire.state.turn?.held.unshift([APPROVED]);
  finishNativeTurn(wire, error && failed(wire, error));
}

export function noteUsage({ state: { turn }, emit }: CodexWire, last: TokenCounts, contextWindow?: number | null) {
  if (contextWindow) emit(updateEvent({ sessionUpdate: 'usage_update', used: last.totalTokens, size: contextWindow }));
  if (!turn) return;
  const { usage } = turn;
  turn.usage = {
    totalTokens: (usage?.totalTokens ?? 0) + last.totalTokens,
    inputTokens: (usage?.inputTokens ?? 0) + last.inputTokens - last.cachedInputTokens,
    cachedReadTokens: (usage?.cachedReadTokens ?? 0) + last.cachedInputTokens,
    outputTokens: (usage?.outputTokens ?? 0) + last.outputTokens,
    thoughtTokens: (usage?.thoughtTokens ?? 0) + last.reasoningOutputTokens,
  };
}
