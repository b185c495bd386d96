import { CornerLeftUp, Folder, FolderGit2, History } from 'lucide-react';
import { useState } from 'react';
import { baseName } from '../format.ts';
import { useQuery } from '../hub/use-query.ts';
import { Labelled, Problem, VERBATIM } from '../ui/Form.tsx';

const MAX_RECENT = 5;

function FolderList({ path, worker, onPick }: { path?: string; worker?: string; onPick(path: string): void }) {
  const asked = useQuery('_acphub/folders', { path, worker });
  // A path that is half typed is looked for in the folder that it is in.
  const [, parent, start = ''] = (asked.error && /^(.*\/)(.*)$/.exec(path ?? '')) || [];
  const around = useQuery('_acphub/folders', parent ? { path: parent, worker } : undefined);
  const { result: listing, error } = parent ? around : asked;
  if (error || !listing) return <Problem>{error}</Problem>;
  const folders = listing.folders.filter(({ name }) => name.toLowerCase().startsWith(start.toLowerCase()));
  return (
    <nav className="folders" aria-label="Places">
      {listing.parent && (
        <button type="button" onClick={() => onPick(listing.parent as string)}>
          <CornerLeftUp />
          <span className="clip">Up to {listing.parent}</span>
        </button>
      )}
      {folders.map(({ name, path, repository }) => (
        <button key={path} type="button" onClick={() => onPick(path)}>
          {repository ? <FolderGit2 /> : <Folder />}
          <span className="clip">{name}</span>
        </button>
      ))}
      {listing.more > 0 && <small>{`${listing.more} more are not shown. Type the name.`}</small>}
    </nav>
  );
}

interface Props {
  worker?: string;
  recent?: string[];
  hint: string;
  path: string;
  onChange(path: string): void;
}

/** A form's `cwd`: typed, picked from the recent projects, or found by browsing the machine that runs the agent. */
export function FolderField({ worker, recent = [], hint, path, onChange: setPath }: Props) {
  const [browsing, setBrowsing] = useState(path === '');
  return (
    <div className="stack">
      <Labelled label="Folder" hint={hint}>
        {(id) => (
          <div className="copyable">
            <input
              id={id}
              name="cwd"
              value={path}
              onChange={({ target }) => setPath(target.value)}
              placeholder="/path/to/project"
              pattern="~|~?/.*"
              title="A path that starts with / or ~/"
              {...VERBATIM}
              required
              data-autofocus
            />
            <button type="button" className="button" aria-expanded={browsing} onClick={() => setBrowsing(!browsing)}>
              Browse
            </button>
          </div>
        )}
      </Labelled>
      {recent.length > 0 && (
        <nav className="actions" aria-label="Recent projects">
          {recent.slice(0, MAX_RECENT).map((folder) => (
            <button
              key={folder}
              type="button"
              className="tag"
              title={folder}
              aria-pressed={folder === path}
              onClick={() => setPath(folder)}
            >
              <History />
              {baseName(folder)}
            </button>
          ))}
        </nav>
      )}
      {browsing && <FolderList path={/^(\/|~$|~\/)/.test(path) ? path : undefined} worker={worker} onPick={setPath} />}
    </div>
  );
}
