import { counted } from '@acphub/client';
import { useState } from 'react';
import { useSendOnce } from '../drafts/use-send-once.ts';
import { sessionPath } from '../format.ts';
import { navigate } from '../history.ts';
import { useAction } from '../hub/use-action.ts';
import { useSession } from '../session/context.ts';
import { Dialog } from '../ui/Dialog.tsx';
import { type Comment, placeOf, promptOf, useComments, written } from './comments.ts';
import { CommentBox } from './Lines.tsx';

/** Line numbers are not compared, because a comment moves with its line as the file changes. */
const saysTheSame = (a: Comment, b: Comment) => a.path === b.path && a.line.text === b.line.text && a.text === b.text;

/** The comments so far, from whichever diffs they were made on, and the button that sends them as one prompt. */
export function Review() {
  const session = useSession();
  const [comments, setComments] = useComments(session.id);
  const [listing, setListing] = useState(false);
  const { run, blocked } = useAction();
  const ready = written(comments);
  const once = useSendOnce<Comment[]>('review', (sent) =>
    setComments((now) => written(now).filter((comment) => !sent.some((other) => saysTheSame(comment, other)))),
  );
  if (ready.length === 0 && !listing) return null;

  async function send() {
    await once.send(ready, promptOf(ready));
    navigate(sessionPath(session.id));
  }

  return (
    <footer className="review">
      <button type="button" className="link" onClick={() => setListing(true)}>
        {counted(ready.length, 'comment')}
      </button>
      <button
        type="button"
        className="button primary"
        disabled={blocked || once.checking || ready.length === 0}
        onClick={() => run(send)}
      >
        Send to the agent
      </button>
      {listing && (
        <Dialog title="Comments" onClose={() => setListing(false)}>
          {comments.map((comment, index) => (
            <div key={index} className="stack">
              <strong className="mono">{placeOf(comment)}</strong>
              <pre className="clip muted">{comment.line.text}</pre>
              <CommentBox comment={comment} />
            </div>
          ))}
        </Dialog>
      )}
    </footer>
  );
}
