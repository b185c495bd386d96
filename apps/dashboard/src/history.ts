// An open dialog has an entry of its own in the browser's history, so that Back closes it and stays on the page.
import { navigate as setAddress } from 'wouter/use-browser-location';

/** For each open dialog, the function that closes it. */
const dialogs = new Set<() => void>();
/** Defined while this module's own `history.back()` is under way. A change to the history would race with it. */
let postponed: (() => void)[] | undefined;

export const isAtDialogEntry = (): boolean => history.state?.dialog === true;

/** Adds the entry if a dialog is open without one, and steps off it if its dialog has gone. */
export function syncDialogEntry(): void {
  if (postponed || dialogs.size > 0 === isAtDialogEntry()) return;
  if (dialogs.size > 0) history.pushState({ dialog: true }, '');
  else {
    postponed = [];
    history.back();
  }
}

/** Returns the function to call once the dialog has gone. */
export function trackDialog(close: () => void): () => void {
  dialogs.add(close);
  syncDialogEntry();
  return () => {
    dialogs.delete(close);
    // Not at once: a dialog that takes this one's place in the same render takes over its entry.
    queueMicrotask(syncDialogEntry);
  };
}

function closeDialogs() {
  for (const close of dialogs) close();
  dialogs.clear();
}

/** Goes to an address in place of any open dialog. With `replace` it only corrects the address, and a dialog stays. */
export function navigate(to: string, { replace = false } = {}): void {
  if (postponed) postponed.push(() => navigate(to, { replace }));
  else if (replace) setAddress(to, { replace, state: history.state });
  else {
    closeDialogs();
    if (new URL(to, location.href).href !== location.href) setAddress(to, { replace: isAtDialogEntry() });
    syncDialogEntry();
  }
}

addEventListener('popstate', () => {
  const navigations = postponed;
  postponed = undefined;
  if (navigations) for (const resume of navigations) resume();
  else closeDialogs();
  syncDialogEntry();
});
