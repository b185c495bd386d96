import { Observable } from '@acphub/client';

type Name = 'new' | 'import' | 'search' | 'share' | 'agents' | 'machines' | 'keys';

export const currentDialog = new Observable<{ name: Name; subject?: string } | undefined>(undefined);

/** `subject` is the agent to start, or the session to share. */
export const openDialog = (name: Name, subject?: string): void => currentDialog.set({ name, subject });
export const closeDialog = (): void => currentDialog.set(undefined);
