import { noticeEvent, type SubagentInfo } from '@acphub/protocol';
import { compaction, messageChunk } from '../vocabulary.ts';
import { noteMode, offerCommands } from './settings.ts';
import { remember, reportUsage } from './turns.ts';
import type { ClaudeWire, SystemFrame } from './wire.ts';

type Frame<Subtype> = Extract<SystemFrame, { subtype: Subtype }>;

function startTurn(wire: ClaudeWire, { session_id, permissionMode }: Frame<'init'>) {
  const { state } = wire;
  state.running = true;
  wire.emit({ type: 'agent.turn_started' });
  noteMode(wire, permissionMode);
  // Only now is there a conversation to resume, and /clear starts another under a new id.
  if (session_id === state.sessionId) return;
  state.sessionId = session_id;
  remember(wire);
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
  state.subagents[id] = subagent;
  emit({ type: 'subagent', subagent });
}

function finishSubagent({ state, emit }: ClaudeWire, { task_id: id, status }: Frame<'task_notification'>) {
  const known = state.subagents[id];
  if (!known) return;
  const ended = status === 'completed' || status === 'failed' ? status : 'cancelled';
  emit({ type: 'subagent', subagent: { ...known, status: ended } });
}

export function receiveSystem(wire: ClaudeWire, frame: SystemFrame) {
  switch (frame.subtype) {
    case 'init':
      return startTurn(wire, frame);
    case 'status':
      return noteStatus(wire, frame);
    case 'task_started':
      return startSubagent(wire, frame);
    case 'task_notification':
      return finishSubagent(wire, frame);
    case 'background_tasks_changed':
      return wire.emit({ type: 'background_changed', tasks: frame.tasks.filter(({ ambient }) => !ambient).length });
    case 'compact_boundary':
      wire.state.lastMessage = undefined;
      wire.state.contextTokens = frame.compact_metadata?.post_tokens ?? 0;
      return reportUsage(wire);
    case 'commands_changed':
      return offerCommands(wire, frame.commands);
    case 'local_command_output':
      return wire.emit(messageChunk(frame.uuid, frame.content));
    case 'api_retry': {
      const cause = frame.error_status ? `HTTP ${frame.error_status} (${frame.error})` : 'no response';
      const wait = `The model API gave ${cause}. The next try is in ${Math.ceil(frame.retry_delay_ms / 1000)} s.`;
      return wire.emit(noticeEvent('warning', `Retrying (${frame.attempt} of ${frame.max_retries})`, wait));
    }
    case 'model_fallback':
      return wire.emit(noticeEvent('warning', 'Trying another model', frame.content));
    case 'informational':
      if (frame.content) wire.emit(noticeEvent(frame.level === 'warning' ? 'warning' : 'info', frame.content));
  }
}
