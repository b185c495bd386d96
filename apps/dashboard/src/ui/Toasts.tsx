import { Observable } from '@acphub/client';
import { X } from 'lucide-react';
import { useObservable } from '../hub/context.ts';
import { IconButton } from './IconButton.tsx';

const SHOWN_MS = 8000;
const MAX_SHOWN = 3;

const toasts = new Observable<{ id: number; severity: string; text: string }[]>([]);
let nextId = 0;

const dismiss = (id: number) => toasts.set(toasts.get().filter((each) => each.id !== id));

export function toast(severity: string, text: string): void {
  const id = nextId++;
  toasts.set([...toasts.get().filter((each) => each.text !== text), { id, severity, text }].slice(-MAX_SHOWN));
  setTimeout(() => dismiss(id), SHOWN_MS);
}

export function Toasts() {
  return (
    <div className="toasts" aria-live="polite">
      {useObservable(toasts).map(({ id, severity, text }) => (
        <div key={id} className="toast" data-severity={severity}>
          <p>{text}</p>
          <IconButton icon={X} label="Dismiss" onClick={() => dismiss(id)} />
        </div>
      ))}
    </div>
  );
}
