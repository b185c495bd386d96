import { type acp, ErrorCode, isRecord, noticeEvent, type Outcome, type RpcMessage } from '@acphub/protocol';
import { conforms } from '@acphub/protocol/acp-schema';
import type { Driver } from '../driver.ts';
import { agentFailure, type Cause, causeOfStatus, refusal } from '../failures.ts';
import { CLIENT_INFO, emptyRecord, nextId, notify, request, take } from '../requests.ts';
import { asText, leaveOut, promptParts } from '../vocabulary.ts';
import { answerAsk, cancelAsks, openAsk, withdrawAsk } from './asks.ts';
import { adoptOptions, assumeEarlierOptions, configure, noteValue, optionsOf } from './options.ts';
import { completeDraft } from './plans.ts';
import { receiveUpdate } from './updates.ts';
import type { AcpState, AcpWire, SessionOpened } from './wire.ts';

type RpcError = NonNullable<RpcMessage['error']>;

/** The same whoever is attached: the gateway projects down to each client. */
const CLIENT_CAPABILITIES: acp.ClientCapabilities = {
  fs: { readTextFile: false, writeTextFile: false },
  terminal: false,
  plan: {},
  subagents: {},
  elicitation: { form: {} },
  session: { compaction: {}, notices: {}, configOptions: { boolean: {} } },
};

const CAUSES = new Map<number, Cause>([
  [ErrorCode.authRequired, 'auth'],
  [ErrorCode.quotaExceeded, 'quota'],
  [ErrorCode.overloaded, 'overloaded'],
]);

function detailOf({ message, data }: RpcError): string {
  const details = asText(isRecord(data) ? (data.details ?? data.message) : data);
  return details ? `${message}: ${details}` : String(message);
}

const failureFrom = ({ setup }: AcpWire, error: RpcError) =>
  agentFailure(setup.profile, CAUSES.get(error.code) ?? causeOfStatus(error.code), detailOf(error));

const canResume = ({ loadSession, sessionCapabilities }: acp.AgentCapabilities) =>
  Boolean(loadSession || sessionCapabilities?.resume);

function openSession(wire: AcpWire, resumeId?: string) {
  const { state, setup } = wire;
  const { mcpCapabilities, sessionCapabilities } = state.capabilities;
  const usable = (server: acp.McpServer) => !('url' in server) || mcpCapabilities?.[server.type];
  for (const { name } of setup.mcpServers.filter((server) => !usable(server))) {
    wire.emit(
      noticeEvent('warning', `The MCP server "${name}" was left out`, 'This agent does not support its transport.'),
    );
  }
  const params = {
    cwd: setup.cwd,
    mcpServers: setup.mcpServers.filter(usable),
    additionalDirectories: sessionCapabilities?.additionalDirectories ? setup.additionalDirectories : undefined,
  };
  state.sessionId = resumeId;
  state.remembered = resumeId !== undefined;
  state.phase = resumeId ? 'replaying' : 'opening';
  if (!resumeId) return request(wire, 'session/new', params, { for: 'new' });
  if (setup.memory?.fork) return request(wire, 'session/fork', { ...params, sessionId: resumeId }, { for: 'fork' });
  const method = sessionCapabilities?.resume ? 'session/resume' : 'session/load';
  request(wire, method, { ...params, sessionId: resumeId }, { for: 'resume' });
}

function startOver(wire: AcpWire, reason: string) {
  wire.emit({ type: 'context_lost', id: nextId(wire), reason });
  wire.emit({ type: 'memory_changed' });
  openSession(wire);
}

function initialized(wire: AcpWire, { protocolVersion, agentCapabilities }: acp.InitializeResponse) {
  const { state, setup } = wire;
  if (protocolVersion !== 1) {
    const message = `${setup.profile.name} speaks ACP version ${protocolVersion}, and acphub version 1. Use a release of it that does too.`;
    return wire.emit({ type: 'agent.failed', error: { code: ErrorCode.internal, message } });
  }
  state.capabilities = agentCapabilities ?? {};
  const resumeId = asText(setup.memory?.conversationId);
  if (resumeId && setup.memory?.fork) {
    if (state.capabilities.sessionCapabilities?.fork) return openSession(wire, resumeId);
    const message = `${setup.profile.name} cannot fork a conversation. Start a new session instead.`;
    return wire.emit({ type: 'agent.failed', error: { code: ErrorCode.invalidParams, message } });
  }
  if (resumeId && !canResume(state.capabilities))
    startOver(wire, `${setup.profile.name} cannot resume a conversation.`);
  else openSession(wire, resumeId);
}

function remember({ state, emit }: AcpWire) {
  state.remembered = true;
  emit({
    type: 'memory_changed',
    memory: { conversationId: state.sessionId, nativeOptions: state.options.native.length },
  });
}

function opened(wire: AcpWire, session: SessionOpened) {
  const { state } = wire;
  if (state.phase === 'opening' || wire.setup.memory?.fork) state.sessionId = session.sessionId;
  const resumed = state.phase === 'replaying';
  state.phase = 'open';
  adoptOptions(state, session);
  if (resumed && optionsOf(state).length === 0) assumeEarlierOptions(wire);
  if (resumed) remember(wire);
  wire.emit({
    type: 'agent.ready',
    options: optionsOf(state),
    steers: false,
    resumable: canResume(state.capabilities),
  });
}

function outcomeOf(wire: AcpWire, result: Record<string, unknown>, error?: RpcError): Outcome {
  if (error?.code === ErrorCode.cancelled) return { stopReason: 'cancelled' };
  if (error) return { stopReason: 'failed', error: failureFrom(wire, error) };
  return {
    stopReason: conforms('StopReason', result.stopReason) ? (result.stopReason as acp.StopReason) : 'end_turn',
    usage: result.usage && conforms('Usage', result.usage) ? (result.usage as acp.Usage) : undefined,
  };
}

function receiveResponse(wire: AcpWire, { id, result: raw, error }: RpcMessage) {
  const { state, setup, emit } = wire;
  const note = take(state.sent, id);
  const result = isRecord(raw) ? raw : {};
  switch (note?.for) {
    case 'prompt':
      completeDraft(wire);
      return emit({ type: 'agent.turn_ended', outcome: outcomeOf(wire, result, error) });
    case 'configure':
      if (result.configOptions) adoptOptions(state, result);
      if (!error) noteValue(wire, note.optionId, result.configOptions ? undefined : note.value);
      return emit({
        type: 'agent.configured',
        ticket: note.ticket,
        error: error && refusal(setup.profile, detailOf(error)),
      });
    case undefined:
      return;
    default:
      if (!error)
        return note?.for === 'initialize' ? initialized(wire, result as acp.InitializeResponse) : opened(wire, result);
      if (note?.for !== 'resume' || CAUSES.has(error.code))
        return emit({ type: 'agent.failed', error: failureFrom(wire, error) });
      return startOver(wire, `${setup.profile.name} could not resume the conversation: ${detailOf(error)}`);
  }
}

/** The prompt in the forms that the agent said it takes. */
function promptFor(wire: AcpWire, content: acp.ContentBlock[]) {
  const takes = wire.state.capabilities.promptCapabilities;
  const supported = {
    text: true,
    resource_link: true,
    image: takes?.image,
    audio: takes?.audio,
    resource: takes?.embeddedContext,
  };
  return content.flatMap((block): object =>
    supported[block.type]
      ? block
      : promptParts([block]).map((part) => ({
          type: 'text',
          text: 'text' in part ? part.text : leaveOut(wire, part.mimeType),
        })),
  );
}

function sendPrompt(wire: AcpWire, content: acp.ContentBlock[]) {
  const { state } = wire;
  const { sessionId } = state;
  if (!state.remembered) remember(wire);
  state.messages[''] = undefined;
  request(wire, 'session/prompt', { sessionId, prompt: promptFor(wire, content) }, { for: 'prompt' });
}

export const acpDriver: Driver<AcpState, RpcMessage> = {
  launch: () => ({ args: [] }),

  initialState: () => ({
    serial: 0,
    sent: emptyRecord(),
    capabilities: {},
    phase: 'opening',
    remembered: false,
    options: { native: [], derived: [] },
    messages: emptyRecord(),
    subagents: emptyRecord(),
    asks: emptyRecord(),
    todoCalls: emptyRecord(),
    cancelledTodos: [],
  }),

  open(wire) {
    const params = { protocolVersion: 1, clientCapabilities: CLIENT_CAPABILITIES, clientInfo: CLIENT_INFO };
    request(wire, 'initialize', params, { for: 'initialize' });
  },

  receive(wire, message) {
    const { id, method } = message;
    const params = isRecord(message.params) ? message.params : {};
    if (method === 'session/update') receiveUpdate(wire, params);
    else if (method === undefined) receiveResponse(wire, message);
    else if (id !== undefined) openAsk(wire, id, method, params);
    else if (method === '$/cancel_request') withdrawAsk(wire, params.requestId);
  },

  command(wire, command) {
    switch (command.type) {
      case 'prompt':
        return sendPrompt(wire, command.content);
      case 'cancel':
        notify(wire, 'session/cancel', { sessionId: wire.state.sessionId });
        return cancelAsks(wire);
      case 'answer':
        return answerAsk(wire, command.askId, command.answer);
      case 'configure':
        return configure(wire, command);
    }
  },
};
