import { Observable } from '@acphub/client';
import { useObservable } from '../hub/context.ts';
import { AgentList } from '../overview/AgentList.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { ImportDialog } from './ImportDialog.tsx';
import { KeysDialog } from './KeysDialog.tsx';
import { NewSessionDialog } from './NewSessionDialog.tsx';
import { SearchDialog } from './SearchDialog.tsx';
import { ShareDialog } from './ShareDialog.tsx';

type Name = 'new' | 'import' | 'search' | 'share' | 'agents' | 'keys';

const current = new Observable<{ name: Name; subject?: string } | undefined>(undefined);

/** `subject` is the agent to start, or the session to share. */
export const openDialog = (name: Name, subject?: string): void => current.set({ name, subject });
export const closeDialog = (): void => current.set(undefined);

/** The dialogs that can be opened from any screen. */
export function HubDialogs() {
  const dialog = useObservable(current);
  switch (dialog?.name) {
    case 'new':
      return <NewSessionDialog agent={dialog.subject} onImport={() => openDialog('import')} onClose={closeDialog} />;
    case 'import':
      return <ImportDialog onClose={closeDialog} />;
    case 'search':
      return <SearchDialog onClose={closeDialog} />;
    case 'share':
      return <ShareDialog sessionId={dialog.subject} onClose={closeDialog} />;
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
