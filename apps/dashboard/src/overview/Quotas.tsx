import type { OverviewEntry } from '@acphub/client';
import { agentName, moment } from '../format.ts';

/** What is left of each agent's allowances, as its latest session last heard. Each worker has accounts of its own. */
export function Quotas({ sessions }: { sessions: OverviewEntry[] }) {
  const latest = new Map<string, string>();
  for (const { agent, worker, limits = [] } of sessions) {
    for (const { name, usedPercent, resetsAt, reached } of limits) {
      const label = `${agentName(agent)}${worker ? ` on ${worker}` : ''}, ${name}`;
      const left = reached ? 0 : usedPercent === undefined ? undefined : Math.max(0, Math.round(100 - usedPercent));
      if (latest.has(label) || left === undefined || (resetsAt ?? Infinity) < Date.now()) continue;
      latest.set(label, `${left}% left${resetsAt ? ` until ${moment(resetsAt)}` : ''}`);
    }
  }
  if (latest.size === 0) return null;
  return (
    <section className="facts" aria-label="Quotas">
      {[...latest].map(([label, left]) => (
        <span key={label}>{`${label}: ${left}`}</span>
      ))}
    </section>
  );
}
