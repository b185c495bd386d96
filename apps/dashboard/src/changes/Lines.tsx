import { atLeast } from '@acphub/client';
import { Trash2 } from 'lucide-react';
import { Fragment, memo, useState } from 'react';
import { Highlighted } from '../content/Highlighted.tsx';
import { useHub } from '../hub/context.ts';
import { useSession } from '../session/context.ts';
import { IconButton } from '../ui/IconButton.tsx';
import { type Comment, isOn, placeOf, useComments } from './comments.ts';
import type { Line, Pair } from './layout.ts';

const MAX_COLOURED = 400;

export function CommentBox({ comment, autoFocus }: { comment: Comment; autoFocus?: boolean }) {
  const [, setComments] = useComments(useSession().id);
  const isThis = (other: Comment) => isOn(other, comment.path, comment.line);
  return (
    <div className="comment">
      <textarea
        aria-label={`Comment on ${placeOf(comment)}`}
        placeholder="What should change here?"
        rows={2}
        value={comment.text}
        autoFocus={autoFocus}
        onChange={({ target }) =>
          setComments((now) => now.map((other) => (isThis(other) ? { ...other, text: target.value } : other)))
        }
      />
      <IconButton
        icon={Trash2}
        label="Remove the comment"
        onClick={() => setComments((now) => now.filter((other) => !isThis(other)))}
      />
    </div>
  );
}

interface CellProps {
  line?: Line;
  numbers: (number | undefined)[];
  language?: string;
  onComment?(line: Line): void;
}

function Cell({ line, numbers, language, onComment }: CellProps) {
  if (!line) return <div className="cell" data-sign="none" />;
  const gutter = numbers.map((number, index) => <span key={index}>{number}</span>);
  const label = line.new === undefined ? `Comment on removed line ${line.old}` : `Comment on line ${line.new}`;
  return (
    <div className="cell" data-sign={line.sign}>
      {onComment ? (
        <button type="button" className="gutter" aria-label={label} title={label} onClick={() => onComment(line)}>
          {gutter}
        </button>
      ) : (
        <span className="gutter">{gutter}</span>
      )}
      <pre data-sign={line.sign}>
        <Highlighted code={line.text} language={line.text.length <= MAX_COLOURED ? language : undefined} />
        {line.note && <span className="tag">{line.note}</span>}
      </pre>
    </div>
  );
}

export const Lines = memo(({ path, pairs, split }: { path: string; pairs: Pair[]; split: boolean }) => {
  const [comments, setComments] = useComments(useSession().id);
  const [begun, setBegun] = useState<Line>();
  const mayComment = atLeast(useHub().person, 'contributor');
  function begin(line: Line) {
    setBegun(line);
    setComments((now) => (now.some((other) => isOn(other, path, line)) ? now : [...now, { path, line, text: '' }]));
  }
  const shared = { language: path.split('.').at(-1), onComment: mayComment ? begin : undefined };
  return pairs.map(([left, right], index) => (
    <Fragment key={index}>
      <div className="pair">
        <Cell line={left} numbers={split ? [left?.old] : [left?.old, left?.new]} {...shared} />
        {split && <Cell line={right} numbers={[right?.new]} {...shared} />}
      </div>
      {comments
        .filter((comment) => [left, right].some((line) => line && isOn(comment, path, line)))
        .map((comment) => (
          <CommentBox key={placeOf(comment)} comment={comment} autoFocus={begun && isOn(comment, path, begun)} />
        ))}
    </Fragment>
  ));
});
