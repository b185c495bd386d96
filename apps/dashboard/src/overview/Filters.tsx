import type { OverviewEntry, Status } from '@acphub/client';
import { projectOf } from '@acphub/client';
import { useEffect } from 'react';
import { useSearchParams } from 'wouter';
import { agentName, baseName } from '../format.ts';
import { useQuery } from '../hub/use-query.ts';
import { STATUS_LABELS } from '../ui/Status.tsx';

interface Facet {
  name: string;
  all: string;
  of(session: OverviewEntry): string;
  label(value: string, among: string[]): string;
}

const FACETS: Facet[] = [
  {
    name: 'project',
    all: 'All projects',
    of: projectOf,
    label: (path, among) =>
      among.filter((other) => baseName(other) === baseName(path)).length > 1 ? path : baseName(path),
  },
  { name: 'agent', all: 'All agents', of: ({ agent }) => agent, label: agentName },
  { name: 'maker', all: 'Made by anyone', of: ({ createdBy }) => createdBy?.name ?? '', label: (name) => name },
  {
    name: 'status',
    all: 'Any status',
    of: ({ status }) => status,
    label: (status) => STATUS_LABELS[status as Status] ?? status,
  },
];

export const passes = (session: OverviewEntry, filters: URLSearchParams): boolean =>
  FACETS.every(({ name, of }) => !filters.get(name) || filters.get(name) === of(session));

/** The choice lives in the address, so that a wall screen can be pointed at one project. */
export function Filters({ sessions }: { sessions: OverviewEntry[] }) {
  const [filters, setFilters] = useSearchParams();
  function choose(name: string, value: string) {
    const next = new URLSearchParams(filters);
    if (value) next.set(name, value);
    else next.delete(name);
    setFilters(next, { replace: true });
  }
  // The address may name the project with a ~, a symbolic link or a trailing slash, which only the hub can resolve.
  const typed = filters.get('project');
  const isKnown = !typed || sessions.some((session) => projectOf(session) === typed);
  const { result, stale } = useQuery('_acphub/sessions', isKnown ? undefined : { cwd: typed, limit: 1 });
  const meant = !stale && result?.sessions[0] && projectOf(result.sessions[0]);
  useEffect(() => {
    if (meant && meant !== typed) choose('project', meant);
  });
  return (
    <div className="filters">
      {FACETS.map(({ name, all, of, label }) => {
        const chosen = filters.get(name) ?? '';
        const values = [...new Set([...sessions.map(of), chosen])].filter(Boolean).sort();
        // Someone who works alone has no use for it.
        if (name === 'maker' && values.length < 2 && !chosen) return null;
        return (
          <select
            key={name}
            aria-label={`Filter by ${name}`}
            value={chosen}
            onChange={({ target }) => choose(name, target.value)}
          >
            <option value="">{all}</option>
            {values.map((value) => (
              <option key={value} value={value}>
                {label(value, values)}
              </option>
            ))}
          </select>
        );
      })}
    </div>
  );
}
