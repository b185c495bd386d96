import { type Answer, type Ask, type acp, isRecord } from '@acphub/protocol';
import { asText } from '../event-builders.ts';
import {
  ALLOW,
  answersTo,
  elicitationAsk,
  elicitationResult,
  type Question,
  questionForm,
  REJECT,
  reasons,
} from '../questions.ts';
import { take } from '../requests.ts';
import { describeTool, editsOf } from './tools.ts';
import { noteScheduledJobs } from './turns.ts';
import {
  type ClaudeWire,
  type ControlRequestFrame,
  type PermissionRequest,
  type PermissionUpdate,
  respond,
} from './wire.ts';

type Choice = acp.PermissionOption & { grants?: PermissionUpdate[] };

const SCOPES: Record<string, string> = {
  session: 'in this session',
  localSettings: 'in this project',
  projectSettings: 'in this project, for everyone',
  userSettings: 'in every project',
};

const setMode = (mode: string): PermissionUpdate[] => [{ type: 'setMode', mode, destination: 'session' }];

const AFTER_APPROVAL: Record<string, string> = {
  default: 'ask before edits',
  acceptEdits: 'accept edits',
  auto: 'go back to auto mode',
  dontAsk: "go back to don't-ask mode",
  bypassPermissions: 'go back to bypassing permissions',
};

/** Plain approval returns to the mode that the session had before. */
function planChoices(earlier = 'default'): Choice[] {
  const approve = (mode: string) => ({
    name: `Approve, and ${AFTER_APPROVAL[mode] ?? `go back to ${mode}`}`,
    grants: setMode(mode),
  });
  const accepting: Choice = { optionId: 'allow_edits', kind: 'allow_always', ...approve('acceptEdits') };
  const asking: Choice = { optionId: 'allow_asking', kind: 'allow_once', ...approve('default') };
  return [
    { ...ALLOW, ...approve(earlier) },
    ...(earlier === 'acceptEdits' ? [] : [accepting]),
    ...(earlier === 'default' ? [] : [asking]),
    { ...REJECT, name: 'Keep planning' },
  ];
}

const ruleText = (tool: string, content?: string) => (content ? `${tool}(${content})` : tool);

/** Claude suggests several grants at once. "Always" takes the narrowest, and its label says just what that is. */
function alwaysChoice({
  permission_suggestions: suggestions = [],
  suppress_always_allow_rule,
  auto_mode_unchecked,
}: PermissionRequest): Choice[] {
  const always = (name: string, grant: PermissionUpdate): Choice[] => [
    {
      optionId: 'allow_always',
      kind: 'allow_always',
      name: `${name} ${SCOPES[grant.destination] ?? ''}`.trim(),
      grants: [grant],
    },
  ];
  if (suppress_always_allow_rule || auto_mode_unchecked) return [];
  for (const grant of suggestions) {
    if (grant.type !== 'addRules' || grant.behavior !== 'allow') continue;
    const rules = grant.rules.map(({ toolName, ruleContent }) => ruleText(toolName, ruleContent));
    return always(`Always allow ${rules.join(', ')}`, grant);
  }
  for (const grant of suggestions) {
    if (grant.type === 'addDirectories') return always(`Allow access to ${grant.directories.join(', ')}`, grant);
    if (grant.type === 'setMode' && grant.mode === 'acceptEdits') return always('Allow all edits', grant);
  }
  return [];
}

function choicesFor({ state }: ClaudeWire, request: PermissionRequest): Choice[] {
  if (request.tool_name === 'ExitPlanMode') return planChoices(state.modeBeforePlan);
  const allowing = [ALLOW, ...alwaysChoice(request)];
  // Clients make the first option the easiest to press, so Reject goes first where Claude advises care.
  return request.default_to_no || request.requires_user_interaction ? [REJECT, ...allowing] : [...allowing, REJECT];
}

function reasonsIn(request: PermissionRequest, callTitle: string): acp.ToolCallContent[] {
  const {
    title,
    description = '',
    decision_reason,
    blocked_path,
    matched_ask_rule: rule,
    mcp_server: server,
  } = request;
  return reasons(
    title,
    !callTitle.includes(description) && description,
    decision_reason,
    blocked_path && `It reaches ${blocked_path}`,
    rule && `The rule ${ruleText(rule.tool_name, rule.rule_content)} in ${rule.source} asks for this`,
    server && `From the MCP server ${server.name} (${server.source})`,
    request.auto_mode_unchecked && "Auto mode's safety check did not run for this call",
  );
}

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
  const call = describeTool(name, input, wire.setup.cwd);
  const content = [...(plan ? [] : reasonsIn(request, call.title)), ...(call.content ?? [])];
  return {
    kind: 'permission',
    id,
    sub,
    toolCall: { toolCallId, ...call, content: content.length > 0 ? content : undefined },
    options: choicesFor(wire, request).map(({ optionId, name, kind }) => ({ optionId, name, kind })),
    planId: plan ? toolCallId : undefined,
  };
}

export function receiveRequest(wire: ClaudeWire, { request_id: id, request }: ControlRequestFrame) {
  if (request.subtype === 'hook_callback') {
    respond(wire, id, {});
    noteScheduledJobs(wire, request.input.session_crons?.length ?? wire.state.scheduledJobs);
    return;
  }
  let ask: Ask;
  if (request.subtype === 'can_use_tool') ask = permissionAsk(wire, id, request);
  else if (request.subtype === 'elicitation') {
    const { mcp_server_name: server, message, title, description, url, requested_schema: schema } = request;
    ask = elicitationAsk(id, { server, message, details: [title, description, url], schema });
  } else {
    const response = { subtype: 'error', request_id: id, error: 'acphub does not serve this request' };
    return wire.send({ type: 'control_response', response });
  }
  wire.state.asks[id] = request;
  const edits =
    request.subtype === 'can_use_tool' ? editsOf(request.tool_name, request.input, wire.setup.cwd) : undefined;
  wire.emit({ type: 'ask_opened', ask, edits });
}

export function withdrawAsk(wire: ClaudeWire, askId: string) {
  if (take(wire.state.asks, askId)) wire.emit({ type: 'ask_closed', askId });
}

function decision(wire: ClaudeWire, request: PermissionRequest, answer: Answer) {
  if (request.tool_name === 'AskUserQuestion') {
    const answers = questionsIn(request)
      .map(({ id, question }) => [question, answersTo(id, answer).join(', ')])
      .filter(([, text]) => text);
    return { behavior: 'allow', updatedInput: { ...request.input, answers: Object.fromEntries(answers) } };
  }
  const choice = choicesFor(wire, request).find(
    ({ optionId }) => answer.action === 'select' && optionId === answer.optionId,
  );
  if (choice?.kind.startsWith('allow')) {
    return { behavior: 'allow', updatedInput: request.input, updatedPermissions: choice.grants };
  }
  const said = answer.action === 'select' ? answer.message : undefined;
  const message =
    request.tool_name === 'ExitPlanMode'
      ? `The user did not approve the plan. Stay in plan mode and ${said ? 'revise it' : 'wait for their feedback'}.`
      : 'The user rejected this tool call.';
  return { behavior: 'deny', message: said ? `${message} They said: ${said}` : message };
}

export function answerAsk(wire: ClaudeWire, askId: string, answer: Answer) {
  const request = take(wire.state.asks, askId);
  if (!request) return;
  const response = request.subtype === 'elicitation' ? elicitationResult(answer) : decision(wire, request, answer);
  respond(wire, askId, response);
}
