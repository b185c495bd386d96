import {
  atLeast,
  ErrorCode,
  HubError,
  maySee,
  messageOf,
  type Person,
  type PushDevice,
  type SessionSummary,
  withRetry,
} from '@acphub/protocol';
import type { Services } from '../services.ts';
import type { Call } from './notifier.ts';
import type { Post } from './public-https.ts';

const RETRY = { waitMs: [1000, 10_000], background: true };
const TTL_SECONDS = 24 * 3600;
/** Push services want to know whom to contact, and Apple's refuses a local address. */
const NO_CONTACT = 'mailto:acphub@example.com';

type Edges = Pick<Services, 'directory' | 'owner' | 'fleet' | 'log' | 'url'>;

export const dropDevices = ({ directory }: Pick<Services, 'directory'>, unwanted: (device: PushDevice) => boolean) =>
  directory.changePush((settings) => ({
    ...settings,
    devices: settings.devices.filter((device) => !unwanted(device)),
  }));

/** Says whose each device is now, and so of none whose invitation or token has ended. */
export async function holders({ directory, owner, fleet }: Edges): Promise<(device: PushDevice) => Person | undefined> {
  const valid = [...(await directory.invitations()), ...owner.tokens()].filter(
    ({ expiresAt = Infinity }) => expiresAt > Date.now(),
  );
  // In a cluster an owner's token may be another gateway's, which drops its devices when it is revoked.
  return (device) =>
    valid.find(({ id }) => id === device.credential) ??
    (device.owner && fleet ? { id: 'owner', name: owner.name, role: 'owner' } : undefined);
}

/** A way to call the devices of those who may see the session, if there are any. */
export async function pushChannel(edges: Edges, post: (request: Post) => Promise<number>, { id }: SessionSummary) {
  const { directory, log, url } = edges;
  const { keys, devices } = await directory.push();
  if (!keys || devices.length === 0) return [];
  const holderOf = await holders(edges);
  const vapidDetails = { ...keys, subject: url.startsWith('https:') ? url : NO_CONTACT };

  async function send(device: PushDevice, { occasion, text, summary }: Call) {
    const { generateRequestDetails } = await import('web-push');
    const ask = occasion === 'needs_action' ? summary.asks[0]?.id : undefined;
    const payload = JSON.stringify({ text, path: `/sessions/${id}`, ask: ask?.slice(0, 200) });
    const urgency = occasion === 'finished' ? 'normal' : 'high';
    const request = generateRequestDetails(device, payload, { vapidDetails, TTL: TTL_SECONDS, urgency });
    const status = await post(request).catch((error) => error.code ?? messageOf(error));
    if (status === 404 || status === 410)
      return void (await dropDevices(edges, ({ endpoint }) => endpoint === device.endpoint));
    if (status < 300) return;
    // The endpoint is a secret of its own, so it stays out of the log.
    log.warn({ session: id, outcome: status }, 'a push failed');
    if (!(status < 500) || status === 429) throw new HubError(ErrorCode.unavailable, 'The push failed.');
  }

  return [
    async (call: Call) => {
      const called = devices.filter((device) => {
        const person = holderOf(device);
        return person && maySee(person, id) && (call.occasion !== 'needs_action' || atLeast(person, 'approver'));
      });
      // One browser may hold several links.
      const once = new Map(called.map((device) => [device.endpoint, device]));
      await Promise.allSettled([...once.values()].map((device) => withRetry(() => send(device, call), RETRY)));
    },
  ];
}
