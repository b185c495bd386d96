// A tool call's text output, of which only the end is kept once it is long.
import type { ToolCallContent } from '@agentclientprotocol/sdk/unstable';
import { hubMeta } from './hub-meta.ts';
import { safeCut, textBlock } from './text.ts';

export type TextOutput = Extract<ToolCallContent, { type: 'content' }> & { content: { type: 'text' } };

/** Characters of a tool's output that clients get without asking for more. */
export const OUTPUT_LIMIT = 64 * 1024;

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
