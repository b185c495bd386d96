import { useCallback, useState } from 'react';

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

/** State that survives a reload. */
export function useRemembered<Value>(key: string, initial: Value) {
  const [value, setValue] = useState(() => recall<Value>(key) ?? initial);
  const change = useCallback(
    (next: Value) => {
      remember(key, next);
      setValue(next);
    },
    [key],
  );
  return [value, change] as const;
}
