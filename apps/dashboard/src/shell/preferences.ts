import { Observable } from '@acphub/client';
import { recall, remember } from '../storage.ts';

function preference<Value>(key: string, initial: Value): Observable<Value> {
  const observable = new Observable(recall<Value>(key) ?? initial);
  observable.subscribe((value) => remember(key, value));
  return observable;
}

export const THEMES = ['system', 'light', 'dark'] as const;
export const theme = preference<(typeof THEMES)[number]>('theme', 'system');
export const wantsNotifications = preference('notifications', false);

function applyTheme() {
  document.documentElement.dataset.theme = theme.get();
}

applyTheme();
theme.subscribe(applyTheme);
