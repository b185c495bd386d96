import { type Answer, type Ask, type acp, isRecord } from '@acphub/protocol';
import {
  ALLOW,
  answersTo,
  elicitationAsk,
  elicitationResult,
  type Question,
  questionForm,
  REJECT,
} from '../questions.ts';
import { take } from '../requests.ts';
import { asText } from '../vocabulary.ts';
import { describeTool } from './tools.ts';
import type { ClaudeWire, ControlRequestFrame, PermissionRequest, PermissionUpdate } from './wire.ts';

type Choice = acp.PermissionOption & { grants?: PermissionUpdate[] };

const SCOPES: Record<string, string> = {
  session: 'in this session',
  localSettings: 'in this project',
  projectSettings: 'in this project, for everyone',
  userSettings: 'in every project',
};

const setMode = (mode: string): PermissionUpdate[] => [{ type: 'setMode', mode, destination: 'session' }];

const PLAN_CHOICES: Choice[] = [
  { ...ALLOW, name: 'Approve, and ask before edits', grants: setMode('default') },
  { optionId: 'allow_edits', name: 'Approve, and accept edits', kind: 'allow_always', grants: setMode('acceptEdits') },
  { ...REJECT, name: 'Keep planning' },
];

/** Claude suggests several grants at once. "Always" takes the narrowest, and its label says just what that is. */
function alwaysChoice({
  permission_suggestions: suggestions = [],
  suppress_always_allow_rule,
}: PermissionRequest): Choice[] {
  const always = (name: string, grant: PermissionUpdate): Choice[] => [
    {
      optionId: 'allow_always',
      kind: 'allow_always',
      name: `${name} ${SCOPES[grant.destination] ?? ''}`.trim(),
      grants: [grant],
    },
  ];
  if (suppress_always_allow_rule) return [];
  for (const grant of suggestions) {
    if (grant.type !== 'addRules' || grant.behavior !== 'allow') continue;
    const rules = grant.rules.map(({ toolName, ruleContent }) =>
      ruleContent ? `${toolName}(${ruleContent})` : toolName,
    );
    return always(`Always allow ${rules.join(', ')}`, grant);
  }
  for (const grant of suggestions) {
    if (grant.type === 'addDirectories') return always(`Allow access to ${grant.directories.join(', ')}`, grant);
    if (grant.type === 'setMode' && grant.mode === 'acceptEdits') return always('Allow all edits', grant);
  }
  return [];
}

const choicesFor = (request: PermissionRequest): Choice[] =>
  request.tool_name === 'ExitPlanMode' ? PLAN_CHOICES : [ALLOW, ...alwaysChoice(request), REJECT];

const questionsIn = ({ input }: PermissionRequest): Question[] =>
  (Array.isArray(input.questions) ? input.questions : [])
    .filter(isRecord)
    .map((question, index) => ({ ...(question as unknown as Question), id: `q${index + 1}`, isOther: true }));

function permissionAsk(wire: ClaudeWire, id: string, request: PermissionRequest): Ask {
  const { tool_name: name, tool_use_id: toolCallId, input, agent_id: sub } = request;
  wire.state.calls[toolCallId] ??= { name, sub };
  if (name === 'AskUserQuestion') return { id, sub, toolCallId, ...questionForm(questionsIn(request)) };

  // Only this request is sure to hold the plan's text: Claude reads it from a file.
  const plan = name === 'ExitPlanMode' ? asText(input.plan) : undefined;
  if (plan) wire.emit({ type: 'plan.proposed', planId: toolCallId, content: plan, sub });
  return {
    kind: 'permission',
    id,
    sub,
    toolCall: { toolCallId, ...describeTool(name, input, wire.setup.cwd) },
    options: choicesFor(request).map(({ optionId, name, kind }) => ({ optionId, name, kind })),
    planId: plan ? toolCallId : undefined,
  };
}

export function openAsk(wire: ClaudeWire, { request_id: id, request }: ControlRequestFrame) {
  let ask: Ask;
  if (request.subtype === 'can_use_tool') ask = permissionAsk(wire, id, request);
  else if (request.subtype === 'elicitation')
    ask = elicitationAsk(id, { ...request, schema: request.requested_schema });
  else {
    const response = { subtype: 'error', request_id: id, error: 'acphub does not serve this request' };
    return wire.send({ type: 'control_response', response });
  }
  wire.state.asks[id] = request;
  wire.emit({ type: 'ask_opened', ask });
}

export function withdrawAsk(wire: ClaudeWire, askId: string) {
  if (take(wire.state.asks, askId)) wire.emit({ type: 'ask_closed', askId });
}

function decision(request: PermissionRequest, answer: Answer) {
  if (request.tool_name === 'AskUserQuestion') {
    const answers = questionsIn(request)
      .map(({ id, question }) => [question, answersTo(id, answer).join(', ')])
      .filter(([, text]) => text);
    return { behavior: 'allow', updatedInput: { ...request.input, answers: Object.fromEntries(answers) } };
  }
  const choice = choicesFor(request).find(({ optionId }) => answer.action === 'select' && optionId === answer.optionId);
  if (choice?.kind.startsWith('allow')) {
    return { behavior: 'allow', updatedInput: request.input, updatedPermissions: choice.grants };
  }
  const message =
    request.tool_name === 'ExitPlanMode'
      ? 'The user did not approve the plan. Stay in plan mode and wait for their feedback.'
      : 'The user rejected this tool call.';
  return { behavior: 'deny', message };
}

export function answerAsk(wire: ClaudeWire, askId: string, answer: Answer) {
  const request = take(wire.state.asks, askId);
  if (!request) return;
  const response = request.subtype === 'elicitation' ? elicitationResult(answer) : decision(request, answer);
  wire.send({ type: 'control_response', response: { subtype: 'success', request_id: askId, response } });
}
