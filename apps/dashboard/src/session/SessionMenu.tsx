import { atLeast, type ExportFormat, mayCreateSessions, mayDelete, type SessionSummary } from '@acphub/client';
import { Archive, Download, Ellipsis, FolderInput, GitFork, GitMerge, Pencil, Server, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { useWork } from '../changes/context.ts';
import { sessionPath } from '../format.ts';
import { navigate } from '../history.ts';
import { useHub } from '../hub/context.ts';
import { useAction } from '../hub/use-action.ts';
import { MoveDialog } from '../machines/MoveDialog.tsx';
import { Menu, MenuItem } from '../ui/Menu.tsx';
import { useSession, useSessionState } from './context.ts';
import { DeleteDialog, RelocateDialog, RenameDialog } from './SessionDialogs.tsx';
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
  const { client, person } = useHub();
  const session = useSession();
  const { run, blocked } = useAction();
  const [dialog, setDialog] = useState<'rename' | 'delete' | 'relocate' | 'move'>();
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
      {dialog === 'rename' && <RenameDialog title={title} onClose={close} />}
      {dialog === 'move' && summary && <MoveDialog summary={summary} onClose={close} />}
      {dialog === 'relocate' && summary && <RelocateDialog summary={summary} onClose={close} />}
      {dialog === 'delete' && <DeleteDialog title={title} branch={summary?.worktree?.branch} onClose={close} />}
    </>
  );
}
