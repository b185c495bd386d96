import { type acp, noticeEvent } from '@acphub/protocol';
import type { Setup } from '../driver.ts';
import { agentFailure } from '../failures.ts';
import { CLIENT_INFO, notify, request } from '../requests.ts';
import { asText, byName } from '../vocabulary.ts';
import { offerCommands } from './commands.ts';
import { guardedConfig, type SandboxConfig } from './sandbox.ts';
import { adoptThreadSettings, optionsOf, remember } from './settings.ts';
import type { CodexWire, Model, Response, Skill, ThreadOpened } from './wire.ts';

type Step = 'initialize' | 'config' | 'account' | 'models' | 'skills' | 'thread';

export function open(wire: CodexWire) {
  // Plan mode and the clean-up of terminals are experimental.
  request(
    wire,
    'initialize',
    { clientInfo: CLIENT_INFO, capabilities: { experimentalApi: true } },
    { for: 'initialize' },
  );
}

function mcpConfig(server: acp.McpServer) {
  if ('command' in server) return { command: server.command, args: server.args, env: byName(server.env) };
  return server.type === 'http' ? { url: server.url, http_headers: byName(server.headers) } : undefined;
}

/** Codex forgets this between processes, so it goes with a resume too. */
function threadConfig({ profile, mcpServers, additionalDirectories }: Setup) {
  const config: Record<string, unknown> = {};
  if (!profile.args.some((arg) => arg.includes('tools.update_plan'))) config['tools.update_plan.enabled'] = true;
  if (additionalDirectories.length > 0) config['sandbox_workspace_write.writable_roots'] = additionalDirectories;
  // One key per server, so that they join the user's own.
  for (const server of mcpServers) config[`mcp_servers.${server.name.replace(/[^\w-]/g, '_')}`] = mcpConfig(server);
  return config;
}

function openThread(wire: CodexWire, ownConfig: SandboxConfig | undefined) {
  const { cwd, memory, mcpServers } = wire.setup;
  const threadId = asText(memory?.conversationId);
  const guard = ownConfig && guardedConfig(ownConfig, wire.setup);
  const params = { cwd, config: { ...threadConfig(wire.setup), ...guard } };
  wire.state.guarded = guard !== undefined;
  if (threadId)
    request(
      wire,
      memory?.fork ? 'thread/fork' : 'thread/resume',
      { ...params, threadId, excludeTurns: true },
      { for: 'thread' },
    );
  else request(wire, 'thread/start', params, { for: 'thread' });
  for (const { name } of mcpServers.filter((server) => !mcpConfig(server))) {
    wire.emit(
      noticeEvent('warning', `The MCP server "${name}" was left out`, 'Codex takes stdio and HTTP servers only.'),
    );
  }
}

export function continueStartup(wire: CodexWire, step: Step, { result, error }: Response) {
  const { state, setup, emit } = wire;
  if (error && (step === 'initialize' || step === 'thread')) {
    const forgotten = error.message.startsWith('no rollout found');
    return emit({ type: 'agent.failed', error: agentFailure(setup.profile, 'other', error.message), forgotten });
  }
  switch (step) {
    case 'initialize':
      notify(wire, 'initialized');
      request(wire, 'config/read', { cwd: setup.cwd }, { for: 'config' });
      request(wire, 'account/read', {}, { for: 'account' });
      request(wire, 'model/list', {}, { for: 'models' });
      request(wire, 'skills/list', { cwds: [setup.cwd] }, { for: 'skills' });
      return;
    case 'config':
      return openThread(wire, (result as { config: SandboxConfig } | undefined)?.config);
    case 'account': {
      // Logged out, a thread opens as usual and then every turn spends seconds retrying a 401.
      const { account, requiresOpenaiAuth } = (result ?? {}) as { account?: unknown; requiresOpenaiAuth?: boolean };
      state.loggedOut = requiresOpenaiAuth && !account;
      break;
    }
    case 'models':
      state.models = (result as { data: Model[] } | undefined)?.data ?? [];
      break;
    case 'skills': {
      const found = (result as { data: { skills: Skill[] }[] } | undefined)?.data ?? [];
      state.skills = found.flatMap(({ skills }) => skills).filter(({ enabled }) => enabled);
      break;
    }
    case 'thread':
      adoptThreadSettings(state, result as ThreadOpened);
      if (state.remembered) remember(wire);
  }
  if (!state.threadId || Object.keys(state.sent).length > 0) return;
  if (state.loggedOut)
    return emit({ type: 'agent.failed', error: agentFailure(setup.profile, 'auth', 'it has no account') });
  offerCommands(wire);
  emit({ type: 'agent.ready', options: optionsOf(state), steers: true, resumable: true });
}
