import { projectOf, type SessionSummary } from '@acphub/client';
import { useState } from 'react';
import { FolderField } from '../dialogs/FolderField.tsx';
import { forgetDrafts } from '../drafts/drafts.ts';
import { navigate } from '../history.ts';
import { useHub } from '../hub/context.ts';
import { type Closable, Dialog } from '../ui/Dialog.tsx';
import { Form, Labelled, textField } from '../ui/Form.tsx';
import { toast } from '../ui/Toasts.tsx';
import { useSession } from './context.ts';

export function RenameDialog({ title, onClose }: Closable & { title: string }) {
  const session = useSession();
  const rename = (fields: FormData) => session.rename(textField(fields, 'title')).then(onClose);
  return (
    <Dialog title="Rename the session" onClose={onClose}>
      <Form submit="Rename" onSubmit={rename} onCancel={onClose}>
        <Labelled label="Name">
          {(id) => (
            <input
              id={id}
              name="title"
              defaultValue={title}
              autoComplete="off"
              required
              data-autofocus
              onFocus={({ target }) => target.select()}
            />
          )}
        </Labelled>
      </Form>
    </Dialog>
  );
}

export function RelocateDialog({ summary, onClose }: Closable & { summary: SessionSummary }) {
  const { client } = useHub();
  const [folder, setFolder] = useState('');
  const relocate = () =>
    client.request('_acphub/relocate', { sessionId: summary.id, cwd: folder.trim() }).then(onClose);
  return (
    <Dialog title="Where is the folder now?" onClose={onClose}>
      <Form submit="Use this folder" onSubmit={relocate} onCancel={onClose}>
        <FolderField
          path={folder}
          onChange={setFolder}
          worker={summary.worker}
          hint={`It was ${projectOf(summary)}.`}
        />
      </Form>
    </Dialog>
  );
}

export function DeleteDialog({ title, branch, onClose }: Closable & { title: string; branch?: string }) {
  const { client } = useHub();
  const session = useSession();
  async function remove() {
    const { kept, because, away } = (await client.request('session/delete', { sessionId: session.id }))._meta.acphub;
    void forgetDrafts(session.id);
    if (kept) toast('info', `The worktree stays at ${kept}, because ${because}.`);
    if (away)
      toast(
        'info',
        `The worker ${away} is away, so it deletes the session's files once it is back, but for uncommitted or unmerged work.`,
      );
    navigate('/');
  }

  return (
    <Dialog title="Delete this session?" onClose={onClose}>
      <Form submit="Delete" pending="Deleting…" danger onSubmit={remove} onCancel={onClose}>
        <p>
          <strong>{title}</strong> and its history are deleted for everyone, and its agent is stopped. This cannot be
          undone.{' '}
          {branch
            ? `Its worktree stays if it has uncommitted files, and the branch ${branch} if it is not merged.`
            : 'Files in its folder stay as they are.'}
        </p>
      </Form>
    </Dialog>
  );
}
