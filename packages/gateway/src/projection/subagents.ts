import {
  type acp,
  markdownOutput,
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

const escaped = (text: string) => text.replace(/\s+/g, ' ').replace(/[\\`*_[\]<>]/g, '\\$&');

const STEP_MARKS = { pending: '…', in_progress: '…', completed: '✓', failed: '✗' };

function digest(state: SessionState, subagent: Subagent): string[] {
  const tasks = subagent.checklist.map(
    ({ content, status }) =>
      `- [${status === 'completed' ? 'x' : ' '}] ${escaped(content)}${status === 'in_progress' ? ' (in progress)' : ''}`,
  );
  const steps = subagent.steps.map(({ title, status }) => `- ${STEP_MARKS[status]} ${escaped(title)}`);
  const children = state.subagents
    .filter(({ parent }) => parent === subagent.id)
    .flatMap((child) => [`**${escaped(child.title)}** (${child.status})`, ...digest(state, child)]);
  return [tasks.join('\n'), steps.join('\n'), ...children, subagent.report?.output.content.text ?? ''].filter(Boolean);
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
