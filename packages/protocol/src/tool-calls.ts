import type { ToolCall, ToolCallStatus } from '@agentclientprotocol/sdk/unstable';
import type { SessionEvent, UpdateEvent, UpdateOf } from './events.ts';
import { hubMeta } from './hub-meta.ts';
import { extendOutput, keptText, OUTPUT_LIMIT, soleOutput, type TextOutput } from './tool-output.ts';

export type CallUpdate = UpdateOf<'tool_call' | 'tool_call_update'>;
export type CallEvent = UpdateEvent<CallUpdate>;
export type ToolCallFields = Omit<ToolCall, 'toolCallId'>;

export const isCall = (event: SessionEvent | undefined): event is CallEvent =>
  event?.type === 'update' &&
  (event.update.sessionUpdate === 'tool_call' || event.update.sessionUpdate === 'tool_call_update');

export const isSettled = (status: ToolCallStatus | null | undefined): boolean =>
  status === 'completed' || status === 'failed';

/** What an event adds to a command's output. Undefined if it puts anything there that a terminal could not append. */
export function addedOutput(earlier: TextOutput | undefined, { update, append = '' }: CallEvent): string | undefined {
  if (!update.content) return append;
  const sole = soleOutput(update.content);
  if (!sole) return update.content.length === 0 && !keptText(earlier) ? append : undefined;
  // Some agents give their output as a Markdown code block.
  if (!hubMeta(sole).verbatim && sole.content.text.startsWith('```')) return undefined;
  const later = extendOutput(sole, '');
  if (!earlier?.content.text) return later.content.text + append;
  const shift = (hubMeta(later).omitted ?? 0) - (hubMeta(earlier).omitted ?? 0);
  const [overlap, text] = [keptText(earlier).slice(shift), keptText(later)];
  return shift >= 0 && overlap && text.startsWith(overlap) ? text.slice(overlap.length) + append : undefined;
}

/** Two events of one tool call as one. As in ACP v1, a field that is null or absent stays as it was. */
export function mergeCall(earlier: CallEvent, later: CallEvent, limit = OUTPUT_LIMIT): CallEvent {
  const fields: Record<string, unknown> = { ...earlier.update };
  for (const name in later.update) {
    const value = later.update[name as keyof CallUpdate];
    if (value != null && name !== 'sessionUpdate') fields[name] = value;
  }
  if (earlier.update._meta && later.update._meta) fields._meta = { ...earlier.update._meta, ...later.update._meta };

  const update = fields as CallUpdate;
  const merged: CallEvent = { type: 'update', update, sub: earlier.sub, whole: later.whole ?? earlier.whole };
  const append = (later.update.content ? '' : (earlier.append ?? '')) + (later.append ?? '');
  if (!append) return merged;
  // A page of history may lack the call's start. The added text then stays apart until an earlier page is joined on.
  if (update.sessionUpdate === 'tool_call_update' && !update.content) merged.append = append;
  else update.content = [extendOutput(soleOutput(update.content), append, limit)];
  return merged;
}

/** The command line in a call's input, which some agents give as a list of words. */
export function commandIn({ rawInput }: { rawInput?: unknown }): string | undefined {
  const { command } = Object(rawInput);
  return typeof command === 'string' ? command : Array.isArray(command) ? command.join(' ') : undefined;
}
