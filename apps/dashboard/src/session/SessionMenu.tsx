import { atLeast, type ExportFormat, mayCreateSessions, mayDelete, type SessionSummary } from '@acphub/client';
import { Archive, Download, Ellipsis, FolderInput, GitFork, GitMerge, Pencil, Server, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { useWork } from '../changes/context.ts';
import { FolderField } from '../dialogs/FolderField.tsx';
import { forgetDrafts } from '../drafts/drafts.ts';
import { projectOf, sessionPath } from '../format.ts';
import { navigate } from '../history.ts';
import { useHub } from '../hub/context.ts';
import { useAction } from '../hub/use-action.ts';
import { MoveDialog } from '../machines/MoveDialog.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { Form, Labelled, textField } from '../ui/Form.tsx';
import { Menu, MenuItem } from '../ui/Menu.tsx';
import { toast } from '../ui/Toasts.tsx';
import { useSession, useSessionState } from './context.ts';
import { useArchive } from './use-archive.ts';

const DOWNLOAD_KEPT_MS = 60_000;

async function download(name: string, pieces: AsyncIterable<string>) {
  const parts: Blob[] = [];
  for await (const piece of pieces) parts.push(new Blob([piece]));
  const href = URL.createObjectURL(new Blob(parts, { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_KEPT_MS);
}

export function SessionMenu({ title, summary }: { title: string; summary?: SessionSummary }) {
  const branch = summary?.worktree?.branch;
  const { client, person } = useHub();
  const session = useSession();
  const { run, blocked } = useAction();
  const [dialog, setDialog] = useState<'rename' | 'delete' | 'relocate' | 'move'>();
  const [folder, setFolder] = useState('');
  const { archived } = useSessionState();
  const { openLanding } = useWork();
  const archive = useArchive();
  const close = () => setDialog(undefined);

  const save = (format: ExportFormat, extension: string) =>
    run(() => download(`${title}.${extension}`, client.export(session.id, format)));

  async function fork() {
    const { sessionId } = await client.request('session/fork', { sessionId: session.id });
    navigate(sessionPath(sessionId));
  }

  async function remove() {
    const { kept, because, away } = (await client.request('session/delete', { sessionId: session.id }))._meta.acphub;
    void forgetDrafts(session.id);
    if (kept) toast('info', `The worktree stays at ${kept}, because ${because}.`);
    if (away) toast('info', `The worker ${away} is away, so the session's files stay on it.`);
    navigate('/');
  }

  return (
    <>
      <Menu icon={Ellipsis} label="Session actions">
        {atLeast(person, 'approver') && (
          <MenuItem icon={Pencil} onSelect={() => setDialog('rename')}>
            Rename
          </MenuItem>
        )}
        {openLanding && (
          <MenuItem icon={GitMerge} onSelect={openLanding}>
            Land
          </MenuItem>
        )}
        {mayCreateSessions(person) && !archived && (
          <MenuItem icon={GitFork} disabled={blocked} onSelect={() => run(fork)}>
            Fork
          </MenuItem>
        )}
        <MenuItem icon={Download} disabled={blocked} onSelect={() => save('markdown', 'md')}>
          Export as Markdown
        </MenuItem>
        <MenuItem icon={Download} disabled={blocked} onSelect={() => save('jsonl', 'jsonl')}>
          Export as JSON Lines
        </MenuItem>
        {summary && mayDelete(person, summary) && (
          <>
            {!archived && (
              <MenuItem icon={Server} onSelect={() => setDialog('move')}>
                Move to another machine
              </MenuItem>
            )}
            <MenuItem icon={FolderInput} onSelect={() => setDialog('relocate')}>
              Its folder has moved
            </MenuItem>
            {!archived && (
              <MenuItem icon={Archive} disabled={blocked} onSelect={() => run(archive)}>
                Archive
              </MenuItem>
            )}
            <MenuItem icon={Trash2} danger onSelect={() => setDialog('delete')}>
              Delete
            </MenuItem>
          </>
        )}
      </Menu>
      {dialog === 'rename' && (
        <Dialog title="Rename the session" onClose={close}>
          <Form
            submit="Rename"
            onSubmit={(fields) => session.rename(textField(fields, 'title')).then(close)}
            onCancel={close}
          >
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
      )}
      {dialog === 'move' && summary && <MoveDialog summary={summary} onClose={close} />}
      {dialog === 'relocate' && summary && (
        <Dialog title="Where is the folder now?" onClose={close}>
          <Form
            submit="Use this folder"
            onSubmit={(fields) =>
              client.request('_acphub/relocate', { sessionId: session.id, cwd: textField(fields, 'cwd') }).then(close)
            }
            onCancel={close}
          >
            <FolderField
              path={folder}
              onChange={setFolder}
              worker={summary.worker}
              hint={`It was ${projectOf(summary)}.`}
            />
          </Form>
        </Dialog>
      )}
      {dialog === 'delete' && (
        <Dialog title="Delete this session?" onClose={close}>
          <Form submit="Delete" pending="Deleting…" danger onSubmit={remove} onCancel={close}>
            <p>
              <strong>{title}</strong> and its history are deleted for everyone, and its agent is stopped. This cannot
              be undone.{' '}
              {branch
                ? `Its worktree stays if it has uncommitted files, and the branch ${branch} if it is not merged.`
                : 'Files in its folder stay as they are.'}
            </p>
          </Form>
        </Dialog>
      )}
    </>
  );
}
