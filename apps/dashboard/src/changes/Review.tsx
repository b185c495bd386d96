import { counted } from '@acphub/client';
import { useState } from 'react';
import { useLocation } from 'wouter';
import { sessionPath } from '../format.ts';
import { useAction } from '../hub/use-action.ts';
import { useSession } from '../session/context.ts';
import { Dialog } from '../ui/Dialog.tsx';
import { placeOf, promptOf, useComments, written } from './comments.ts';
import { CommentBox } from './Lines.tsx';

/** The comments so far, from whichever diffs they were made on, and the button that sends them as one prompt. */
export function Review() {
  const session = useSession();
  const [, navigate] = useLocation();
  const [comments, setComments] = useComments(session.id);
  const [listing, setListing] = useState(false);
  const { run, blocked } = useAction();
  const ready = written(comments);
  if (ready.length === 0 && !listing) return null;

  async function send() {
    await session.send(promptOf(ready));
    setComments((now) => written(now).filter((comment) => !ready.includes(comment)));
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
        disabled={blocked || ready.length === 0}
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
