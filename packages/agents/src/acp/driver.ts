import { type acp, ErrorCode, isRecord, type Outcome, type RpcMessage, textBlock } from '@acphub/protocol';
import { conforms } from '@acphub/protocol/acp-schema';
import type { Driver } from '../driver.ts';
import { refusal } from '../failures.ts';
import { leaveOut, promptParts } from '../prompt-parts.ts';
import { emptyRecord, notify, request, take } from '../requests.ts';
import { answerAsk, cancelAsks, openAsk, withdrawAsk } from './asks.ts';
import { detailOf, failureFrom, type RpcError } from './errors.ts';
import { adoptOptions, configure, noteValue } from './options.ts';
import { completeDraft } from './plans.ts';
import { continueStartup, INITIALIZE, remember, searchList } from './startup.ts';
import { receiveUpdate } from './updates.ts';
import type { AcpState, AcpWire } from './wire.ts';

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
  if (!note) return;
  switch (note.for) {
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
    case 'list':
      return searchList(wire, note.failure, result);
    default:
      return continueStartup(wire, note.for, result, error);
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

/** Agents look for a command at the start of all blocks joined, after a / or a $, and read the files that are linked. */
function asText(content: acp.ContentBlock[]): acp.ContentBlock[] {
  const blocks = content.map((block) => (block.type === 'resource_link' ? textBlock(block.uri) : block));
  const start = promptParts(blocks)
    .map((part) => ('text' in part ? part.text : ''))
    .join('')
    .trim();
  return /^[/$]/.test(start) && start !== '/compact' ? [textBlock('Message: '), ...blocks] : blocks;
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

  open: (wire) => request(wire, 'initialize', INITIALIZE, { for: 'initialize' }),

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
        return sendPrompt(wire, command.literal ? asText(command.content) : command.content);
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
