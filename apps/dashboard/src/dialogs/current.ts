import { Observable } from '@acphub/client';
import { isAtDialogEntry } from '../history.ts';
import { recall, remember } from '../storage.ts';

type Name = 'new' | 'import' | 'search' | 'share' | 'agents' | 'machines' | 'keys';

const forgetReopening = () => remember('dialog', undefined, 'sessionStorage');
// The tab has been taken to another address since the dialog was open.
if (!isAtDialogEntry()) forgetReopening();

export const currentDialog = new Observable<{ name: Name; subject?: string } | undefined>(
  recall('dialog', 'sessionStorage'),
);
currentDialog.subscribe(forgetReopening);

/** Makes a reload open this dialog again, until it is closed. It is for one that has been written in. */
export const reopenAfterReload = (name: Name): void => remember('dialog', { name }, 'sessionStorage');

/** `subject` is the agent to start, or the session to share. */
export const openDialog = (name: Name, subject?: string): void => currentDialog.set({ name, subject });
export const closeDialog = (): void => currentDialog.set(undefined);
