import { ErrorCode, HubError } from '@acphub/protocol';
import { isPublicHttps } from '../notifications/public-https.ts';
import { deviceHolders, dropDevices } from '../notifications/push.ts';
import type { Handlers } from './define.ts';

const DEVICES = { each: 10, all: 400 };

export const pushMethods = {
  '_acphub/push/key': {
    role: 'viewer',
    async handle(_, { directory }) {
      const made = (await directory.push()).keys ?? (await import('web-push')).generateVAPIDKeys();
      const { keys = made } = await directory.changePush((settings) => ({ keys: made, ...settings }));
      return { publicKey: keys.publicKey };
    },
  },

  '_acphub/push/subscribe': {
    role: 'viewer',
    async handle({ endpoint, keys }, context) {
      if (!isPublicHttps(endpoint))
        throw new HubError(
          ErrorCode.invalidParams,
          'The hub pushes only to public HTTPS addresses. Use a browser whose push service has one.',
        );
      const { credential, person } = context.connection;
      const holderOf = await deviceHolders(context);
      await context.directory.changePush((settings) => {
        const valid = settings.devices.filter(holderOf);
        const others = valid.filter((device) => device.credential !== credential);
        const own = valid.filter((device) => device.credential === credential && device.endpoint !== endpoint);
        if (others.length >= DEVICES.all)
          throw new HubError(
            ErrorCode.overloaded,
            `This hub notifies ${DEVICES.all} devices already. Revoke invitations that are not needed.`,
          );
        const device = { credential, owner: person.role === 'owner', endpoint, keys };
        return { ...settings, devices: [...others, ...[...own, device].slice(-DEVICES.each)] };
      });
    },
  },

  '_acphub/push/unsubscribe': {
    role: 'viewer',
    // This needs no check of whose device it is: only the browser itself knows its endpoint.
    handle: async ({ endpoint }, context) =>
      void (await dropDevices(context, (device) => device.endpoint === endpoint)),
  },
} satisfies Partial<Handlers>;
