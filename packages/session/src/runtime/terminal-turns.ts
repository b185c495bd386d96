// A person may go on with a session's conversation in the agent's own terminal, and then come back.
import { historyOf, type Profile, type StoredTurn } from '@acphub/agents';
import { type Author, type Checkpoint, ErrorCode, hasCode, messageOf, type SessionState } from '@acphub/protocol';
import { endCutOffWork } from '../core/endings.ts';
import type { SessionEdges } from '../edges.ts';
import { appendStoredTurns } from '../library/copied-history.ts';
import { findProfile } from '../settings.ts';
import type { SessionSpec } from '../spec.ts';
import { profileOf } from './launch.ts';

const TERMINAL: Author = { id: 'owner', name: 'terminal', client: 'terminal' };

/**
 * The time up to which the session has the agent's turns. An interrupted turn counts by its start, since its recorded end
 * is only when the interruption was noticed, and a terminal's turn may have come before that.
 */
function knownUntil({ turn, lastTurn }: SessionState): number {
  const cutOff = lastTurn?.outcome.stopReason === 'interrupted';
  return turn?.startedAt ?? (cutOff ? lastTurn.startedAt : undefined) ?? lastTurn?.endedAt ?? 0;
}

/** The turns that the agent has and the session lacks. `started` is the profile of an agent that has run already. */
export async function findTerminalTurns(
  edges: SessionEdges,
  spec: SessionSpec,
  state: SessionState,
  started?: Profile,
): Promise<StoredTurn[]> {
  const { memory } = state;
  const turns: StoredTurn[] = [];
  if (!memory?.conversationId || memory.fork) return turns;
  try {
    const history = historyOf(started ?? findProfile(edges.settings(), spec.agent));
    if (!history) return turns;
    const profile = started ?? (await profileOf(edges, spec)).profile;
    const reading = { profile, lineage: edges.keeper.hubLineage, nativeId: memory.conversationId, cwd: spec.cwd };
    for await (const turn of history.read(reading, { memory, since: knownUntil(state) })) turns.push(turn);
    return turns;
  } catch (error) {
    if (hasCode(error, ErrorCode.conflict)) throw error;
    // What keeps the history from being read keeps the agent from starting too, and is reported there.
    edges.log.warn({ session: spec.id, reason: messageOf(error) }, "could not read the agent's own history");
    return [];
  }
}

/** For a session that has no actor. Without `found`, a turn that is still going on elsewhere cannot be waited for. */
export async function takeUpTerminalTurns(
  edges: SessionEdges,
  spec: SessionSpec,
  at: Checkpoint,
  found?: StoredTurn[],
): Promise<Checkpoint> {
  const turns = found ?? (await findTerminalTurns(edges, spec, at.state).catch(() => []));
  return turns.length > 0 ? appendStoredTurns(edges.journal, spec, at, turns, TERMINAL, endCutOffWork) : at;
}
