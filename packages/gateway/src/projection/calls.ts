import {
  type acp,
  addedOutput,
  type CallEvent,
  extendOutput,
  fenced,
  hubMeta,
  isSettled,
  isTerminalCall,
  isTextOutput,
  keptText,
  type OpenCall,
  openCall,
  type SessionState,
  safeCut,
  soleOutput,
  type TextOutput,
  updateEvent,
  verbatimOutput,
} from '@acphub/protocol';
import { childSessionId, type Viewpoint } from './audience.ts';
import { findSubagent, subagentContent } from './subagents.ts';
import { exitOf, projectCommand } from './terminals.ts';

const needsPresenting = (item: acp.ToolCallContent) =>
  item.type === 'terminal' || item.type === 'session' || hubMeta(item).verbatim;

export function presentContent(
  { sessionId, audience }: Viewpoint,
  state: SessionState,
  content: acp.ToolCallContent[],
) {
  return content.flatMap((item): acp.ToolCallContent | [] => {
    // The hub offers agents no terminal, so no client could find this one.
    if (item.type === 'terminal') return [];
    if (item.type === 'session') {
      const known = audience.subagents && findSubagent(state, item.sessionId);
      return known ? { ...item, sessionId: childSessionId(sessionId, item.sessionId) } : [];
    }
    // Editors render a tool's text as Markdown.
    if (!isTextOutput(item) || !hubMeta(item).verbatim) return item;
    return { ...item, content: { ...item.content, text: fenced(item.content.text) } };
  });
}

/** Characters of a running call's output that are sent whole, and that are sent of the end of a longer one. */
const SHORT_OUTPUT = 2048;
const TAIL = 300;

const isLong = (output: TextOutput | undefined) => (output?.content.text.length ?? 0) > SHORT_OUTPUT;

/** The last lines of an output, and at least all that is new. */
function tailOf(output: TextOutput, added: number): TextOutput {
  const text = keptText(output);
  const from = safeCut(text, Math.max(0, text.length - Math.max(added, TAIL)));
  const lineStart = text.indexOf('\n', from - 1) + 1;
  const cut = lineStart > 0 && lineStart <= text.length - added ? lineStart : from;
  // The cut may take the start of a Markdown code block away, so the rest is shown as it is.
  return from === 0 ? output : verbatimOutput(`…\n${text.slice(cut)}`);
}

/**
 * ACP v1 replaces a call's content whole, and to send a long output again for each line would cost its square. So
 * while it grows only its end is shown, and all of it once the call is over.
 */
function contentOf({ update, append }: CallEvent, open: OpenCall | undefined) {
  const settled = isSettled(update.status);
  if (!append) return update.content ?? (settled && open?.output && isLong(open.output) ? [open.output] : undefined);
  const output = extendOutput(update.content ? soleOutput(update.content) : open?.output, append);
  return [!settled && isLong(output) ? tailOf(output, append.length) : output];
}

export function projectCall(
  viewpoint: Viewpoint,
  original: CallEvent,
  before: SessionState,
  after: SessionState,
): CallEvent[] {
  const { sub, append } = original;
  // An agent that repeats its output in rawOutput does so once more when the call ends.
  const repeats = append && original.update.rawOutput !== undefined && !isSettled(original.update.status);
  const event = repeats ? { ...original, update: { ...original.update, rawOutput: undefined } } : original;
  const { update } = event;
  const open = openCall(before, update.toolCallId, sub);
  const inTerminal = viewpoint.audience.terminal && isTerminalCall(open, event);
  const added = inTerminal ? addedOutput(open?.output, event) : undefined;
  if (added !== undefined) return projectCommand(viewpoint, event, open, added);

  let content = contentOf(event, open);
  if (!content) return [event];
  const hosted = after.subagents.find(({ toolCallId, parent }) => toolCallId === update.toolCallId && parent === sub);
  if (hosted) content = [...subagentContent(viewpoint, after, hosted), ...content];
  if (content.some(needsPresenting)) content = presentContent(viewpoint, after, content);
  // This content takes the terminal's place.
  if (inTerminal && open)
    return [updateEvent({ ...update, content, _meta: { ...update._meta, ...exitOf(update) } }, sub)];
  return [content === update.content ? event : updateEvent({ ...update, content }, sub)];
}
