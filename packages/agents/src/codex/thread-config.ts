import { type acp, isRecord, standingWarning } from '@acphub/protocol';
import { byName } from '../event-builders.ts';
import type { CodexWire, OwnConfig } from './wire.ts';

type Table = Record<string, unknown>;

const OWN_KEYS: (keyof OwnConfig)[] = [
  'approval_policy',
  'sandbox_mode',
  'default_permissions',
  'sandbox_workspace_write',
  'model_reasoning_summary',
];

export interface ConfigReport {
  config: OwnConfig;
  /** Which layer each dotted key comes from. */
  origins?: Record<string, { name: { type: string } } | undefined>;
}

function merged(base: Table, over: Table): Table {
  const entries = Object.entries(over).map(([key, value]) => {
    const under = base[key];
    return [key, isRecord(value) && isRecord(under) ? merged(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(entries) };
}

/**
 * A `--profile`'s settings without those that the project or the command line sets. Those two should win over a
 * profile, but the profile is sent as the thread's configuration, which would win over them.
 */
function notOverridden(table: Table, origins: ConfigReport['origins'], prefix = ''): Table {
  const entries = Object.entries(table).flatMap(([key, value]) => {
    if (/^(project|sessionFlags)$/.test(origins?.[prefix + key]?.name.type ?? '')) return [];
    return [[key, isRecord(value) ? notOverridden(value, origins, `${prefix}${key}.`) : value]];
  });
  return Object.fromEntries(entries);
}

function mcpConfig({ emit }: CodexWire, server: acp.McpServer): Table | undefined {
  if ('command' in server) return { command: server.command, args: server.args, env: byName(server.env) };
  if (server.type === 'http') return { url: server.url, http_headers: byName(server.headers) };
  emit(standingWarning(`The MCP server "${server.name}" was left out`, 'Codex takes stdio and HTTP servers only.'));
  return undefined;
}

/** Works out what the thread is opened with, and what the user's settings then amount to. */
export function adoptConfig(wire: CodexWire, { config, origins }: ConfigReport) {
  const { state, setup } = wire;
  const profile = notOverridden(setup.profile.codex?.settings ?? {}, origins);
  const servers = setup.mcpServers.map((server) => [server.name.replace(/[^\w-]/g, '_'), mcpConfig(wire, server)]);
  const checklist = origins?.['tools.update_plan.enabled'] ? {} : { tools: { update_plan: { enabled: true } } };
  const own = { thread_unload_delay_secs: 0, ...(servers.length > 0 && { mcp_servers: Object.fromEntries(servers) }) };
  state.threadConfig = merged(merged(checklist, profile), own);
  const settings = merged({ ...config }, profile);
  state.config = Object.fromEntries(OWN_KEYS.map((key) => [key, settings[key]]));
}
