// Small builders for what every driver says.
import { fileURLToPath } from 'node:url';
import {
  type acp,
  headline,
  isRecord,
  modeOption,
  remark,
  type SelectOption,
  type ToolCallFields,
  textBlock,
  topicWarning,
  updateEvent,
  verbatimOutput,
} from '@acphub/protocol';
import type { Wire } from './driver.ts';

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

const OPTION_KINDS = {
  mode: { name: 'Mode', category: 'mode' },
  model: { name: 'Model', category: 'model' },
  effort: { name: 'Effort', category: 'thought_level' },
};

/** A select option whose current value is always among its choices. */
export function selectOption(
  id: keyof typeof OPTION_KINDS,
  currentValue: string,
  choices: acp.SessionConfigSelectOption[],
): SelectOption {
  const listed = choices.some(({ value }) => value === currentValue);
  const options = listed ? choices : [...choices, { value: currentValue, name: currentValue }];
  return { type: 'select', id, ...OPTION_KINDS[id], currentValue, options };
}

export const fastOption = (currentValue: boolean, description?: string): acp.SessionConfigOption => ({
  type: 'boolean',
  id: 'fast',
  name: 'Fast mode',
  category: 'model_config',
  description,
  currentValue,
});

/** The model option, saying so if the agent is answering with another model than the chosen one. */
export function modelOption(chosen: string, choices: acp.SessionConfigSelectOption[], inUse?: string): SelectOption {
  if (!inUse) return selectOption('model', chosen, choices);
  const labelled = choices.map((each) =>
    each.value === chosen ? { ...each, name: `${each.name} (now ${inUse})` } : each,
  );
  return { ...selectOption('model', chosen, labelled), description: `now ${inUse}` };
}

/** The mode that approving a plan returns to, for an agent that has just started in `ownMode`. */
export function modeBeforePlan({ setup }: Wire<unknown>, ownMode: string): string | undefined {
  const candidates = [modeOption(setup.options)?.currentValue, asText(setup.memory?.modeBeforePlan), ownMode];
  return candidates.find((mode) => mode !== undefined && mode !== 'plan');
}

export const effortChoice = (value: string, description?: string): acp.SessionConfigSelectOption => ({
  value,
  name: value === 'xhigh' ? 'Extra high' : value.charAt(0).toUpperCase() + value.slice(1),
  description,
});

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

function pathOrUri(uri: string): string {
  if (!uri.startsWith('file:///') || !URL.canParse(uri) || /%2f|%(?![0-9a-f]{2})/i.test(uri)) return uri;
  return fileURLToPath(uri) + new URL(uri).hash;
}

export type PromptPart = { text: string } | { mimeType: string; data: string };

/** A prompt in the two forms that Claude Code and Codex take: text, and base64 data. */
export function promptParts(content: acp.ContentBlock[]): PromptPart[] {
  return content.map((block) => {
    if (block.type === 'text') return { text: block.text };
    if (block.type === 'resource_link') return { text: `[@${block.name}](${pathOrUri(block.uri)})` };
    if (block.type !== 'resource') return { mimeType: block.mimeType, data: block.data };
    const { resource } = block;
    if ('blob' in resource) return { mimeType: resource.mimeType ?? 'application/octet-stream', data: resource.blob };
    return { text: `<file path=${JSON.stringify(pathOrUri(resource.uri))}>\n${resource.text}\n</file>` };
  });
}

/** Warns that an attachment is left out, and returns what the model is told in its place. */
export function leaveOut({ emit, setup }: Wire<unknown>, mimeType: string): string {
  emit(remark('warning', 'An attachment was left out', `${setup.profile.name} cannot be given ${mimeType} data.`));
  return `(The user attached ${mimeType} data, which you cannot be given.)`;
}

export const byName = (pairs: { name: string; value: string }[]) =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

export const backgroundChanged = (names: (string | undefined)[]) => ({
  type: 'background_changed' as const,
  tasks: names.length,
  names: names.slice(0, 8).flatMap((name) => (name ? headline(name, 200) : [])),
});
