import { type Landing, listed, type ParamsOf, type Worktree } from '@acphub/client';
import { useState } from 'react';
import { Output } from '../content/Code.tsx';
import { useDraft } from '../drafts/drafts.ts';
import { sessionPath } from '../format.ts';
import { navigate } from '../history.ts';
import { useHub } from '../hub/context.ts';
import { useSession, useSessionState } from '../session/context.ts';
import { useArchive } from '../session/use-archive.ts';
import { type Closable, Dialog } from '../ui/Dialog.tsx';
import { Choice, Form, Labelled, Problem, textField, VERBATIM } from '../ui/Form.tsx';

type Request = Omit<ParamsOf<'_acphub/land'>, 'sessionId'>;

const METHODS = [
  ['merge', 'Merge', 'with its commits'],
  ['squash', 'Squash', 'as one commit'],
  ['push', 'Push', 'its own branch, for a pull request'],
] as const;

export function LandDialog({ worktree, cwd, onClose }: Closable & { worktree: Worktree; cwd: string }) {
  const { client } = useHub();
  const { id: sessionId } = useSession();
  const { title } = useSessionState();
  const archive = useArchive();
  // The message is a draft, so that it is still there when the agent has resolved what stood in the way of landing.
  const [message, setMessage] = useDraft('landing', sessionId, '');
  const [last, setLast] = useState<{ request: Request; landing?: Landing }>({
    request: { how: 'merge', into: worktree.base },
  });
  const { request, landing } = last;

  async function land(next: Request) {
    const result = await client.request('_acphub/land', { sessionId, ...next });
    if (result.commit) setMessage('');
    if (!result.handedOver) return setLast({ request: next, landing: result });
    navigate(sessionPath(sessionId));
  }

  if (landing?.commit)
    return (
      <Dialog title={request.how === 'push' ? 'Pushed' : 'Landed'} onClose={onClose}>
        <Form
          submit="Archive the session"
          pending="Archiving…"
          cancel="Keep working"
          onSubmit={archive}
          onCancel={onClose}
        >
          <p>
            <code>{landing.branch}</code> is on <code>{landing.into}</code>, as{' '}
            <code>{landing.commit.slice(0, 10)}</code>. Archiving frees the worktree, and keeps the history.
          </p>
          {landing.notes?.map((note) => (
            <p key={note}>{note}</p>
          ))}
        </Form>
      </Dialog>
    );
  if (landing?.obstacle) {
    const { message: problem, output, kind, files } = landing.obstacle;
    return (
      <Dialog title="It cannot land yet" onClose={onClose}>
        <Form
          submit="Hand it to the agent"
          cancel="Back"
          onSubmit={() => land({ ...request, handOver: true })}
          onCancel={() => setLast({ request: { ...request, handOver: false } })}
        >
          <Problem>{`${problem}${kind === 'hook' && files.length > 0 ? ` of ${listed(files)}` : ''}. Nothing was changed.${kind === 'dirty' ? ' Commit or stash those, and land again.' : ''}`}</Problem>
          {output && <Output text={output} />}
          {kind === 'conflict' && (
            <p className="muted">{`Handing it over commits the work, and begins to merge ${landing.into} into the worktree.`}</p>
          )}
        </Form>
      </Dialog>
    );
  }
  const submit = (fields: FormData) =>
    land({
      how: textField(fields, 'how') as Request['how'],
      message: textField(fields, 'message') || undefined,
      into: textField(fields, 'into') || undefined,
      all: fields.has('all'),
    });
  return (
    <Dialog title={`Land ${worktree.branch}`} onClose={onClose}>
      <Form submit="Land" pending="Landing…" onSubmit={submit} onCancel={onClose}>
        <Labelled label="Commit message" hint="Uncommitted work is committed with the project's hooks.">
          {(id) => (
            <textarea
              id={id}
              name="message"
              rows={2}
              defaultValue={message || title}
              onChange={({ target }) => setMessage(target.value)}
              data-autofocus
            />
          )}
        </Labelled>
        <fieldset className="choices">
          <legend>How</legend>
          {METHODS.map(([how, label, hint]) => (
            <Choice key={how} label={label} hint={hint} name="how" value={how} defaultChecked={request.how === how} />
          ))}
        </fieldset>
        <Labelled label="Into" hint="The branch to merge or squash into.">
          {(id) => <input id={id} name="into" defaultValue={request.into} {...VERBATIM} />}
        </Labelled>
        <label className="check">
          <input type="checkbox" name="all" defaultChecked={request.all} />
          {cwd === worktree.root
            ? 'Land files as they are, even if another version is staged'
            : "Land all of the worktree as it is, beyond the session's folder"}
        </label>
      </Form>
    </Dialog>
  );
}
