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
  try {
    // Removed first, so that a value which does not fit leaves no older one behind.
    window[area].removeItem(PREFIX + key);
    const empty = value === undefined || value === '' || (Array.isArray(value) && value.length === 0);
    if (!empty) window[area].setItem(PREFIX + key, JSON.stringify(value));
  } catch {}
}

const changes = new EventTarget();

/** State that survives a reload, and that all its users in a tab share. A change counts even after the component has gone. */
export function useRemembered<Value>(key: string, initial: Value) {
  const [value, setValue] = useState(() => recall<Value>(key) ?? initial);
  const latest = useRef(value);
  useEffect(() => {
    function follow(event: Event) {
      latest.current = (event as CustomEvent<Value>).detail;
      setValue(latest.current);
    }
    changes.addEventListener(key, follow);
    return () => changes.removeEventListener(key, follow);
  }, [key]);
  function change(next: Value | ((now: Value) => Value)) {
    latest.current = next instanceof Function ? next(latest.current) : next;
    remember(key, latest.current);
    changes.dispatchEvent(new CustomEvent(key, { detail: latest.current }));
  }
  return [value, change] as const;
}

const DRAFTS = ['draft', 'images', 'reasons', 'comments', 'revision'] as const;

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
