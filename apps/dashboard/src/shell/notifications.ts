import { navigate } from 'wouter/use-browser-location';
import { toast } from '../ui/Toasts.tsx';
import { wantsNotifications } from './preferences.ts';

/** Browsers offer neither of these over plain HTTP, except on loopback. */
export const canNotify = 'Notification' in window && 'serviceWorker' in navigator;

if (canNotify) navigator.serviceWorker.onmessage = ({ data }) => navigate(data.path);

export async function toggleNotifications(): Promise<void> {
  if (wantsNotifications.get()) return wantsNotifications.set(false);
  if ((await Notification.requestPermission()) === 'granted') wantsNotifications.set(true);
  else toast('warning', "The browser blocks this site's notifications. Allow them in its site settings.");
}

export async function notify(title: string, body: string, path: string): Promise<void> {
  if (!canNotify || !wantsNotifications.get() || Notification.permission !== 'granted') return;
  await navigator.serviceWorker.register('/notifications.js');
  const worker = await navigator.serviceWorker.ready;
  // The tag makes several tabs show one notification between them.
  await worker.showNotification(title, { body, tag: `${path} ${body}`, icon: '/icon-192.png', data: { path } });
}
