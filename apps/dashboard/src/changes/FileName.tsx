import { type ChangedFile, modeNote } from '@acphub/client';
import { Counts } from '../content/Diff.tsx';

const STATUSES = { added: 'Added', deleted: 'Deleted', renamed: 'Renamed', modified: undefined };

/** One changed file on one line. */
export function FileName({ file }: { file: ChangedFile }) {
  const name = file.oldPath ? `${file.oldPath} → ${file.path}` : file.path;
  return (
    <>
      <span className="file-name mono">{name}</span>
      {[STATUSES[file.status], modeNote(file)].map(
        (tag) =>
          tag && (
            <span key={tag} className="tag">
              {tag}
            </span>
          ),
      )}
      {file.binary ? <span className="figure">Binary</span> : <Counts {...file} />}
    </>
  );
}
