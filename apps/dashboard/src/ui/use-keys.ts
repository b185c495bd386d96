import { useEffect, useEffectEvent } from 'react';

export const isTyping = ({ target }: Event): boolean =>
  target instanceof Element && target.matches('input, textarea, select');

/** Single-key shortcuts. They are off while someone types or a dialog is open. */
export function useKeys(bindings: Record<string, (() => void) | false | undefined>): void {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const action = bindings[event.key];
    if (!action || isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    if (document.querySelector('dialog[open]')) return;
    event.preventDefault();
    action();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKey(event);
    addEventListener('keydown', listener);
    return () => removeEventListener('keydown', listener);
  }, []);
}

/** Moves the focus to the next or the previous element that matches, going round at the ends. */
export function stepFocus(selector: string, step: 1 | -1): void {
  const elements = [...document.querySelectorAll<HTMLElement>(selector)];
  const current = elements.findIndex((element) => element.contains(document.activeElement));
  elements.at(current < 0 && step < 0 ? -1 : (current + step) % elements.length)?.focus();
}
