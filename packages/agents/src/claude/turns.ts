import { randomUUID } from 'node:crypto';
import { type acp, type Outcome, updateEvent } from '@acphub/protocol';
import { agentFailure, type Cause, causeOfStatus } from '../failures.ts';
import { compaction, leaveOut, type PromptPart, promptParts } from '../vocabulary.ts';
import { readSettings } from './settings.ts';
import type { ClaudeWire, ResultFrame, TokenCounts } from './wire.ts';

const CAUSES = new Map<string | undefined, Cause>([
  ['authentication_failed', 'auth'],
  ['billing_error', 'quota'],
  ['rate_limit', 'quota'],
  ['overloaded', 'overloaded'],
]);

function promptBlock(wire: ClaudeWire, part: PromptPart) {
  if ('text' in part) return { type: 'text', text: part.text };
  const source = { type: 'base64', media_type: part.mimeType, data: part.data };
  if (part.mimeType.startsWith('image/')) return { type: 'image', source };
  return part.mimeType === 'application/pdf'
    ? { type: 'document', source }
    : { type: 'text', text: leaveOut(wire, part.mimeType) };
}

export function sendPrompt(wire: ClaudeWire, content: acp.ContentBlock[]) {
  const uuid = randomUUID();
  const message = { role: 'user', content: promptParts(content).map((part) => promptBlock(wire, part)) };
  wire.state.prompts.push(uuid);
  wire.send({ type: 'user', uuid, message, parent_tool_use_id: null });
}

/** A prompt that is interrupted before it starts gets no `result`, only this. */
export function finishPrompt(wire: ClaudeWire, uuid: string, lifecycle: string) {
  const { state } = wire;
  if (!state.prompts.includes(uuid) || lifecycle === 'queued' || lifecycle === 'started') return;
  state.prompts = state.prompts.filter((prompt) => prompt !== uuid);
  if (state.running || state.prompts.length > 0) return;
  wire.emit({
    type: 'agent.turn_ended',
    outcome: { stopReason: lifecycle === 'completed' ? 'end_turn' : 'cancelled' },
  });
}

export function remember({ state: { sessionId, lastMessage, cost }, emit }: ClaudeWire) {
  emit({
    type: 'memory_changed',
    memory: { conversationId: sessionId, lastMessage, totalCost: cost.total, earlierCost: cost.earlier },
  });
}

export function usageOf(counts: TokenCounts): acp.Usage {
  const {
    input_tokens: inputTokens = 0,
    output_tokens: outputTokens = 0,
    cache_read_input_tokens: cachedReadTokens = 0,
    cache_creation_input_tokens: cachedWriteTokens = 0,
  } = counts;
  const totalTokens = inputTokens + outputTokens + cachedReadTokens + cachedWriteTokens;
  return { totalTokens, inputTokens, outputTokens, cachedReadTokens, cachedWriteTokens };
}

export function reportUsage({ state: { contextTokens, contextWindow, cost }, emit }: ClaudeWire) {
  if (!contextWindow) return;
  const spent = { amount: cost.earlier + cost.total, currency: 'USD' };
  emit(updateEvent({ sessionUpdate: 'usage_update', used: contextTokens, size: contextWindow, cost: spent }));
}

function outcomeOf({ state, setup }: ClaudeWire, frame: ResultFrame): Outcome {
  const usage = frame.usage && usageOf(frame.usage);
  if (frame.terminal_reason?.startsWith('aborted')) return { stopReason: 'cancelled', usage };
  if (frame.subtype === 'error_max_turns') return { stopReason: 'max_turn_requests', usage };
  if (frame.stop_reason === 'refusal' || frame.stop_reason === 'max_tokens')
    return { stopReason: frame.stop_reason, usage };
  // An API error has the subtype "success".
  if (!frame.is_error) return { stopReason: 'end_turn', usage };
  const tooLong = frame.terminal_reason === 'prompt_too_long';
  const cause = tooLong ? 'context' : (CAUSES.get(state.apiError) ?? causeOfStatus(frame.api_error_status));
  return { stopReason: 'failed', error: agentFailure(setup.profile, cause, detailOf(frame)) };
}

const detailOf = ({ result, errors, subtype }: ResultFrame) => result || errors?.join(' ') || subtype;

export function receiveResult(wire: ClaudeWire, frame: ResultFrame) {
  const { state, setup } = wire;
  if (frame.startup_failure_reason) {
    const forgotten = frame.startup_failure_reason === 'resume_target_not_found';
    if (forgotten) wire.emit({ type: 'plan.cleared' });
    return wire.emit({ type: 'agent.failed', error: agentFailure(setup.profile, 'other', detailOf(frame)), forgotten });
  }

  const total = frame.total_cost_usd ?? state.cost.total;
  state.cost = { total, earlier: state.cost.earlier + (total < state.cost.total ? state.cost.total : 0) };
  const models = frame.modelUsage ?? {};
  const model = models[state.settings.resolvedModel ?? ''] ?? Object.values(models)[0];
  state.contextWindow = model?.contextWindow ?? state.contextWindow;
  reportUsage(wire);
  remember(wire);
  if (frame.local_command) readSettings(wire);
  if (state.compactionId) wire.emit(compaction(state.compactionId, 'cancelled'));

  const outcome = outcomeOf(wire, frame);
  state.prompts = state.prompts.filter((uuid) => !frame.user_message_uuids?.includes(uuid));
  state.running = false;
  state.apiError = state.compactionId = undefined;
  if (state.prompts.length === 0) wire.emit({ type: 'agent.turn_ended', outcome });
}
