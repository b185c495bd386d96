import {
  type acp,
  type CallUpdate,
  type ChunkUpdate,
  headline,
  isRecord,
  type SubagentInfo,
  standingWarning,
  updateEvent,
  verbatimOutput,
} from '@acphub/protocol';
import { nextId } from '../requests.ts';
import { rememberSubagent } from '../subagents.ts';
import { validUpdate } from '../well-formed.ts';
import { adoptOptions, noteMode, noteValue } from './options.ts';
import { completeDraft, receivePlanUpdate, receiveTodoCall, removePlan, replaceChecklist } from './plans.ts';
import { type AcpWire, subOf } from './wire.ts';

/** What still counts while the agent replays its history, which the journal has in a fuller form. */
const CURRENT_STATE = new Set(['available_commands_update', 'config_option_update', 'current_mode_update', 'notice']);

const GEMINI_MODE_CHANGE = /^\[MODE_UPDATE\] (\w+)$/;

function receiveChunk(wire: AcpWire, update: ChunkUpdate, sub: string | undefined) {
  const { messages } = wire.state;
  // The hub records prompts itself, so an echo would show them twice.
  if (update.sessionUpdate === 'user_message_chunk' && !sub) return;
  const mode = update.content.type === 'text' && GEMINI_MODE_CHANGE.exec(update.content.text)?.[1];
  if (mode) return noteMode(wire, mode);
  if (!update.messageId) {
    let message = messages[sub ?? ''];
    if (message?.kind !== update.sessionUpdate) {
      message = { kind: update.sessionUpdate, id: nextId(wire) };
      messages[sub ?? ''] = message;
    }
    update.messageId = message.id;
  }
  wire.emit(updateEvent(update, sub));
}

/** codex-acp gives a command's output only in `_meta`, as a terminal's. Each client gets that in its own form. */
function receiveCall({ emit }: AcpWire, update: CallUpdate, sub: string | undefined) {
  const { terminal_info, terminal_output, terminal_output_delta, terminal_exit, ..._meta } = update._meta ?? {};
  const output = terminal_output_delta ?? terminal_output;
  if (!(terminal_info || output || terminal_exit)) return emit(updateEvent(update, sub));
  const [{ data }, { exit_code: exitCode }] = [Object(output), Object(terminal_exit)];
  const printed = typeof data === 'string' && data ? data : undefined;
  const starts = update.sessionUpdate === 'tool_call';
  const content = update.content?.filter(({ type }) => type !== 'terminal') ?? [];
  if (starts && printed) content.push(verbatimOutput(printed));
  const rawOutput = update.rawOutput ?? (Number.isInteger(exitCode) ? { exitCode } : undefined);
  const call = { ...update, content: content.length > 0 ? content : undefined, rawOutput, _meta };
  emit({ ...updateEvent(call, sub), append: starts ? undefined : printed });
}

function subagentStatus(state: acp.StateUpdate): SubagentInfo['status'] {
  if (state.state !== 'idle') return 'running';
  return state.stopReason === 'error' ? 'failed' : state.stopReason === 'cancelled' ? 'cancelled' : 'completed';
}

function receiveSubagent({ state, emit }: AcpWire, update: acp.SubagentUpdate, parent: string | undefined) {
  const id = update.sessionId;
  if (id === state.sessionId) return;
  const known = state.subagents[id];
  const subagent: SubagentInfo = {
    id,
    parent: known ? known.parent : parent,
    toolCallId: `subagent-${id}`,
    title: update.title ?? known?.title ?? 'Subagent',
    status: update.state ? subagentStatus(update.state) : (known?.status ?? 'running'),
  };
  rememberSubagent(state.subagents, subagent);
  emit({ type: 'subagent', subagent });
}

export function receiveUpdate(wire: AcpWire, { sessionId, update: raw }: Record<string, unknown>) {
  const { state, emit } = wire;
  if (!isRecord(raw) || typeof raw.sessionUpdate !== 'string') throw new Error('not a session update');
  const kind = raw.sessionUpdate;
  if (state.phase === 'replaying' && !CURRENT_STATE.has(kind)) return;
  const sub = subOf(wire, sessionId);
  if (state.plan?.draft && kind !== 'plan_update' && kind !== 'plan_removed') completeDraft(wire);
  // Before validation: agents send statuses that ACP lacks.
  if (kind === 'plan' && Array.isArray(raw.entries)) return replaceChecklist(wire, raw.entries, sub);

  const update = validUpdate(raw as { sessionUpdate: string });
  if (!update) return emit({ type: 'unknown_update', update: raw, sub });
  switch (update.sessionUpdate) {
    case 'agent_message_chunk':
    case 'agent_thought_chunk':
    case 'user_message_chunk':
      return receiveChunk(wire, update, sub);
    case 'tool_call':
    case 'tool_call_update':
      if (update.sessionUpdate === 'tool_call') state.messages[sub ?? ''] = undefined;
      if (!receiveTodoCall(wire, update, sub)) receiveCall(wire, update, sub);
      return;
    case 'plan_update':
      return receivePlanUpdate(wire, update.plan, sub);
    case 'plan_removed':
      return removePlan(wire, update.planId, sub);
    case 'subagent_update':
      return receiveSubagent(wire, update, sub);
    case 'current_mode_update':
      return sub ? undefined : noteMode(wire, update.currentModeId);
    case 'config_option_update':
      if (sub) return;
      adoptOptions(state, update);
      return noteValue(wire);
    case 'notice': {
      const { severity, title, description } = update;
      return emit(
        severity === 'warning' || severity === 'error'
          ? { ...standingWarning(title, description), severity }
          : updateEvent(update, sub),
      );
    }
    case 'session_info_update':
      if (!sub && update.title) emit({ type: 'titled', title: headline(update.title) });
      return;
    default:
      return emit(updateEvent(update, sub));
  }
}
