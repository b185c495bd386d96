import type { ToolCall, ToolCallContent, ToolCallStatus } from '@agentclientprotocol/sdk/unstable';
import { safeCut, textBlock } from './content.ts';
import { hubMeta, type SessionEvent, type UpdateEvent, type UpdateOf } from './events.ts';

export type CallUpdate = UpdateOf<'tool_call' | 'tool_call_update'>;
export type CallEvent = UpdateEvent<CallUpdate>;
export type ToolCallFields = Omit<ToolCall, 'toolCallId'>;
export type TextOutput = Extract<ToolCallContent, { type: 'content' }> & { content: { type: 'text' } };

/** Characters of a tool's output that clients get without asking for more. */
export const OUTPUT_LIMIT = 64 * 1024;

export const isCall = (event: SessionEvent | undefined): event is CallEvent =>
  event?.type === 'update' &&
  (event.update.sessionUpdate === 'tool_call' || event.update.sessionUpdate === 'tool_call_update');

export const isSettled = (status: ToolCallStatus | null | undefined): boolean =>
  status === 'completed' || status === 'failed';

export const isTextOutput = (content: ToolCallContent | undefined): content is TextOutput =>
  content?.type === 'content' && content.content.type === 'text';

export const markdownOutput = (text: string): TextOutput => ({ type: 'content', content: textBlock(text) });

export const verbatimOutput = (text: string): TextOutput => ({
  ...markdownOutput(text),
  _meta: { acphub: { verbatim: true } },
});

/** A call's content when that is a single text, which is the only shape that `append` extends. */
export const soleOutput = (content: ToolCallContent[] | null | undefined): TextOutput | undefined =>
  content?.length === 1 && isTextOutput(content[0]) ? content[0] : undefined;

const omissionLabel = (omitted: number) =>
  omitted ? `[acphub shortened this output: the first ${omitted} characters are left out]\n` : '';

/** The text that an output has kept, without the label that says how much it has not. */
export const keptText = (output: TextOutput | undefined): string =>
  output?.content.text.slice(omissionLabel(hubMeta(output).omitted ?? 0).length) ?? '';

/** Adds text to an output and keeps its end. The result is the same however the text was split. */
export function extendOutput(output: TextOutput | undefined, suffix: string, limit = OUTPUT_LIMIT): TextOutput {
  const base = output ?? verbatimOutput('');
  const meta = hubMeta(base);
  const text = keptText(base) + suffix;
  const cut = text.length > limit ? safeCut(text, text.length - limit) : 0;
  const omitted = (meta.omitted ?? 0) + cut;
  const extended = { ...base, content: { ...base.content, text: omissionLabel(omitted) + text.slice(cut) } };
  return omitted ? { ...extended, _meta: { ...base._meta, acphub: { ...meta, omitted } } } : extended;
}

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
  // A page may begin after the call did; the suffix then waits for the page that has its start.
  if (update.sessionUpdate === 'tool_call_update' && !update.content) merged.append = append;
  else update.content = [extendOutput(soleOutput(update.content), append, limit)];
  return merged;
}

/** The command line in a call's input, which some agents give as a list of words. */
export function commandIn({ rawInput }: { rawInput?: unknown }): string | undefined {
  const { command } = Object(rawInput);
  return typeof command === 'string' ? command : Array.isArray(command) ? command.join(' ') : undefined;
}
