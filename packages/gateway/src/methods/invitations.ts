import { randomBytes } from 'node:crypto';
import { ErrorCode, HubError } from '@acphub/protocol';
import { hashToken, newToken } from '../access/tokens.ts';
import type { Handlers } from './define.ts';

export const invitationMethods = {
  '_acphub/invitations/create': {
    role: 'owner',
    async handle({ expiresInSeconds, ...grant }, { directory, url }) {
      const createdAt = Date.now();
      const invitation = {
        id: randomBytes(6).toString('hex'),
        ...grant,
        createdAt,
        expiresAt: createdAt + expiresInSeconds * 1000,
      };
      const token = newToken();
      await directory.invite(invitation, hashToken(token));
      // A fragment never leaves the browser, so it is in no request and no log.
      return {
        invitation,
        token,
        url: `${url}/${grant.sessionId ? `sessions/${grant.sessionId}` : ''}#token=${token}`,
      };
    },
  },

  '_acphub/tokens/create': { role: 'owner', handle: ({ name }, { owner }) => owner.issue(name) },

  '_acphub/invitations/list': {
    role: 'owner',
    handle: async (_, { directory, owner }) => ({
      invitations: [...(await directory.invitations()), ...owner.tokens()],
    }),
  },

  '_acphub/invitations/revoke': {
    role: 'owner',
    async handle({ id }, { directory, owner, disconnect, respond }) {
      if (owner.revoke(id)) {
        // The caller may be one of those who used it.
        respond({});
        return disconnect(id);
      }
      if (await directory.revoke(id)) return;
      throw new HubError(ErrorCode.notFound, `There is no invitation "${id}". List the invitations to see their ids.`);
    },
  },
} satisfies Partial<Handlers>;
