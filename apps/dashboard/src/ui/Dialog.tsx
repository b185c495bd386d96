import { X } from 'lucide-react';
import { type ReactNode, useEffectEvent, useId, useLayoutEffect, useRef } from 'react';
import { trackDialog } from '../history.ts';
import { IconButton } from './IconButton.tsx';

export interface Closable {
  onClose(): void;
}

/** A modal that is open while it is rendered. Focus starts on the element marked `data-autofocus`. */
export function Dialog({ title, onClose, children }: Closable & { title: string; children: ReactNode }) {
  const ref = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>('[data-autofocus]')?.focus();
    // Closing it, rather than only removing it, returns the focus to where it was.
    return () => dialog?.close();
  }, []);
  const close = useEffectEvent(onClose);
  useLayoutEffect(() => trackDialog(() => close()), []);
  return (
    <dialog ref={ref} className="dialog" aria-labelledby={titleId} closedby="any" onCancel={onClose}>
      <header>
        <h2 id={titleId}>{title}</h2>
        <IconButton icon={X} label="Close" onClick={onClose} />
      </header>
      {children}
    </dialog>
  );
}
