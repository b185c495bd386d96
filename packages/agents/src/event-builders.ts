import {
  type acp,
  headline,
  isRecord,
  type ToolCallFields,
  textBlock,
  topicWarning,
  updateEvent,
  verbatimOutput,
} from '@acphub/protocol';

export const messageChunk = (messageId: string, text: string, sub?: string) =>
  updateEvent({ sessionUpdate: 'agent_message_chunk', messageId, content: textBlock(text) }, sub);

export const thoughtChunk = (messageId: string, text: string, sub?: string) =>
  updateEvent({ sessionUpdate: 'agent_thought_chunk', messageId, content: textBlock(text) }, sub);

export const callStarted = (toolCallId: string, fields: ToolCallFields, sub?: string) =>
  updateEvent({ sessionUpdate: 'tool_call', toolCallId, status: 'in_progress', ...fields }, sub);

export const callChanged = (toolCallId: string, fields: Partial<ToolCallFields>, sub?: string) =>
  updateEvent({ sessionUpdate: 'tool_call_update', toolCallId, ...fields }, sub);

export const commandsOffered = (availableCommands: acp.AvailableCommand[]) =>
  updateEvent({ sessionUpdate: 'available_commands_update', availableCommands });

export const mcpFailure = (name: string, reason?: string | null) =>
  topicWarning(`mcp ${name}`, `The MCP server "${name}" did not start`, reason);

export const mcpStarted = (name: string) => ({ type: 'warnings_checked' as const, topic: `mcp ${name}`, keys: [] });

/** The topic of warnings about the agent's own settings files. */
export const SETTINGS = 'settings';

export const compaction = (compactionId: string, status: string, sub?: string, error?: string) =>
  updateEvent({ sessionUpdate: 'compaction_update', compactionId, status, error }, sub);

export const asText = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

const STATUSES = new Map<unknown, acp.PlanEntryStatus>([
  ['in_progress', 'in_progress'],
  ['inProgress', 'in_progress'],
  ['completed', 'completed'],
]);

export const entryStatus = (status: unknown): acp.PlanEntryStatus => STATUSES.get(status) ?? 'pending';

/** A checklist from any agent's spelling of one. ACP has no cancelled status, so cancelled steps leave the list. */
export function checklistFrom(items: unknown[]): acp.PlanEntry[] {
  return items.flatMap((item) => {
    if (!isRecord(item) || item.status === 'cancelled') return [];
    const activeForm = asText(item.activeForm);
    const meta = isRecord(item._meta) ? item._meta : undefined;
    return {
      content: asText(item.content ?? item.step ?? item.description) ?? '',
      priority: item.priority === 'high' || item.priority === 'low' ? item.priority : 'medium',
      status: entryStatus(item.status),
      _meta: activeForm ? { ...meta, acphub: { activeForm } } : meta,
    };
  });
}

/** The blocks of an MCP or Anthropic tool result, as a tool call's content. */
export function resultContent(result: unknown): acp.ToolCallContent[] {
  if (typeof result === 'string') return result ? [verbatimOutput(result)] : [];
  return (Array.isArray(result) ? result : []).flatMap((block): acp.ToolCallContent[] => {
    if (!isRecord(block)) return [];
    const source = isRecord(block.source) ? block.source : block;
    const [data, mimeType] = [asText(source.data), asText(source.media_type ?? source.mimeType)];
    if (block.type === 'image' && data && mimeType)
      return [{ type: 'content', content: { type: 'image', data, mimeType } }];
    return [verbatimOutput(asText(block.text) ?? JSON.stringify(block))];
  });
}

export const byName = (pairs: { name: string; value: string }[]) =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

export const backgroundChanged = (names: (string | undefined)[]) => ({
  type: 'background_changed' as const,
  tasks: names.length,
  names: names.slice(0, 8).flatMap((name) => (name ? headline(name, 200) : [])),
});
