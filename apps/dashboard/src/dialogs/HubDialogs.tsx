import { mayCreateSessions } from '@acphub/client';
import { useEffect } from 'react';
import { syncDialogEntry } from '../history.ts';
import { useHub, useObservable } from '../hub/context.ts';
import { MachinesDialog } from '../machines/MachinesDialog.tsx';
import { AgentList } from '../overview/AgentList.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { closeDialog, currentDialog, openDialog } from './current.ts';
import { ImportDialog } from './ImportDialog.tsx';
import { KeysDialog } from './KeysDialog.tsx';
import { NewSessionDialog } from './NewSessionDialog.tsx';
import { SearchDialog } from './SearchDialog.tsx';
import { ShareDialog } from './ShareDialog.tsx';

/** The dialogs that can be opened from any screen. */
export function HubDialogs() {
  const { person } = useHub();
  const dialog = useObservable(currentDialog);
  // Close the dialog at sign-out: whoever signs in next may not have the role for it.
  useEffect(() => closeDialog, []);
  // A reload keeps a dialog's entry in the history, though most dialogs do not open again.
  useEffect(syncDialogEntry, []);
  switch (dialog?.name) {
    case 'new':
      if (!mayCreateSessions(person)) return null;
      return <NewSessionDialog agent={dialog.subject} onImport={() => openDialog('import')} onClose={closeDialog} />;
    case 'import':
      return <ImportDialog onClose={closeDialog} />;
    case 'search':
      return <SearchDialog onClose={closeDialog} />;
    case 'share':
      return <ShareDialog sessionId={dialog.subject} onClose={closeDialog} />;
    case 'machines':
      return <MachinesDialog onClose={closeDialog} />;
    case 'keys':
      return <KeysDialog onClose={closeDialog} />;
    case 'agents':
      return (
        <Dialog title="Agents" onClose={closeDialog}>
          <AgentList />
        </Dialog>
      );
    default:
      return null;
  }
}
