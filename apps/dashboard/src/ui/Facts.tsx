import type { OverviewEntry, SessionSummary } from '@acphub/client';
import { projectOf } from '@acphub/client';
import { Eye, Folder, GitBranch, Server } from 'lucide-react';
import { agentName, baseName } from '../format.ts';

/** Which agent a session runs, and where. */
export function AgentAndFolder({ summary }: { summary: SessionSummary }) {
  return (
    <>
      <span className="fact">{agentName(summary.agent)}</span>
      <span className="fact" title={summary.cwd}>
        <Folder />
        <span className="clip">{baseName(projectOf(summary))}</span>
      </span>
      {summary.worktree && (
        <span className="fact" title="Branch">
          <GitBranch />
          <span className="clip">{summary.worktree.branch}</span>
        </span>
      )}
      {summary.worker && (
        <span className="fact" title="Worker">
          <Server />
          <span className="clip">{summary.worker}</span>
        </span>
      )}
    </>
  );
}

export function Watchers({ names }: { names: OverviewEntry['attached'] }) {
  if (names.length === 0) return null;
  return (
    <span className="fact watchers" title={`Watching: ${names.join(', ')}`}>
      <Eye />
      <span className="visually-hidden">Watching: </span>
      <span className="clip">{names.join(', ')}</span>
    </span>
  );
}
