import { type acp, standingWarning } from '@acphub/protocol';
import type { Setup } from '../driver.ts';
import { asText, byName, mcpFailure } from '../event-builders.ts';
import { agentFailure } from '../failures.ts';
import { modeBeforePlan } from '../option-builders.ts';
import { versionFailure } from '../versions.ts';
import { offerCommands, readSettings } from './settings.ts';
import { clearTasks } from './tasks.ts';
import { type ClaudeWire, control, type InitializeReport } from './wire.ts';

const STREAM_JSON = [
  ...['-p', '--verbose', '--input-format', 'stream-json', '--output-format', 'stream-json'],
  ...['--permission-prompt-tool', 'stdio', '--include-partial-messages', '--include-hook-events'],
];

export function launch({ memory, additionalDirectories, privatePaths }: Setup) {
  const resume = asText(memory?.conversationId);
  // In a rule, two slashes begin an absolute path.
  const denied = privatePaths.flatMap((path) => [`Read(/${path})`, `Edit(/${path})`]);
  return {
    args: [
      ...STREAM_JSON,
      ...(resume ? ['--resume', resume] : []),
      ...(resume && memory?.fork ? ['--fork-session'] : []),
      // Claude copies the conversation only at the fork's first turn. The parent may have grown by then, so name the end.
      ...(memory?.fork && memory.lastMessage ? ['--resume-session-at', String(memory.lastMessage)] : []),
      ...additionalDirectories.flatMap((folder) => ['--add-dir', folder]),
      ...denied.flatMap((rule) => ['--disallowedTools', rule]),
    ],
    // CLAUDECODE is set when the hub was started from inside Claude Code, which this agent is not.
    env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: '1', CLAUDECODE: undefined },
  };
}

function mcpConfig(server: acp.McpServer) {
  if ('command' in server)
    return { type: 'stdio', command: server.command, args: server.args, env: byName(server.env) };
  return 'url' in server ? { type: server.type, url: server.url, headers: byName(server.headers) } : undefined;
}

export function open(wire: ClaudeWire) {
  // Only a Stop hook is told which jobs Claude has scheduled.
  control(
    wire,
    { subtype: 'initialize', forwardSubagentText: true, hooks: { Stop: [{ hookCallbackIds: ['scheduled-jobs'] }] } },
    { for: 'initialize' },
  );
}

export function initialized(wire: ClaudeWire, report: InitializeReport, error?: string) {
  const { state, setup } = wire;
  if (error) return wire.emit({ type: 'agent.failed', error: agentFailure(setup.profile, 'start', error) });
  state.models = report.models ?? [];
  state.settings.mode = report.current_permission_mode ?? 'default';
  state.settings.fast = (report.fast_mode_state ?? 'off') !== 'off';
  state.modeBeforePlan = modeBeforePlan(wire, state.settings.mode);
  if (setup.memory?.fork) clearTasks(wire);
  offerCommands(wire, report.commands ?? []);
  control(wire, { subtype: 'get_binary_version' }, { for: 'version' });
}

export function checkVersion(wire: ClaudeWire, { version }: { version?: string }) {
  const { state, setup } = wire;
  const error = versionFailure(setup.profile, version);
  if (error) return wire.emit({ type: 'agent.failed', error });
  // A resumed Claude adds costs to the total that it last saved. After a kill that is not the last one we saw, so ask.
  if (state.sessionId) control(wire, { subtype: 'get_usage', skip_behaviors: true }, { for: 'cost' });
  // Over stdin rather than as an argument, where any user of the machine could read their secrets.
  const servers = Object.fromEntries(setup.mcpServers.map((server) => [server.name, mcpConfig(server)]));
  if (setup.mcpServers.length > 0) control(wire, { subtype: 'mcp_set_servers', servers }, { for: 'mcp' });
  finishStartup(wire);
}

export function serversSet(wire: ClaudeWire, { errors }: { errors?: Record<string, string> }, error?: string) {
  if (error) wire.emit(standingWarning('The MCP servers were not started', error));
  for (const [name, reason] of Object.entries(errors ?? {})) wire.emit(mcpFailure(name, reason));
  finishStartup(wire);
}

export function finishStartup(wire: ClaudeWire) {
  if (Object.keys(wire.state.sent).length === 0) readSettings(wire);
}
