import { type Answer, type Ask, type acp, ErrorCode, isRecord, type RpcId } from '@acphub/protocol';
import { conforms, repaired } from '@acphub/protocol/acp-schema';
import { asText } from '../event-builders.ts';
import { emptyRecord, nextId, refuse, respond, take } from '../requests.ts';
import { completeDraft } from './plans.ts';
import { type AcpWire, subOf } from './wire.ts';

type Params = Record<string, unknown>;

function permissionAsk(wire: AcpWire, params: Params): Ask | undefined {
  const toolCall =
    isRecord(params.toolCall) && (repaired('ToolCallUpdate', params.toolCall) as acp.ToolCallUpdate | undefined);
  const options = [params.options]
    .flat()
    .filter((option) => conforms('PermissionOption', option)) as acp.PermissionOption[];
  if (!toolCall || options.length === 0) return undefined;
  const { todoCalls, plan } = wire.state;
  const todoCall = todoCalls[toolCall.toolCallId];
  if (todoCall) todoCall.shown = true;
  const planId = toolCall.kind === 'switch_mode' ? plan?.planId : undefined;
  return { kind: 'permission', id: nextId(wire), sub: subOf(wire, params.sessionId), toolCall, options, planId };
}

function questionAsk(
  wire: AcpWire,
  { mode, message, requestedSchema, sessionId, toolCallId }: Params,
): Ask | undefined {
  if (mode !== 'form' || typeof message !== 'string' || !conforms('ElicitationSchema', requestedSchema))
    return undefined;
  const schema = requestedSchema as acp.ElicitationSchema;
  return {
    kind: 'question',
    id: nextId(wire),
    sub: subOf(wire, sessionId),
    toolCallId: asText(toolCallId),
    message,
    schema,
  };
}

export function openAsk(wire: AcpWire, requestId: RpcId, method: string, params: Params) {
  const read = method === 'session/request_permission' ? permissionAsk : method === 'elicitation/create' && questionAsk;
  if (!read) return refuse(wire, requestId, `acphub does not serve ${method}`);
  completeDraft(wire);
  const ask = read(wire, params);
  if (!ask) return refuse(wire, requestId, `These are not valid parameters for ${method}`, ErrorCode.invalidParams);
  wire.state.asks[ask.id] = { requestId, kind: ask.kind };
  wire.state.messages[ask.sub ?? ''] = undefined;
  wire.emit({ type: 'ask_opened', ask });
}

export function answerAsk(wire: AcpWire, askId: string, answer: Answer) {
  const ask = take(wire.state.asks, askId);
  if (!ask) return;
  const result = answer.action === 'select' ? { outcome: { outcome: 'selected', optionId: answer.optionId } } : answer;
  respond(wire, ask.requestId, result);
}

export function withdrawAsk(wire: AcpWire, requestId: unknown) {
  for (const [askId, ask] of Object.entries(wire.state.asks)) {
    if (ask.requestId !== requestId) continue;
    take(wire.state.asks, askId);
    refuse(wire, ask.requestId, 'Request cancelled', ErrorCode.cancelled);
    wire.emit({ type: 'ask_closed', askId });
  }
}

/** ACP has the client answer every open request when it cancels. */
export function cancelAsks(wire: AcpWire) {
  for (const { requestId, kind } of Object.values(wire.state.asks)) {
    respond(wire, requestId, kind === 'permission' ? { outcome: { outcome: 'cancelled' } } : { action: 'cancel' });
  }
  wire.state.asks = emptyRecord();
}
