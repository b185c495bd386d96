/** What `keyCode` is for a key that an input method has taken. */
const TAKEN_BY_IME = 229;

/** Keeps the keys that belong to an input method from every field's handlers. */
export function guardComposition(): void {
  function onKeyDown(event: KeyboardEvent) {
    // Safari ends the composition before the key that ended it arrives, so there `isComposing` is already false.
    if (!event.isComposing && event.keyCode !== TAKEN_BY_IME) return;
    event.stopPropagation();
    // The key has done its work, and must not also submit a form or close a dialog.
    if (!event.isComposing && (event.key === 'Enter' || event.key === 'Escape')) event.preventDefault();
  }
  addEventListener('keydown', onKeyDown, { capture: true });
}
