import { type acp, type Outcome, remark, textOf, updateEvent } from '@acphub/protocol';
import type { AgentCommand } from '../driver.ts';
import { compaction } from '../event-builders.ts';
import { agentFailure, type Cause, causeOfStatus } from '../failures.ts';
import { envOf } from '../profiles.ts';
import { leaveOut, type PromptPart, promptParts } from '../prompt-parts.ts';
import { readMcpStatus } from './mcp.ts';
import { readSettings } from './settings.ts';
import { type ClaudeWire, control, emitMemory, type ResultFrame, type TokenCounts } from './wire.ts';

const TITLE_SOURCE = 1000;

const CAUSES = new Map<string | undefined, Cause>([
  ['authentication_failed', 'auth'],
  ['billing_error', 'quota'],
  ['rate_limit', 'quota'],
  ['overloaded', 'overloaded'],
  ['prompt_too_long', 'context'],
]);

function promptBlock(wire: ClaudeWire, part: PromptPart) {
  if ('text' in part) return { type: 'text', text: part.text };
  const source = { type: 'base64', media_type: part.mimeType, data: part.data };
  if (part.mimeType.startsWith('image/')) return { type: 'image', source };
  return part.mimeType === 'application/pdf'
    ? { type: 'document', source }
    : { type: 'text', text: leaveOut(wire, part.mimeType) };
}

export function sendPrompt(wire: ClaudeWire, { content, literal }: Extract<AgentCommand, { type: 'prompt' }>) {
  // Claude takes only a UUID here. A launch's id is twelve random hex digits, which makes this one unique.
  const uuid = `${String(++wire.state.serial).padStart(8, '0')}-0000-4000-8000-${wire.setup.launchId}`;
  const message = { role: 'user', content: promptParts(content).map((part) => promptBlock(wire, part)) };
  const { state } = wire;
  const text = textOf(content).trim();
  const opensConversation = state.lastMessage === undefined && state.prompts.length === 0;
  state.ownPrompts = state.prompts.length > 0 ? [...state.ownPrompts, uuid] : [uuid];
  if (state.running || state.prompts.length > 0) state.unheard = [...(state.unheard ?? []), uuid];
  state.prompts.push(uuid);
  state.renaming = /^\/rename\b/.test(text);
  emitMemory(wire);
  // Claude reloads a changed settings file as it runs, but reports mistakes in it only when asked.
  if (!opensConversation) readSettings(wire);
  // Claude reads any file that follows an @ without asking, unless the prompt is marked `client_composed`. The mark
  // also drops Claude's own reminders from the turn, so it is set only when needed.
  const mentions = literal && message.content.some(({ text }) => text?.includes('@'));
  wire.send({ type: 'user', uuid, message, parent_tool_use_id: null, client_composed: mentions || undefined });
  if (opensConversation && !text.startsWith('/')) askForTitle(wire, text);
}

/** Claude gives a conversation's title only when asked. It is not asked if the user has turned titles off. */
function askForTitle(wire: ClaudeWire, prompt: string) {
  const env = envOf(wire.setup.profile);
  if (env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC || env.CLAUDE_CODE_DISABLE_TERMINAL_TITLE) return;
  control(
    wire,
    { subtype: 'generate_session_title', description: prompt.slice(0, TITLE_SOURCE), persist: true },
    { for: 'title' },
  );
}

export function noteScheduledJobs({ state, emit }: ClaudeWire, jobs: number) {
  state.scheduledJobs = jobs;
  emit({ type: 'schedule_changed', jobs });
}

/** Handles `command_lifecycle`, which is all that comes for a prompt that is interrupted before it starts. */
export function finishPrompt(wire: ClaudeWire, uuid: string, lifecycle: string) {
  const { state } = wire;
  if (lifecycle === 'cancelled' && state.unheard?.includes(uuid)) wire.emit({ type: 'steer_unheard' });
  if (lifecycle !== 'queued') state.unheard &&= state.unheard.filter((steer) => steer !== uuid);
  if (!state.prompts.includes(uuid) || lifecycle === 'queued' || lifecycle === 'started') return;
  state.prompts = state.prompts.filter((prompt) => prompt !== uuid);
  if (state.running || state.prompts.length > 0) return;
  wire.emit({
    type: 'agent.turn_ended',
    outcome: { stopReason: lifecycle === 'completed' ? 'end_turn' : 'cancelled' },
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
  const spent = { amount: cost.spent, currency: 'USD' };
  emit(updateEvent({ sessionUpdate: 'usage_update', used: contextTokens, size: contextWindow, cost: spent }));
}

export const apiFailure = (
  { setup }: ClaudeWire,
  kind: string | undefined,
  status: number | null | undefined,
  detail: string,
) => agentFailure(setup.profile, CAUSES.get(kind) ?? causeOfStatus(status), detail);

function outcomeOf(wire: ClaudeWire, frame: ResultFrame): Outcome {
  const { state } = wire;
  const usage = frame.usage && usageOf(frame.usage);
  // Claude also calls a turn aborted when it gives up by itself, after auto mode has refused too many calls.
  if (frame.terminal_reason?.startsWith('aborted') && !frame.stopped_by_permission_check)
    return { stopReason: 'cancelled', usage };
  if (frame.subtype === 'error_max_turns') return { stopReason: 'max_turn_requests', usage };
  if (frame.stop_reason === 'refusal' || frame.stop_reason === 'max_tokens')
    return { stopReason: frame.stop_reason, usage };
  if (stoppedByHook(wire, frame)) return hookFailure(wire, state.hookVeto);
  // An API error has the subtype "success".
  if (!frame.is_error) return { stopReason: 'end_turn', usage };
  const kind = frame.terminal_reason === 'prompt_too_long' ? frame.terminal_reason : state.apiError;
  return { stopReason: 'failed', error: apiFailure(wire, kind, frame.api_error_status, detailOf(frame)) };
}

/** Claude calls a prompt that a hook blocked a success. */
const stoppedByHook = ({ state }: ClaudeWire, frame: ResultFrame) =>
  frame.terminal_reason === 'hook_stopped' || (state.hookVeto !== undefined && frame.num_turns === 0);

export const ORIGINAL_PROMPT = /\s*Original prompt: (.*)/s;

export const hookFailure = ({ setup }: ClaudeWire, said = 'it gave no reason'): Outcome => ({
  stopReason: 'failed',
  error: agentFailure(setup.profile, 'blocked', said.replace(ORIGINAL_PROMPT, '')),
});

/** Why a turn failed. `result` says so after an API error, but is the model's last reply if the turn ran to its end. */
function detailOf({ result, errors = [], terminal_reason, subtype }: ResultFrame): string {
  if (result && terminal_reason !== 'completed') return result;
  // Claude puts its own diagnostics and error codes in brackets.
  const forPeople = errors.filter((error) => !error.startsWith('[ede_diagnostic]'));
  return forPeople.map((error) => error.replace(/ \[\w+\]$/, '')).join(' ') || errors.join(' ') || subtype;
}

export function receiveResult(wire: ClaudeWire, frame: ResultFrame) {
  const { state, setup } = wire;
  // Earlier releases have no `startup_failure_reason`, only the error's text.
  const forgotten =
    frame.startup_failure_reason === 'resume_target_not_found' ||
    /^No conversation found/.test(frame.errors?.[0] ?? '');
  if (frame.startup_failure_reason || forgotten) {
    if (forgotten) wire.emit({ type: 'plan.cleared' });
    return wire.emit({ type: 'agent.failed', error: agentFailure(setup.profile, 'start', detailOf(frame)), forgotten });
  }

  const total = typeof frame.total_cost_usd === 'number' ? frame.total_cost_usd : state.cost.total;
  state.cost = { total, spent: state.cost.spent + (total < state.cost.total ? total : total - state.cost.total) };
  const models = frame.modelUsage ?? {};
  const model = models[state.settings.resolvedModel ?? ''] ?? Object.values(models)[0];
  state.contextWindow = model?.contextWindow ?? state.contextWindow;
  reportUsage(wire);
  emitMemory(wire);
  if (frame.local_command) readSettings(wire);
  if (state.mcpStatuses?.includes('"pending"')) readMcpStatus(wire);
  if (frame.deferred_tool_use)
    wire.emit(remark('warning', `A hook has put off a call of ${frame.deferred_tool_use.name}`));
  if (state.compactionId) wire.emit(compaction(state.compactionId, 'cancelled'));

  if (state.hookVeto && !stoppedByHook(wire, frame)) wire.emit(remark('warning', state.hookVeto));

  const outcome = outcomeOf(wire, frame);
  state.prompts = state.prompts.filter((uuid) => !frame.user_message_uuids?.includes(uuid));
  state.running = false;
  state.messageIds = [];
  state.apiError = state.compactionId = state.hookVeto = state.renaming = undefined;
  if (state.prompts.length === 0) wire.emit({ type: 'agent.turn_ended', outcome });
}
