import { duration, Observable } from '@acphub/client';
import { useSyncExternalStore } from 'react';
import { ago } from '../format.ts';
import { useHub } from '../hub/context.ts';

// One clock for the page. A label renders again only when its own text changes.
const now = new Observable(Date.now());
setInterval(() => now.set(Date.now()), 1000);

export function Elapsed({ since }: { since: number }) {
  const text = useSyncExternalStore(now.subscribe, () => duration(now.get() - since));
  // Without a link, nobody knows whether the turn is still running.
  return useHub().online && <span className="figure">{text}</span>;
}

export function Ago({ at }: { at: number }) {
  return <span className="figure">{useSyncExternalStore(now.subscribe, () => ago(now.get() - at))}</span>;
}
