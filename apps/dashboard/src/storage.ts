import type { Person } from '@acphub/client';
import { useEffect, useRef, useState } from 'react';

const PREFIX = 'acphub.';

// Storage may be switched off or full. The page then works as before, and forgets.
export function recall<Value>(
  key: string,
  area: 'localStorage' | 'sessionStorage' = 'localStorage',
): Value | undefined {
  try {
    return JSON.parse(window[area].getItem(PREFIX + key) ?? 'null') ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember(key: string, value: unknown, area: 'localStorage' | 'sessionStorage' = 'localStorage'): void {
  const empty = value === undefined || value === '' || (Array.isArray(value) && value.length === 0);
  try {
    if (empty) window[area].removeItem(PREFIX + key);
    else window[area].setItem(PREFIX + key, JSON.stringify(value));
  } catch {
    // A value that does not fit leaves no older one behind.
    if (!empty) remember(key, undefined, area);
  }
}

const changes = new EventTarget();

addEventListener('storage', ({ key, storageArea }) => {
  const name = storageArea === localStorage && key?.startsWith(PREFIX) && key.slice(PREFIX.length);
  if (name) changes.dispatchEvent(new CustomEvent(name, { detail: recall(name) }));
});

/** State that survives a reload, and that all its users share, in every tab. A change counts even after the component has gone. */
export function useRemembered<Value>(key: string, initial: Value) {
  const [value, setValue] = useState(() => recall<Value>(key) ?? initial);
  const [empty] = useState(initial);
  const latest = useRef(value);
  useEffect(() => {
    function follow(event: Event) {
      latest.current = (event as CustomEvent<Value | null>).detail ?? empty;
      setValue(latest.current);
    }
    changes.addEventListener(key, follow);
    return () => changes.removeEventListener(key, follow);
  }, [key, empty]);
  function change(next: Value | ((now: Value) => Value)) {
    latest.current = next instanceof Function ? next(latest.current) : next;
    remember(key, latest.current);
    changes.dispatchEvent(new CustomEvent(key, { detail: latest.current }));
  }
  return [value, change] as const;
}

const DRAFTS = ['draft', 'images', 'reasons', 'comments', 'landing', 'revision'] as const;

let writer = '';
const suffixOf = ({ id, role }: Person) => (role === 'owner' ? '' : `.${id}`);

/** People may share a browser, and must not see each other's drafts. */
export function keepDraftsAs(person: Person): void {
  writer = suffixOf(person);
}

/** Where something is kept that was written for a session and not yet sent. */
export const draftKey = (kind: (typeof DRAFTS)[number], sessionId: string): string => `${kind}.${sessionId}${writer}`;

/** One session's, or those of all; one guest's, or everybody's. */
export function forgetDrafts(sessionId = '', guest?: Person): void {
  try {
    const starts = DRAFTS.map((kind) => `${PREFIX}${kind}.${sessionId}`);
    for (const key of Object.keys(localStorage))
      if (starts.some((start) => key.startsWith(start)) && key.endsWith(guest ? suffixOf(guest) : ''))
        localStorage.removeItem(key);
  } catch {}
}
