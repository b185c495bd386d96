import { Observable } from '@acphub/client';
import { recall, remember } from '../storage.ts';

type Name = 'new' | 'import' | 'search' | 'share' | 'agents' | 'machines' | 'keys';

export const currentDialog = new Observable<{ name: Name; subject?: string } | undefined>(
  recall('dialog', 'sessionStorage'),
);
currentDialog.subscribe(() => remember('dialog', undefined, 'sessionStorage'));

/** For a dialog that has been written in. It holds until the dialog closes. */
export const reopenAfterReload = (name: Name): void => remember('dialog', { name }, 'sessionStorage');

/** `subject` is the agent to start, or the session to share. */
export const openDialog = (name: Name, subject?: string): void => currentDialog.set({ name, subject });
export const closeDialog = (): void => currentDialog.set(undefined);
