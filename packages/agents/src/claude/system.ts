import { headline, noticeEvent, remark, type SubagentInfo, standingWarning } from '@acphub/protocol';
import { backgroundChanged, compaction, messageChunk } from '../event-builders.ts';
import { assertKnown } from '../message-kinds.ts';
import { rememberSubagent } from '../subagents.ts';
import { withdrawAsk } from './asks.ts';
import { noteMcpStatuses } from './mcp.ts';
import { retractMessages } from './messages.ts';
import { noteRateLimit, remarkIn } from './remarks.ts';
import { noteFastMode, noteMode, noteModelInUse, offerCommands, readSettings } from './settings.ts';
import { reportUsage } from './turns.ts';
import { type ClaudeWire, emitMemory, type SystemFrame } from './wire.ts';

type Frame<Subtype> = Extract<SystemFrame, { subtype: Subtype }>;

function startTurn(wire: ClaudeWire, frame: Frame<'init'>) {
  const { state } = wire;
  const { session_id, permissionMode, mcp_servers = [], plugin_errors = [] } = frame;
  state.running = true;
  wire.emit({ type: 'agent.turn_started' });
  noteMode(wire, permissionMode);
  noteFastMode(wire, frame.fast_mode_state, frame.fast_mode_disabled_reason);
  noteMcpStatuses(wire, mcp_servers);
  for (const { plugin, message } of plugin_errors)
    wire.emit(standingWarning(`The plugin "${plugin}" did not load`, message));
  // Only now is there a conversation to resume, and /clear starts another under a new id.
  if (session_id === state.sessionId) return;
  state.sessionId = session_id;
  emitMemory(wire);
}

function noteStatus(wire: ClaudeWire, frame: Frame<'status'>) {
  const { state } = wire;
  noteMode(wire, frame.permissionMode);
  if (frame.status === 'compacting' && !state.compactionId) {
    state.compactionId = frame.uuid;
    wire.emit(compaction(frame.uuid, 'in_progress'));
  } else if (frame.compact_result && state.compactionId) {
    const status = frame.compact_result === 'success' ? 'completed' : 'failed';
    wire.emit(compaction(state.compactionId, status, undefined, frame.compact_error));
    state.compactionId = undefined;
  }
}

function startSubagent(
  { state, emit }: ClaudeWire,
  { task_id: id, tool_use_id, task_type, description }: Frame<'task_started'>,
) {
  // A subagent that is continued later keeps the call that first started it.
  const toolCallId = state.subagents[id]?.toolCallId ?? tool_use_id;
  if (task_type !== 'local_agent' || !toolCallId) return;
  const parent = state.subagents[id]?.parent ?? state.calls[toolCallId]?.sub;
  const subagent: SubagentInfo = { id, parent, toolCallId, title: description ?? 'Subagent', status: 'running' };
  rememberSubagent(state.subagents, subagent);
  emit({ type: 'subagent', subagent });
}

function finishTask({ state, emit }: ClaudeWire, frame: Frame<'task_notification'>) {
  const { task_id: id, tool_use_id = '', status, summary, ambient, skip_transcript } = frame;
  const known = state.subagents[id];
  if (!known) {
    // A command in the background, whose call returned when it began.
    const shown = summary && !ambient && !skip_transcript && !(tool_use_id in state.calls);
    return shown ? emit(remark(status === 'failed' ? 'warning' : 'info', summary)) : undefined;
  }
  const ended = status === 'completed' || status === 'failed' ? status : 'cancelled';
  const subagent: SubagentInfo = { ...known, status: ended };
  rememberSubagent(state.subagents, subagent);
  emit({ type: 'subagent', subagent });
}

export function receiveSystem(wire: ClaudeWire, frame: SystemFrame) {
  const { state, emit } = wire;
  const said = remarkIn(frame);
  if (said) emit(said);
  switch (frame.subtype) {
    case 'init':
      return startTurn(wire, frame);
    case 'status':
      return noteStatus(wire, frame);
    case 'task_started':
      return startSubagent(wire, frame);
    case 'task_notification':
      return finishTask(wire, frame);
    case 'background_tasks_changed': {
      const tasks = frame.tasks.filter(({ ambient }) => !ambient);
      return emit(backgroundChanged(tasks.map(({ description }) => description)));
    }
    case 'compact_boundary':
      wire.state.lastMessage = undefined;
      wire.state.contextTokens = frame.compact_metadata?.post_tokens ?? 0;
      return reportUsage(wire);
    case 'commands_changed':
      return offerCommands(wire, frame.commands);
    case 'local_command_output':
      return wire.emit(messageChunk(frame.uuid, frame.content));
    case 'api_retry': {
      const limit = frame.usage_limit;
      if (limit)
        noteRateLimit(wire, { status: 'rejected', resetsAt: limit.resets_at, rateLimitType: limit.rate_limit_type });
      const cause = frame.error_status ? `HTTP ${frame.error_status} (${frame.error})` : 'no response';
      const wait = `The model API gave ${cause}. The next try is in ${Math.ceil(frame.retry_delay_ms / 1000)} s.`;
      const title = `Retrying (${frame.attempt} of ${frame.max_retries})`;
      emit({ type: 'retrying', text: `${title}: the model API gave ${cause}` });
      return emit(noticeEvent('warning', title, wait));
    }
    case 'model_refusal_fallback':
      retractMessages(wire, frame.retracted_message_uuids);
      if (frame.scope === 'local') return;
      noteModelInUse(wire, frame.fallback_model);
      return readSettings(wire);
    case 'informational':
      if (frame.prevent_continuation) state.hookVeto = frame.content;
      return;
    case 'session_title_changed':
      return emit({ type: state.renaming ? 'renamed' : 'titled', title: headline(frame.title, 200) });
    case 'elicitation_complete':
      for (const [askId, request] of Object.entries(state.asks)) {
        if (request.subtype === 'elicitation' && request.elicitation_id === frame.elicitation_id)
          withdrawAsk(wire, askId);
      }
      return;
    default:
      return assertKnown('claudeFrames', frame.subtype);
  }
}
