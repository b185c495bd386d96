import type { OverviewEntry } from '@acphub/client';
import { Server } from 'lucide-react';
import { useEffect } from 'react';
import { agentName } from '../format.ts';
import { useQuery } from '../hub/context.ts';

const REFRESH_MS = 10_000;

/** The machines of a cluster. A hub on one machine has none. */
export function Workers({ sessions }: { sessions: OverviewEntry[] }) {
  const lost = sessions.filter(({ status }) => status === 'unreachable').length;
  const { result, refresh } = useQuery('_acphub/workers', {}, `${sessions.length} ${lost}`);
  // The hub does not announce workers that come and go.
  useEffect(() => {
    const timer = setInterval(refresh, REFRESH_MS);
    return () => clearInterval(timer);
  }, [refresh]);
  if (!result?.workers.length) return null;
  return (
    <section className="group" aria-label="Workers">
      <h2 className="eyebrow">
        Workers <span className="figure">{result.workers.length}</span>
      </h2>
      <ul className="cards">
        {result.workers.map(({ name, labels, agents, capacity, live, draining }) => (
          <li key={name} className="card">
            <header>
              <Server />
              <h3 className="clip">{name}</h3>
              {draining && <span className="tag">Draining</span>}
              <span className="figure">{`${live} of ${capacity} running`}</span>
            </header>
            <p className="muted">
              {[...agents.map(agentName), ...Object.entries(labels).map((label) => label.join('='))].join(' · ')}
            </p>
          </li>
        ))}
      </ul>
    </section>
  );
}
