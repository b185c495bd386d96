import { type Answer, type Ask, type acp, isRecord, type RpcId, type ToolCallFields } from '@acphub/protocol';
import { ALLOW, answersTo, elicitationAsk, elicitationResult, questionForm, REJECT, reasons } from '../questions.ts';
import { refuse, respond, take } from '../requests.ts';
import { describeChanges, editOf, unwrapShell } from './tools.ts';
import { type CodexWire, type Decision, type ExtraPermissions, type ServerRequest, subOf } from './wire.ts';

const ALWAYS = 'allow_always';
const DECISIONS: Record<string, string> = { [ALLOW.optionId]: 'accept', [ALWAYS]: 'acceptForSession' };

const askIdOf = ({ setup }: CodexWire, requestId: RpcId) => `${setup.launchId}-${requestId}`;

/** The choices that add to the user's rules, where Codex offers them. */
const ruleChoices = (decisions?: Decision[] | null) =>
  (decisions ?? []).flatMap((decision, index): (acp.PermissionOption & { decision: Decision })[] => {
    if (typeof decision === 'string') return [];
    if ('acceptWithExecpolicyAmendment' in decision) {
      const prefix = decision.acceptWithExecpolicyAmendment.execpolicy_amendment.join(' ');
      return [
        {
          optionId: 'allow_rule',
          kind: 'allow_always',
          name: `Always allow commands that start with ${prefix}`,
          decision,
        },
      ];
    }
    if (!('applyNetworkPolicyAmendment' in decision)) return [];
    const { host, action } = decision.applyNetworkPolicyAmendment.network_policy_amendment;
    const verb = action === 'allow' ? 'allow' : 'reject';
    return [{ optionId: `${verb}_host_${index}`, kind: `${verb}_always`, name: `Always ${verb} ${host}`, decision }];
  });

function describeGrant(grant?: ExtraPermissions | null): string[] {
  const { read, write, entries } = grant?.fileSystem ?? {};
  return [
    ...(grant?.network?.enabled ? ['It may use the network'] : []),
    ...(read ?? []).map((path) => `It may read ${path}`),
    ...(write ?? []).map((path) => `It may write ${path}`),
    ...(entries ?? []).map(
      ({ access, path }) =>
        `It may ${access === 'read' || access === 'write' ? access : 'not use'} ${path.path ?? path.pattern ?? JSON.stringify(path.value)}`,
    ),
  ];
}

const describePlace = (
  { setup }: CodexWire,
  { cwd, environmentId }: { cwd?: string | null; environmentId?: string | null },
) => [
  cwd && cwd !== setup.cwd && `In the folder ${cwd}`,
  environmentId && environmentId !== 'local' && `In the environment ${environmentId}`,
];

function askFor(wire: CodexWire, { id: requestId, method, params }: ServerRequest): Ask | undefined {
  const id = askIdOf(wire, requestId);
  const sub = subOf(wire, params.threadId);
  const permission = (
    {
      itemId,
      reason,
      availableDecisions,
    }: { itemId: string; reason?: string | null; availableDecisions?: Decision[] | null },
    call: ToolCallFields,
    always: string,
    details: unknown[] = [],
  ): Ask => {
    const content = [...reasons(reason, ...details), ...(call.content ?? [])];
    const option: acp.PermissionOption = { optionId: ALWAYS, name: `${always} in this session`, kind: 'allow_always' };
    const rules = ruleChoices(availableDecisions).map(({ decision: _, ...choice }) => choice);
    const toolCall = { toolCallId: itemId, ...call, content };
    return { kind: 'permission', id, sub, toolCall, options: [ALLOW, option, ...rules, REJECT] };
  };

  switch (method) {
    case 'item/commandExecution/requestApproval': {
      const { command, cwd, kind, networkApprovalContext: network } = params;
      const details = [...describePlace(wire, params), ...describeGrant(params.additionalPermissions)];
      const title = unwrapShell(command ?? 'Run a command');
      if (network) {
        const call = { kind: 'fetch' as const, title: `Connect to ${network.host}` };
        return permission(params, call, 'Allow this host', [
          `Over ${network.protocol}`,
          command && `For ${title}`,
          ...details,
        ]);
      }
      const typing = kind === 'writeStdin' && 'This is input for a command that is running';
      return permission(params, { kind: 'execute', title, rawInput: { command, cwd } }, 'Allow this command', [
        typing,
        ...details,
      ]);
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
      const call = { kind: 'other' as const, title: 'Widen the sandbox', rawInput: params.permissions };
      return permission(params, call, 'Allow this', [
        ...describePlace(wire, params),
        ...describeGrant(params.permissions),
      ]);
    }
    case 'item/tool/requestUserInput':
      return { id, sub, ...questionForm(params.questions) };
    case 'mcpServer/elicitation/request': {
      const {
        serverName: server,
        title,
        message = title ?? '',
        description,
        url,
        requestedSchema: schema,
        _meta,
      } = params;
      // Codex asks for an MCP tool's approval in this form, with the arguments beside it.
      const input = isRecord(_meta) && _meta.tool_params && JSON.stringify(_meta.tool_params, null, 2);
      return elicitationAsk(id, { server, message, details: [description, url, input], schema, sub });
    }
    default:
      return undefined;
  }
}

export function openAsk(wire: CodexWire, request: ServerRequest) {
  const ask = request.params && askFor(wire, request);
  if (!ask) return refuse(wire, request.id, `acphub does not serve ${request.method}`);
  wire.state.asks[ask.id] = request;
  const changes =
    request.method === 'item/fileChange/requestApproval' ? wire.state.changes[request.params.itemId] : undefined;
  wire.emit({ type: 'ask_opened', ask, edits: changes?.map(editOf) });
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
    case 'item/commandExecution/requestApproval': {
      const rule = ruleChoices(params.availableDecisions).find(({ optionId }) => optionId === chosen);
      return { decision: rule?.decision ?? DECISIONS[chosen] ?? 'decline' };
    }
    default:
      return { decision: DECISIONS[chosen] ?? 'decline' };
  }
}

export function answerAsk(wire: CodexWire, askId: string, answer: Answer) {
  const request = take(wire.state.asks, askId);
  if (!request) return;
  if (answer.action === 'select' && answer.optionId === ALWAYS) wire.state.pinned = true;
  respond(wire, request.id, resultFor(request, answer));
}
