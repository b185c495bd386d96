import { useCallback, useState, useSyncExternalStore } from 'react';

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

const isEmpty = (value: unknown) => value === undefined || value === '' || (Array.isArray(value) && value.length === 0);

export function remember(key: string, value: unknown, area: 'localStorage' | 'sessionStorage' = 'localStorage'): void {
  const empty = isEmpty(value);
  try {
    if (empty) window[area].removeItem(PREFIX + key);
    else window[area].setItem(PREFIX + key, JSON.stringify(value));
  } catch {
    // A value that does not fit leaves no older one behind.
    if (!empty) remember(key, undefined, area);
  }
}

const changes = new EventTarget();
/** Each value with the text that storage had for it. A value that storage refused lives only here. */
const known = new Map<string, { stored: string | null; value: unknown }>();

addEventListener('storage', ({ key, storageArea }) => {
  if (storageArea === localStorage && key?.startsWith(PREFIX))
    changes.dispatchEvent(new Event(key.slice(PREFIX.length)));
});

function storedText(key: string): string | null {
  try {
    return localStorage.getItem(PREFIX + key);
  } catch {
    return null;
  }
}

function current<Value>(key: string): Value | undefined {
  const stored = storedText(key);
  if (known.get(key)?.stored !== stored) known.set(key, { stored, value: recall(key) });
  return known.get(key)?.value as Value | undefined;
}

function publish(key: string, value: unknown): void {
  remember(key, value);
  known.set(key, { stored: storedText(key), value });
  changes.dispatchEvent(new Event(key));
}

/** State that survives a reload, and that all its users share, in every tab. A change counts even after the component has gone. */
export function useRemembered<Value>(key: string, initial: Value) {
  const [empty] = useState(initial);
  const read = () => current<Value>(key) ?? empty;
  const subscribe = useCallback(
    (listener: () => void) => {
      changes.addEventListener(key, listener);
      return () => changes.removeEventListener(key, listener);
    },
    [key],
  );
  const change = (next: Value | ((now: Value) => Value)) =>
    publish(key, next instanceof Function ? next(read()) : next);
  return [useSyncExternalStore(subscribe, read), change] as const;
}

/** Every key that has a value, including those that storage refused. */
export function rememberedKeys(): string[] {
  const keys = [...known].flatMap(([key, { value }]) => (isEmpty(value) ? [] : key));
  try {
    for (const key of Object.keys(localStorage)) if (key.startsWith(PREFIX)) keys.push(key.slice(PREFIX.length));
  } catch {}
  return keys;
}

export function forgetRemembered(isChosen: (key: string) => boolean): void {
  for (const key of rememberedKeys().filter(isChosen)) publish(key, undefined);
}
