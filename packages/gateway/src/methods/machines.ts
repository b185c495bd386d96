// The machines that run sessions, and moving sessions between them.
import { ErrorCode, HubError } from '@acphub/protocol';
import type { Services } from '../services.ts';
import { command } from './command.ts';
import type { Handlers } from './define.ts';
import { assertMakerOrOwner } from './permissions.ts';

function rosterOf({ roster }: Pick<Services, 'roster'>) {
  if (roster) return roster;
  throw new HubError(
    ErrorCode.invalidParams,
    "This hub is a cluster's gateway, whose workers come and go through NATS. Use `acphub worker --nats`.",
  );
}

export const machineMethods = {
  '_acphub/workers': {
    role: 'approver',
    hubWide: true,
    handle: async (_, { fleet }) => ({ workers: await fleet.workers() }),
  },

  '_acphub/workers/drain': { role: 'owner', handle: ({ name, draining }, { fleet }) => fleet.drain(name, draining) },

  '_acphub/workers/invite': {
    role: 'owner',
    handle({ name, expiresInSeconds }, context) {
      const { token, expiresAt } = rosterOf(context).invite(name, expiresInSeconds * 1000);
      return { url: `${context.url}/#join=${name}.${token}`, expiresAt };
    },
  },

  '_acphub/workers/add': {
    role: 'owner',
    handle: ({ name, ssh, ...settings }, context) =>
      rosterOf(context).addThroughSsh(name, ssh, settings, context.connection.caller.env),
  },

  '_acphub/workers/remove': {
    role: 'owner',
    async handle({ name }, context) {
      const wasAway = (await context.fleet.workers()).some((each) => each.name === name && each.state === 'away');
      rosterOf(context).remove(name);
      const sessions = await context.directory.list({ limit: Number.MAX_SAFE_INTEGER });
      return { sessions: sessions.filter(({ worker }) => worker === name).length, wasAway };
    },
  },

  '_acphub/move': {
    role: 'approver',
    hubWide: true,
    async handle({ sessionId, to: wanted, wait }, context) {
      const { fleet, connection, release } = context;
      await assertMakerOrOwner(context, sessionId, 'move');
      const { to, done } = await fleet.move(sessionId, wanted, connection.author, connection.callerWithProgress());
      release();
      // A caller that does not wait finds the reason for a failed move in the session's history.
      if (wait) await done;
      else done.catch(() => {});
      return { to };
    },
  },

  '_acphub/move/cancel': {
    role: 'approver',
    hubWide: true,
    async handle({ sessionId }, context) {
      await assertMakerOrOwner(context, sessionId, 'move');
      const { move } = (await context.feeds.current(sessionId)).state;
      if (!move) throw new HubError(ErrorCode.conflict, 'The session is not waiting to move.');
      await command(context, sessionId, { type: 'call_off_move', moveId: move.id });
    },
  },
} satisfies Partial<Handlers>;
