import { type acp, ErrorCode, type Failure, isRecord, standingWarning } from '@acphub/protocol';
import { asText } from '../event-builders.ts';
import { envOf } from '../profiles.ts';
import { CLIENT_INFO, nextId, request } from '../requests.ts';
import { detailOf, failureFrom, type RpcError, saysConversationIsGone } from './errors.ts';
import { adoptOptions, assumeEarlierOptions, optionsOf } from './options.ts';
import type { AcpWire, SessionOpened, StartupStep } from './wire.ts';

/** The same whoever is attached: the gateway projects down to each client. */
const CLIENT_CAPABILITIES: acp.ClientCapabilities = {
  fs: { readTextFile: false, writeTextFile: false },
  terminal: false,
  auth: { terminal: true },
  plan: {},
  subagents: {},
  elicitation: { form: {} },
  session: { compaction: {}, notices: {}, configOptions: { boolean: {} } },
};

export const INITIALIZE = { protocolVersion: 1, clientCapabilities: CLIENT_CAPABILITIES, clientInfo: CLIENT_INFO };

const canResume = ({ loadSession, sessionCapabilities }: acp.AgentCapabilities) =>
  Boolean(loadSession || sessionCapabilities?.resume);

function openSession(wire: AcpWire, resumeId?: string) {
  const { state, setup } = wire;
  const { mcpCapabilities, sessionCapabilities } = state.capabilities;
  const usable = (server: acp.McpServer) => !('url' in server) || mcpCapabilities?.[server.type];
  for (const { name } of setup.mcpServers.filter((server) => !usable(server))) {
    wire.emit(standingWarning(`The MCP server "${name}" was left out`, 'This agent does not support its transport.'));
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

/** The way to log in that needs no person: with a key that the profile gives, or that is named after its vendor. */
function keyMethod({ setup: { profile } }: AcpWire, methods: unknown, agentInfo: unknown): string | undefined {
  const keys = Object.keys(envOf(profile)).filter((name) => /(^|_)(KEY|TOKEN)$/.test(name));
  const isFor = (method: object, key: string) =>
    key in profile.env ||
    new RegExp(`\\b${key.replace(/[^a-z\d].*/i, '')}(\\b|_)`, 'i').test(JSON.stringify([method, agentInfo]));
  const found = [methods]
    .flat()
    .filter(isRecord)
    .find((method) => {
      const takesKey =
        method.type === 'env_var' || (method.type !== 'terminal' && /api.?key/i.test(`${method.id} ${method.name}`));
      return takesKey && keys.some((key) => isFor(method, key));
    });
  return asText(found?.id);
}

function initialized(
  wire: AcpWire,
  { protocolVersion, agentCapabilities, agentInfo, authMethods }: acp.InitializeResponse,
) {
  const { state, setup } = wire;
  if (protocolVersion !== 1) {
    const message = `${setup.profile.name} speaks ACP version ${protocolVersion}, and acphub version 1. Use a release of it that does too.`;
    return wire.emit({ type: 'agent.failed', error: { code: ErrorCode.internal, message } });
  }
  state.capabilities = agentCapabilities ?? {};
  state.authMethod = setup.profile.authMethod ?? keyMethod(wire, authMethods, agentInfo);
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

export function remember({ state, emit }: AcpWire) {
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

/** Some agents give the same error whatever kept them from resuming. Their list says whether they have the conversation. */
export function searchList(
  wire: AcpWire,
  failure: Failure,
  { sessions, nextCursor }: Partial<acp.ListSessionsResponse>,
) {
  const { state, setup, emit } = wire;
  if (!Array.isArray(sessions) || sessions.some((each) => each?.sessionId === state.sessionId))
    emit({ type: 'agent.failed', error: failure });
  else if (nextCursor && sessions.length > 0)
    request(wire, 'session/list', { cursor: nextCursor }, { for: 'list', failure });
  else startOver(wire, `${setup.profile.name} no longer has this conversation.`);
}

export function continueStartup(wire: AcpWire, step: StartupStep, result: object, error?: RpcError) {
  const { state, setup, emit } = wire;
  if (!error) {
    if (step === 'initialize') return initialized(wire, result as acp.InitializeResponse);
    return step === 'authenticate' ? openSession(wire, state.sessionId) : opened(wire, result);
  }
  const methodId = state.authMethod;
  if (error.code === ErrorCode.authRequired && methodId) {
    state.authMethod = undefined;
    return request(wire, 'authenticate', { methodId }, { for: 'authenticate' });
  }
  if (step === 'resume' && error.code !== ErrorCode.authRequired && saysConversationIsGone(error))
    return startOver(wire, `${setup.profile.name} could not resume the conversation: ${detailOf(error)}`);
  const code = step === 'authenticate' ? ErrorCode.authRequired : error.code;
  const failure = failureFrom(wire, { ...error, code });
  if (step === 'resume' && failure.code === ErrorCode.internal && state.capabilities.sessionCapabilities?.list)
    request(wire, 'session/list', {}, { for: 'list', failure });
  else emit({ type: 'agent.failed', error: failure });
}
