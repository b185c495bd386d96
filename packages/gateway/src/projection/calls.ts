import {
  type acp,
  type CallEvent,
  extendOutput,
  fenced,
  hubMeta,
  isTextOutput,
  openCall,
  type SessionState,
  soleOutput,
  updateEvent,
} from '@acphub/protocol';
import { childSessionId, type Viewpoint } from './audience.ts';
import { findSubagent, subagentContent } from './subagents.ts';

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

/** ACP v1 replaces a call's content whole, so a suffix becomes all the output so far. */
export function projectCall(
  viewpoint: Viewpoint,
  event: CallEvent,
  before: SessionState,
  after: SessionState,
): CallEvent {
  const { update, sub, append } = event;
  let content = update.content;
  if (append)
    content = [extendOutput(content ? soleOutput(content) : openCall(before, update.toolCallId, sub)?.output, append)];
  if (!content) return event;

  const hosted = after.subagents.find(({ toolCallId, parent }) => toolCallId === update.toolCallId && parent === sub);
  if (hosted) content = [...subagentContent(viewpoint, after, hosted), ...content];
  if (content.some(needsPresenting)) content = presentContent(viewpoint, after, content);
  return content === update.content ? event : updateEvent({ ...update, content }, sub);
}
