import { type Changes, counted, SKIP_REASONS } from '@acphub/client';
import { Link } from 'wouter';
import { Counts } from '../content/Diff.tsx';
import { changesPath } from '../format.ts';
import { useQuery } from '../hub/use-query.ts';
import { useSession } from '../session/context.ts';
import { useWork } from './context.ts';
import { FileName } from './FileName.tsx';
import { TurnActions } from './TurnActions.tsx';

const MAX_LISTED = 8;

/** What git says that a turn has changed. */
export function TurnChanges({ turnId, changes }: { turnId: string; changes: Changes }) {
  const { id: sessionId } = useSession();
  const turn = useWork().turns.findLast(({ id }) => id === turnId);
  const { result: list, error } = useQuery('_acphub/changes', {
    sessionId,
    range: { from: changes.from, to: changes.to },
  });
  const pathTo = (file?: string) => changesPath(sessionId, turn ? `turn-${turn.number}` : 'all', file);
  // As many rows as there will be, so that the transcript does not move when they come.
  const rows = Array.from(
    { length: error ? 0 : Math.min(changes.files, MAX_LISTED) },
    (_, index) => list?.files[index],
  );
  return (
    <div className="changes">
      <header>
        <Link href={pathTo()} className="link">
          {counted(changes.files, 'file')} changed
        </Link>
        <Counts {...changes} />
        {turn?.undone && <span className="tag">Undone</span>}
        {list?.shared && <small>by anyone in this folder</small>}
        <span className="spacer" />
        {turn && <TurnActions turn={turn} />}
      </header>
      <ul className="file-list">
        {rows.map((file, index) => (
          <li key={index}>
            {file && (
              <Link href={pathTo(file.path)}>
                <FileName file={file} />
              </Link>
            )}
          </li>
        ))}
        {changes.files > MAX_LISTED && <li className="muted">{`and ${changes.files - MAX_LISTED} more`}</li>}
        {list?.skipped.slice(0, MAX_LISTED).map(({ path, reason }) => (
          <li key={path} className="muted">{`${path} changed too, and is ${SKIP_REASONS[reason]}`}</li>
        ))}
        {error && <li className="muted">{error}</li>}
      </ul>
    </div>
  );
}
