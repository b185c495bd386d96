import { isRecord, remark } from '@acphub/protocol';
import { callChanged, callStarted, messageChunk, resultContent, thoughtChunk } from '../event-builders.ts';
import { take } from '../requests.ts';
import { noteAnsweringModel } from './settings.ts';
import { callTaskTool, isTaskTool, returnTaskTool } from './tasks.ts';
import { describeResult, describeTool } from './tools.ts';
import { noteScheduledJobs, usageOf } from './turns.ts';
import type { AssistantFrame, ClaudeWire, StreamFrame, ToolResult, ToolUse, UserFrame } from './wire.ts';

const RETRACTABLE_MESSAGES = 32;
const SCHEDULING_TOOLS = new Set(['CronCreate', 'ScheduleWakeup']);

export function retractMessages({ state, emit }: ClaudeWire, uuids: string[] = []) {
  for (const [uuid, messageId] of state.messageIds)
    if (uuids.includes(uuid)) emit({ type: 'message_retracted', messageId });
  state.messageIds = state.messageIds.filter(([uuid]) => !uuids.includes(uuid));
}

export function receiveStream({ state, emit }: ClaudeWire, { event, abandoned_blocks }: StreamFrame) {
  if (event.type === 'message_start') state.stream = { id: event.message.id, blocks: [] };
  const { stream } = state;
  if (!stream) return;

  if (event.type === 'content_block_delta') {
    const { text, thinking } = event.delta;
    const messageId = `${stream.id}:${event.index}`;
    if (text) emit(messageChunk(messageId, text));
    else if (thinking) emit(thoughtChunk(messageId, thinking));
    else return;
    if (stream.blocks.at(-1) !== event.index) stream.blocks.push(event.index);
  } else if (event.type === 'message_delta') {
    state.contextTokens += event.usage?.output_tokens ?? 0;
  } else if (event.type === 'message_stop' && abandoned_blocks) {
    const abandoned = stream.blocks.filter((index) => index >= abandoned_blocks.from_block_index);
    for (const index of abandoned) emit({ type: 'message_retracted', messageId: `${stream.id}:${index}` });
    if (abandoned.length > 0) emit(remark('warning', 'The answer was cut off', 'Its unfinished part is void.'));
  }
}

export function receiveAssistant(wire: ClaudeWire, frame: AssistantFrame) {
  const { state, emit } = wire;
  const { message, parent_tool_use_id: hostCall } = frame;
  const sub = hostCall
    ? Object.values(state.subagents).find(({ toolCallId }) => toolCallId === hostCall)?.id
    : undefined;
  retractMessages(wire, frame.supersedes);
  if (!hostCall) {
    // If the error ends the turn, the result repeats its text.
    state.apiError = frame.error;
    if (frame.is_api_error_message) return;
    if (message.model !== '<synthetic>') state.lastMessage = frame.uuid;
    noteAnsweringModel(wire, message.model);
    state.contextTokens = usageOf(message.usage ?? {}).totalTokens || state.contextTokens;
  }
  const streamed = message.id === state.stream?.id;
  for (const [index, block] of message.content.entries()) {
    const messageId = streamed ? `${message.id}:${state.stream?.blocks.at(-1)}` : `${frame.uuid}:${index}`;
    if (block.type !== 'tool_use')
      state.messageIds = [...state.messageIds.slice(1 - RETRACTABLE_MESSAGES), [frame.uuid, messageId]];
    if (block.type === 'tool_use') startCall(wire, block, sub);
    else if (streamed) continue;
    else if (block.type === 'text' && block.text) emit(messageChunk(messageId, block.text, sub));
    else if (block.type === 'thinking' && block.thinking) emit(thoughtChunk(messageId, block.thinking, sub));
  }
}

function startCall(wire: ClaudeWire, { id, name, input }: ToolUse, sub: string | undefined) {
  // A permission request can overtake the frame that announces its call.
  if (id in wire.state.calls) return;
  wire.state.calls[id] = { name, sub, input: isTaskTool(name) ? input : undefined };
  if (isTaskTool(name)) callTaskTool(wire, { id, name, input, sub });
  else wire.emit(callStarted(id, describeTool(name, input, wire.setup.cwd), sub));
}

export function receiveUser(wire: ClaudeWire, { message, tool_use_result }: UserFrame) {
  if (typeof message.content === 'string') return;
  const structured = isRecord(tool_use_result) ? tool_use_result : undefined;
  for (const block of message.content) if (block.type === 'tool_result') finishCall(wire, block, structured);
}

function finishCall(wire: ClaudeWire, result: ToolResult, structured: Record<string, unknown> | undefined) {
  const id = result.tool_use_id;
  const call = take(wire.state.calls, id);
  if (!call) return;
  const { name, sub, input = {} } = call;
  const failure = () => ({ status: 'failed' as const, content: resultContent(result.content) });

  // The Stop hook reports the true count of jobs, but does not run for a turn that is cut short. So count here too.
  if (SCHEDULING_TOOLS.has(name) && !result.is_error) noteScheduledJobs(wire, wire.state.scheduledJobs + 1);
  if (isTaskTool(name)) {
    const succeeded = returnTaskTool(wire, { id, name, input, sub }, result, structured);
    if (!succeeded) wire.emit(callStarted(id, { ...describeTool(name, input, wire.setup.cwd), ...failure() }, sub));
  } else if (result.is_error) wire.emit(callChanged(id, failure(), sub));
  // A subagent's call lasts as long as the subagent, which may be longer than it takes to return.
  else if (!Object.values(wire.state.subagents).some(({ toolCallId }) => toolCallId === id)) {
    wire.emit(callChanged(id, { status: 'completed', content: describeResult(name, result.content, structured) }, sub));
  }
}
