import {
  type acp,
  escapeMarkdown,
  markdownChecklist,
  markdownOutput,
  type SessionEvent,
  type SessionState,
  type Subagent,
  type SubagentInfo,
  type UpdateEvent,
  updateEvent,
} from '@acphub/protocol';
import { childSessionId, type Viewpoint } from './audience.ts';

const STATES: Record<SubagentInfo['status'], acp.StateUpdate> = {
  running: { state: 'running' },
  completed: { state: 'idle', stopReason: 'end_turn' },
  cancelled: { state: 'idle', stopReason: 'cancelled' },
  failed: { state: 'idle', stopReason: 'error' },
};

export const findSubagent = (state: SessionState, id: string | undefined) =>
  state.subagents.find((each) => each.id === id);

export function childState({ sessionId }: Viewpoint, state: SessionState, subagent: SubagentInfo): UpdateEvent {
  const { id, parent, title, status } = subagent;
  const asking = status === 'running' && state.asks.some((ask) => ask.sub === id);
  const update = {
    sessionId: childSessionId(sessionId, id),
    title,
    state: asking ? { state: 'requires_action' } : STATES[status],
  };
  return updateEvent({ sessionUpdate: 'subagent_update', ...update }, parent);
}

const STEP_MARKS = { pending: '…', in_progress: '…', completed: '✓', failed: '✗' };

function digest(state: SessionState, subagent: Subagent): string[] {
  const steps = subagent.steps.map(({ title, status }) => `- ${STEP_MARKS[status]} ${escapeMarkdown(title)}`);
  const children = state.subagents
    .filter(({ parent }) => parent === subagent.id)
    .flatMap((child) => [`**${escapeMarkdown(child.title)}** (${child.status})`, ...digest(state, child)]);
  return [
    markdownChecklist(subagent.checklist),
    steps.join('\n'),
    ...children,
    subagent.report?.output.content.text ?? '',
  ].filter(Boolean);
}

/** What stands for a subagent inside its parent's tool call: a link to its session, or its work in brief. */
export function subagentContent(
  { audience }: Viewpoint,
  state: SessionState,
  subagent: Subagent,
): acp.ToolCallContent[] {
  if (audience.subagents) return [{ type: 'session', sessionId: subagent.id }];
  const text = digest(state, subagent).join('\n\n');
  return text ? [markdownOutput(text)] : [];
}

/** The subagent that the session's own agent started, and that this one descends from. */
export function outermost(state: SessionState, id: string): Subagent | undefined {
  let subagent = findSubagent(state, id);
  for (let depth = 0; subagent?.parent !== undefined && depth < state.subagents.length; depth++) {
    subagent = findSubagent(state, subagent.parent);
  }
  return subagent;
}

/** The subagent whose tool call an update redraws, on a client that has no child sessions. */
export function redrawnBy(event: SessionEvent, before: SessionState, after: SessionState): Subagent | undefined {
  if (event.type !== 'update' || event.sub === undefined) return undefined;
  return findSubagent(after, event.sub) === findSubagent(before, event.sub) ? undefined : outermost(after, event.sub);
}
