import { randomBytes } from 'node:crypto';
import { type Author, ErrorCode, HubError } from '@acphub/protocol';
import { hashToken, newToken } from '../access/tokens.ts';
import { dropDevices } from '../notifications/push.ts';
import type { Services } from '../services.ts';
import type { Handlers } from './define.ts';

/** Withdraws what a revoked guest has left waiting. */
async function dismiss({ directory, host }: Pick<Services, 'directory' | 'host'>, personId: string, by: Author) {
  const sessions = await directory.list({ limit: Number.MAX_SAFE_INTEGER });
  const waiting = sessions.filter(({ queued, limited }) => queued > 0 || limited?.retries);
  const results = await Promise.allSettled(
    waiting.map(({ id }) => host.command(id, { type: 'dismiss', personId, by })),
  );
  const missed = waiting.filter((_, index) => results[index]?.status === 'rejected').map(({ id }) => id.slice(0, 8));
  if (missed.length > 0)
    throw new HubError(
      ErrorCode.unavailable,
      `The invitation is revoked, but the queue of ${missed.join(', ')} could not be reached. Check it for their prompts.`,
    );
}

export const invitationMethods = {
  '_acphub/invitations/create': {
    role: 'owner',
    async handle({ expiresInSeconds, ...grant }, { directory, url, owner }) {
      if (['owner', owner.name.toLowerCase()].includes(grant.name.toLowerCase()))
        throw new HubError(
          ErrorCode.invalidParams,
          `A guest named "${grant.name}" would be taken for the owner. Choose another name.`,
        );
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
    async handle({ id }, { directory, host, connection, owner, disconnect, respond }) {
      if (owner.revoke(id)) {
        await dropDevices({ directory }, ({ credential }) => credential === id);
        // The caller may be one of those who used it.
        respond({});
        return disconnect(id);
      }
      if (await directory.revoke(id)) return dismiss({ directory, host }, id, connection.author);
      throw new HubError(ErrorCode.notFound, `There is no invitation "${id}". List the invitations to see their ids.`);
    },
  },
} satisfies Partial<Handlers>;
