import type { acp } from '@acphub/client';
import { counted, duration, ErrorCode, hasChanges } from '@acphub/client';
import { CircleAlert, FileDiff } from 'lucide-react';
import { use } from 'react';
import { TurnChanges } from '../changes/TurnChanges.tsx';
import { Cwd, Diff, LineCounts } from '../content/Diff.tsx';
import { relativePath } from '../format.ts';
import { useSessionState } from '../session/context.ts';
import { Advice } from '../ui/Advice.tsx';
import { Fold } from '../ui/Fold.tsx';
import type { RowOf } from './rows.ts';

const ENDINGS: Record<string, string> = {
  end_turn: 'Finished',
  cancelled: 'Stopped',
  max_tokens: 'Stopped at the token limit',
  max_turn_requests: 'Stopped at the request limit',
  refusal: 'The model refused',
  failed: 'The agent failed',
  interrupted: 'The turn was interrupted',
};

/** For a turn without snapshots, as outside a repository. */
function ChangedFiles({ id, diffs, partial }: { id: string; diffs: acp.Diff[]; partial: boolean }) {
  const cwd = use(Cwd);
  const paths = [...new Set(diffs.map(({ path }) => path))];
  return (
    <div className="changes">
      <header>
        <strong>{counted(paths.length, 'file')} changed</strong>
        <small>{`only the agent's own edits${partial ? ', in the part of the turn that is loaded' : ''}`}</small>
        <LineCounts diffs={diffs} />
      </header>
      {paths.map((path) => {
        const edits = diffs.filter((diff) => diff.path === path);
        const summary = (
          <>
            <FileDiff />
            <span className="clip mono">{relativePath(path, cwd)}</span>
            <LineCounts diffs={edits} />
          </>
        );
        return (
          <Fold key={path} id={`${id} ${path}`} summary={summary}>
            {() => edits.map((diff, index) => <Diff key={index} diff={diff} />)}
          </Fold>
        );
      })}
    </div>
  );
}

export function TurnEnd({ row: { key, end, start, diffs, changes } }: { row: RowOf<'end'> }) {
  const { stopReason, error } = end.outcome;
  // The turn's last snapshot is still being taken, and git's list of changes will follow.
  const awaited = useSessionState().work?.turn?.id === end.turnId;
  const ending = error?.code === ErrorCode.held ? 'The turn could not begin' : (ENDINGS[stopReason] ?? 'Ended');
  return (
    <div className="stack">
      {changes && hasChanges(changes) && <TurnChanges turnId={end.turnId} changes={changes} />}
      {!changes && !awaited && diffs.length > 0 && <ChangedFiles id={key} diffs={diffs} partial={!start} />}
      {error ? (
        <div className="problem">
          <CircleAlert />
          <p>
            <strong>{ending}</strong>
            <br />
            <Advice text={error.message} />
          </p>
        </div>
      ) : (
        <p className="rule">{start?.at && end.at ? `${ending} after ${duration(end.at - start.at)}` : ending}</p>
      )}
    </div>
  );
}
