import { type Answer, type Ask, type acp, type RpcId, type ToolCallFields, verbatimOutput } from '@acphub/protocol';
import { ALLOW, answersTo, elicitationAsk, elicitationResult, questionForm, REJECT } from '../questions.ts';
import { refuse, respond, take } from '../requests.ts';
import { describeChanges, unwrapShell } from './tools.ts';
import { type CodexWire, type ServerRequest, subOf } from './wire.ts';

const ALWAYS = 'allow_always';
const DECISIONS: Record<string, string> = { [ALLOW.optionId]: 'accept', [ALWAYS]: 'acceptForSession' };

const askIdOf = ({ setup }: CodexWire, requestId: RpcId) => `${setup.launchId}-${requestId}`;

function askFor(wire: CodexWire, { id: requestId, method, params }: ServerRequest): Ask | undefined {
  const id = askIdOf(wire, requestId);
  const sub = subOf(wire, params.threadId);
  const permission = (
    request: { itemId: string; reason?: string | null },
    call: ToolCallFields,
    always: string,
  ): Ask => {
    const content = [...(request.reason ? [verbatimOutput(request.reason)] : []), ...(call.content ?? [])];
    const option: acp.PermissionOption = { optionId: ALWAYS, name: `${always} in this session`, kind: 'allow_always' };
    const toolCall = { toolCallId: request.itemId, ...call, content };
    return { kind: 'permission', id, sub, toolCall, options: [ALLOW, option, REJECT] };
  };

  switch (method) {
    case 'item/commandExecution/requestApproval': {
      const { command, cwd, networkApprovalContext: network } = params;
      if (network) return permission(params, { kind: 'fetch', title: `Connect to ${network.host}` }, 'Allow this host');
      const title = unwrapShell(command ?? 'Run a command');
      return permission(params, { kind: 'execute', title, rawInput: { command, cwd } }, 'Allow this command');
    }
    case 'item/fileChange/requestApproval': {
      const changes = describeChanges(wire.state.changes[params.itemId] ?? [], wire.setup.cwd);
      return permission(
        params,
        changes,
        `Allow edits ${params.grantRoot ? `under ${params.grantRoot}` : 'to these files'}`,
      );
    }
    case 'item/permissions/requestApproval': {
      const content = [verbatimOutput(JSON.stringify(params.permissions, null, 2))];
      return permission(params, { kind: 'other', title: 'Widen the sandbox', content }, 'Allow this');
    }
    case 'item/tool/requestUserInput':
      return { id, sub, ...questionForm(params.questions) };
    case 'mcpServer/elicitation/request':
      return elicitationAsk(id, { message: params.message, url: params.url, schema: params.requestedSchema, sub });
    default:
      return undefined;
  }
}

export function openAsk(wire: CodexWire, request: ServerRequest) {
  const ask = request.params && askFor(wire, request);
  if (!ask) return refuse(wire, request.id, `acphub does not serve ${request.method}`);
  wire.state.asks[ask.id] = request;
  wire.emit({ type: 'ask_opened', ask });
}

export function withdrawAsk(wire: CodexWire, requestId: RpcId) {
  const askId = askIdOf(wire, requestId);
  if (take(wire.state.asks, askId)) wire.emit({ type: 'ask_closed', askId });
}

function resultFor({ method, params }: ServerRequest, answer: Answer): object {
  const chosen = answer.action === 'select' ? answer.optionId : REJECT.optionId;
  switch (method) {
    case 'item/tool/requestUserInput':
      return {
        answers: Object.fromEntries(params.questions.map(({ id }) => [id, { answers: answersTo(id, answer) }])),
      };
    case 'mcpServer/elicitation/request':
      return elicitationResult(answer);
    case 'item/permissions/requestApproval':
      return {
        permissions: DECISIONS[chosen] ? params.permissions : {},
        scope: chosen === ALWAYS ? 'session' : 'turn',
      };
    default:
      return { decision: DECISIONS[chosen] ?? 'decline' };
  }
}

export function answerAsk(wire: CodexWire, askId: string, answer: Answer) {
  const request = take(wire.state.asks, askId);
  if (request) respond(wire, request.id, resultFor(request, answer));
}
