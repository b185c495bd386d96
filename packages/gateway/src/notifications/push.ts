import { atLeast, maySee, type Person, type PushDevice } from '@acphub/protocol';
import type { Services } from '../services.ts';
import type { Channel, Notification } from './notifier.ts';
import { postWithRetry } from './post-with-retry.ts';
import type { postPublicly } from './public-https.ts';

const TTL_SECONDS = 24 * 3600;
/** Push services want to know whom to contact, and Apple's refuses a local address. */
const NO_CONTACT = 'mailto:acphub@example.com';

type PushServices = Pick<Services, 'directory' | 'owner' | 'roster' | 'log' | 'url'>;

export const dropDevices = ({ directory }: Pick<Services, 'directory'>, unwanted: (device: PushDevice) => boolean) =>
  directory.changePush((settings) => ({
    ...settings,
    devices: settings.devices.filter((device) => !unwanted(device)),
  }));

/** Resolves to a function that gives the person whose device it is, or nothing once their invitation or token has ended. */
export async function deviceHolders({
  directory,
  owner,
  roster,
}: PushServices): Promise<(device: PushDevice) => Person | undefined> {
  const valid = [...(await directory.invitations()), ...owner.tokens()].filter(
    ({ expiresAt = Infinity }) => expiresAt > Date.now(),
  );
  // In a cluster, an owner's token may be known only to another gateway. That one drops its devices when it is revoked.
  const inCluster = roster === undefined;
  return (device) =>
    valid.find(({ id }) => id === device.credential) ??
    (device.owner && inCluster ? { id: 'owner', name: owner.name, role: 'owner' } : undefined);
}

/** Pushes to the devices of those who may see a session. Undefined if no device is subscribed. */
export async function pushChannel(services: PushServices, post: typeof postPublicly): Promise<Channel | undefined> {
  const { directory, log, url } = services;
  const { keys, devices } = await directory.push();
  if (!keys || devices.length === 0) return undefined;
  const holderOf = await deviceHolders(services);
  const vapidDetails = { ...keys, subject: url.startsWith('https:') ? url : NO_CONTACT };

  async function send(device: PushDevice, { occasion, text, summary: { id, asks } }: Notification) {
    const { generateRequestDetails } = await import('web-push');
    const ask = occasion === 'needs_action' ? asks[0]?.id : undefined;
    const payload = JSON.stringify({ text, path: `/sessions/${id}`, ask: ask?.slice(0, 200) });
    const urgency = occasion === 'finished' ? 'normal' : 'high';
    const request = generateRequestDetails(device, payload, { vapidDetails, TTL: TTL_SECONDS, urgency });
    const outcome = await postWithRetry((signal) => post(request, signal), {
      log,
      session: id,
      failure: 'a push failed',
    });
    // The browser has ended its subscription.
    if (outcome === 404 || outcome === 410) await dropDevices(services, ({ endpoint }) => endpoint === device.endpoint);
  }

  return async (notification) => {
    const { occasion, summary } = notification;
    const recipients = devices.filter((device) => {
      const person = holderOf(device);
      return person && maySee(person, summary.id) && (occasion !== 'needs_action' || atLeast(person, 'approver'));
    });
    // One browser may have subscribed with several invitations.
    const byEndpoint = new Map(recipients.map((device) => [device.endpoint, device]));
    await Promise.allSettled([...byEndpoint.values()].map((device) => send(device, notification)));
  };
}
