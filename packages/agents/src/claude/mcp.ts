// The user's own MCP servers, whose failures Claude reports only as a status.
import { standingWarning } from '@acphub/protocol';
import { mcpFailure, mcpStarted } from '../event-builders.ts';
import { type ClaudeWire, control, type McpStatus } from './wire.ts';

const loginKey = (server: string) => `mcp-login ${server}`;

export const readMcpStatus = (wire: ClaudeWire) => control(wire, { subtype: 'mcp_status' }, { for: 'mcp_status' });

const notConnected = (servers: McpStatus[]) =>
  servers.filter(({ status }) => status !== 'connected' && status !== 'disabled');
const statusesOf = (servers: McpStatus[]) =>
  JSON.stringify(notConnected(servers).map(({ name, status }) => [name, status]));

/** Each turn's `init` frame has the servers' statuses without their reasons, so those are asked for after a change. */
export function noteMcpStatuses(wire: ClaudeWire, servers: McpStatus[]) {
  if (notConnected(servers).length > 0 && statusesOf(servers) !== wire.state.mcpStatuses) readMcpStatus(wire);
}

export function reportMcpServers(wire: ClaudeWire, { mcpServers = [] }: { mcpServers?: McpStatus[] }) {
  const { state, setup, emit } = wire;
  for (const { name, status, error } of mcpServers) {
    if (status === 'connected') emit(mcpStarted(name));
    if (status === 'failed') emit(mcpFailure(name, error));
    // Asking for a link begins a login, so it is done only for a link that will be shown.
    const told = setup.warned?.includes(loginKey(name)) || state.mcpStatuses?.includes(JSON.stringify([name, status]));
    if (status === 'needs-auth' && !told)
      control(wire, { subtype: 'mcp_authenticate', serverName: name }, { for: 'mcp_login', server: name });
  }
  state.mcpStatuses = statusesOf(mcpServers);
}

export function offerMcpLogin({ emit }: ClaudeWire, server: string, { authUrl }: { authUrl?: string }) {
  const link = authUrl ? `While the agent runs, open this on its machine: ${authUrl} Or use` : 'Use';
  emit({
    ...standingWarning(`The MCP server "${server}" needs a login`, `${link} /mcp in \`claude\`.`),
    key: loginKey(server),
  });
}
