import { type HubClient, messageOf } from '@acphub/client';
import { navigate } from '../history.ts';
import { toast } from '../ui/Toasts.tsx';
import { wantsNotifications } from './preferences.ts';

/** Browsers offer neither of these over plain HTTP, except on loopback. */
const canNotify = 'Notification' in window && 'serviceWorker' in navigator;

if (canNotify) navigator.serviceWorker.onmessage = ({ data }) => navigate(data.path);

function obstacle(): string | undefined {
  if (!isSecureContext)
    return 'Notifications need HTTPS. Open the hub at an https:// address: see "On a phone" in its manual.';
  if (canNotify) return undefined;
  return 'standalone' in navigator
    ? 'On an iPhone or iPad, notifications need this page on the Home Screen. Use Share, then Add to Home Screen, and open it from there.'
    : 'This browser offers no notifications here.';
}

const isTurnedOn = () => canNotify && wantsNotifications.get() && Notification.permission === 'granted';

const worker = () => navigator.serviceWorker.register('/notifications.js').then(() => navigator.serviceWorker.ready);

/** This runs again after each sign-in, since a browser may replace its subscription, and a restored hub has none. */
export async function subscribeToPush(client: HubClient): Promise<void> {
  if (!isTurnedOn()) return;
  const [{ pushManager }, { publicKey }] = await Promise.all([worker(), client.request('_acphub/push/key', {})]);
  const subscribe = () => pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: publicKey });
  const subscription = await subscribe().catch(async (error) => {
    // The browser already has a subscription, made with another hub's key.
    if (error.name !== 'InvalidStateError') throw error;
    await (await pushManager.getSubscription())?.unsubscribe();
    return subscribe();
  });
  const { endpoint = '', keys: { p256dh = '', auth = '' } = {} } = subscription.toJSON();
  await client.request('_acphub/push/subscribe', { endpoint, keys: { p256dh, auth } });
}

export async function stopNotifications(client: HubClient): Promise<void> {
  wantsNotifications.set(false);
  const registration = canNotify ? await navigator.serviceWorker.getRegistration() : undefined;
  const subscription = await registration?.pushManager?.getSubscription();
  if (!subscription) return;
  // The reply does not matter: a hub that misses this learns from the push service that the subscription is gone.
  client.call('_acphub/push/unsubscribe', { endpoint: subscription.endpoint }, () => {});
  await subscription.unsubscribe();
}

export async function toggleNotifications(client: HubClient): Promise<void> {
  if (wantsNotifications.get()) return stopNotifications(client);
  const problem = obstacle();
  if (problem) return toast('warning', problem);
  if ((await Notification.requestPermission()) !== 'granted')
    return toast('warning', "The browser blocks this site's notifications. Allow them in its site settings.");
  wantsNotifications.set(true);
  await subscribeToPush(client).catch((error) =>
    toast('warning', `Notifications are on only while this page is open, because push failed: ${messageOf(error)}`),
  );
}

export async function notify(title: string, body: string, path: string): Promise<void> {
  if (!isTurnedOn()) return;
  // The tag makes several tabs, and a push, show one notification between them.
  await (await worker()).showNotification(title, { body, tag: path, icon: '/icon-192.png', data: { path } });
}
