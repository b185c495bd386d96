import {
  type Answer,
  type Ask,
  type acp,
  askTitle,
  isGranted,
  type SessionState,
  type UpdateEvent,
  updateEvent,
} from '@acphub/protocol';
import type { Viewpoint } from './audience.ts';
import { presentContent } from './calls.ts';
import { findSubagent } from './subagents.ts';

/** The subagent on whose session this client is asked. */
export const askedOn = ({ audience }: Viewpoint, ask: Ask) => (audience.subagents ? ask.sub : undefined);

/** A request needs a tool call that the client knows. Where the agent's is hidden, or there is none, it gets its own. */
const needsOwnCall = (viewpoint: Viewpoint, ask: Ask) =>
  ask.kind === 'question' ? !viewpoint.audience.elicitation : askedOn(viewpoint, ask) !== ask.sub;

export function labelled(viewpoint: Viewpoint, state: SessionState, ask: Ask, text = askTitle(ask)): string {
  if (askedOn(viewpoint, ask) === ask.sub) return text;
  return `[${findSubagent(state, ask.sub)?.title ?? 'Subagent'}] ${text}`;
}

export function callOfAsk(viewpoint: Viewpoint, state: SessionState, ask: Ask): acp.ToolCallUpdate {
  const own = ask.kind === 'permission' ? ask.toolCall : undefined;
  const call = { ...own, content: own?.content ? presentContent(viewpoint, state, own.content) : undefined };
  if (own && !needsOwnCall(viewpoint, ask)) return { ...call, toolCallId: own.toolCallId };
  return { ...call, toolCallId: `ask-${ask.id}`, title: labelled(viewpoint, state, ask) };
}

export function askOpened(viewpoint: Viewpoint, state: SessionState, ask: Ask): UpdateEvent[] {
  if (!needsOwnCall(viewpoint, ask)) return [];
  const { toolCallId, title, kind, content } = callOfAsk(viewpoint, state, ask);
  const call = { toolCallId, title: title ?? '', kind: kind ?? 'other', content: content ?? undefined };
  return [updateEvent({ sessionUpdate: 'tool_call', status: 'pending', ...call }, askedOn(viewpoint, ask))];
}

export function askClosed(viewpoint: Viewpoint, ask: Ask, answer: Answer | undefined): UpdateEvent[] {
  if (!needsOwnCall(viewpoint, ask)) return [];
  const granted = isGranted(ask, answer);
  const update = { toolCallId: `ask-${ask.id}`, status: granted ? ('completed' as const) : ('failed' as const) };
  return [updateEvent({ sessionUpdate: 'tool_call_update', ...update }, askedOn(viewpoint, ask))];
}
