import type { acp } from '@acphub/client';
import { compare } from '@acphub/client';
import { createContext, memo, use } from 'react';
import { relativePath } from '../format.ts';
import { Highlighted } from './Highlighted.tsx';

const MAX_COLOURED_LINES = 200;

/** The session's folder, against which paths are shortened. */
export const Cwd = createContext<string | undefined>(undefined);

export const Counts = ({ added, removed }: { added: number; removed: number }) => (
  <span className="line-counts">
    <span className="added">+{added}</span> <span className="removed">−{removed}</span>
  </span>
);

export function LineCounts({ diffs }: { diffs: acp.Diff[] }) {
  const total = (side: 'added' | 'removed') => diffs.reduce((sum, diff) => sum + compare(diff)[side], 0);
  return <Counts added={total('added')} removed={total('removed')} />;
}

/** It has no line numbers, because agents often send an excerpt of the file without saying where it is. */
export const Diff = memo(({ diff, captioned }: { diff: acp.Diff; captioned?: boolean }) => {
  const { hunks } = compare(diff);
  const language = hunks.flat().length <= MAX_COLOURED_LINES ? diff.path.split('.').at(-1) : undefined;
  const path = relativePath(diff.path, use(Cwd));
  return (
    <figure className="diff">
      {captioned && (
        <figcaption>
          <span>{path}</span>
          <LineCounts diffs={[diff]} />
        </figcaption>
      )}
      {hunks.map((lines, hunk) => (
        <pre key={hunk}>
          {lines.map((line, index) => (
            <span key={index} className="diff-line" data-sign={line[0]}>
              <Highlighted code={line.slice(1)} language={language} />
            </span>
          ))}
        </pre>
      ))}
    </figure>
  );
});
