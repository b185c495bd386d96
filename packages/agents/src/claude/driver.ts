import { headline } from '@acphub/protocol';
import type { Driver } from '../driver.ts';
import { asText } from '../event-builders.ts';
import { refusal } from '../failures.ts';
import { assertKnown } from '../message-kinds.ts';
import { emptyRecord, take } from '../requests.ts';
import { answerAsk, receiveRequest, withdrawAsk } from './asks.ts';
import { offerMcpLogin, reportMcpServers } from './mcp.ts';
import { receiveAssistant, receiveStream, receiveUser } from './messages.ts';
import { noteRateLimit, receiveSideFrame } from './remarks.ts';
import { configure, noteMode, readSettings, receiveSettings } from './settings.ts';
import { checkVersion, finishStartup, initialized, launch, open, serversSet } from './startup.ts';
import { receiveSystem } from './system.ts';
import { clearTasks } from './tasks.ts';
import { finishPrompt, receiveResult, sendPrompt } from './turns.ts';
import { type ClaudeState, type ClaudeWire, type ControlResponseFrame, control, type Frame } from './wire.ts';

function receiveControlResponse(
  wire: ClaudeWire,
  { response: { request_id, error, response = {} } }: ControlResponseFrame,
) {
  const { state, setup } = wire;
  const note = take(state.sent, request_id);
  switch (note?.for) {
    case 'initialize':
      return initialized(wire, response, error);
    case 'version':
      return checkVersion(wire, response);
    case 'mcp':
      return serversSet(wire, response, error);
    case 'cost':
      state.cost.total = (response as { session?: { total_cost_usd: number } }).session?.total_cost_usd ?? 0;
      return finishStartup(wire);
    case 'mcp_status':
      return reportMcpServers(wire, response);
    case 'mcp_login':
      return offerMcpLogin(wire, note.server, response);
    case 'title': {
      const title = asText((response as { title?: unknown }).title);
      return title ? wire.emit({ type: 'titled', title: headline(title) }) : undefined;
    }
    case 'configure':
      if (error)
        return wire.emit({ type: 'agent.configured', ticket: note.ticket, error: refusal(setup.profile, error) });
      if (note.optionId === 'mode') noteMode(wire, String(note.value));
      else Object.assign(state.settings, { [note.optionId]: note.value });
      return readSettings(wire, note.ticket);
    case 'settings':
      return receiveSettings(wire, response, note.ticket);
  }
}

export const claudeDriver: Driver<ClaudeState, Frame> = {
  launch,

  initialState: ({ memory, spent = 0 }) => ({
    serial: 0,
    sent: emptyRecord(),
    ready: false,
    sessionId: asText(memory?.conversationId),
    lastMessage: asText(memory?.lastMessage),
    models: [],
    settings: { mode: 'default', model: 'default' },
    prompts: [],
    ownPrompts: [],
    running: false,
    messageIds: [],
    calls: emptyRecord(),
    subagents: emptyRecord(),
    asks: emptyRecord(),
    contextTokens: 0,
    cost: { spent, total: 0 },
    scheduledJobs: 0,
  }),

  open,

  receive(wire, frame) {
    switch (frame.type) {
      case 'stream_event':
        return receiveStream(wire, frame);
      case 'assistant':
        return receiveAssistant(wire, frame);
      case 'user':
        return receiveUser(wire, frame);
      case 'system':
        return receiveSystem(wire, frame);
      case 'result':
        return receiveResult(wire, frame);
      case 'command_lifecycle':
        return finishPrompt(wire, frame.command_uuid, frame.state);
      case 'control_request':
        return receiveRequest(wire, frame);
      case 'control_cancel_request':
        return withdrawAsk(wire, frame.request_id);
      case 'control_response':
        return receiveControlResponse(wire, frame);
      case 'conversation_reset':
        wire.state.contextTokens = wire.state.cost.total = 0;
        wire.state.lastMessage = undefined;
        return clearTasks(wire);
      case 'rate_limit_event':
        return noteRateLimit(wire, frame.rate_limit_info ?? {});
      case 'auth_status':
      case 'active_goal':
      case 'tool_progress':
        return receiveSideFrame(wire, frame);
      default:
        return assertKnown('claudeFrames', (frame as { type: string }).type);
    }
  },

  command(wire, command) {
    switch (command.type) {
      case 'prompt':
        return sendPrompt(wire, command);
      case 'cancel':
        return control(wire, { subtype: 'interrupt', cancel_queued: true });
      case 'answer':
        return answerAsk(wire, command.askId, command.answer);
      case 'configure':
        return configure(wire, command);
    }
  },
};
