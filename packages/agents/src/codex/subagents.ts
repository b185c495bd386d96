import type { SubagentInfo } from '@acphub/protocol';
import { rememberSubagent } from '../subagents.ts';
import type { CodexTurn, CodexWire } from './wire.ts';

const STATUSES = { inProgress: 'running', completed: 'completed', interrupted: 'cancelled', failed: 'failed' } as const;

/** A child thread has no start of its own: the parent's activity item and the child's first turn come in either order. */
export function noteSubagent(
  { state, emit }: CodexWire,
  id: string,
  change: Partial<SubagentInfo> & { turnId?: string },
) {
  const known = state.subagents[id] ?? { id, toolCallId: `subagent-${id}`, title: 'Subagent', status: 'running' };
  const { turnId, ...subagent } = { ...known, ...change };
  rememberSubagent(state.subagents, { ...subagent, turnId });
  emit({ type: 'subagent', subagent });
}

export const noteSubagentTurn = (wire: CodexWire, id: string, turn: CodexTurn) =>
  noteSubagent(wire, id, { status: STATUSES[turn.status], turnId: turn.id });
