import type { SubagentInfo } from '@acphub/protocol';

/** An agent may continue a subagent that has finished, which then keeps its call and its parent. */
const REMEMBERED_FINISHED = 32;

/** Stores a subagent as the latest, and forgets the finished ones that have been silent longest. */
export function rememberSubagent<Info extends SubagentInfo>(subagents: Record<string, Info>, subagent: Info): void {
  delete subagents[subagent.id];
  subagents[subagent.id] = subagent;
  const finished = Object.values(subagents).filter(({ id, status }) => status !== 'running' && id !== subagent.id);
  for (const { id } of finished.slice(0, -REMEMBERED_FINISHED)) delete subagents[id];
}
