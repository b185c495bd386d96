// Finding, bringing in and taking out conversations.
import { isCall, readHistory, restored, type SessionEvent } from '@acphub/protocol';
import type { Handlers } from './define.ts';
import { withFreeName } from './naming.ts';

export const libraryMethods = {
  '_acphub/search': {
    role: 'viewer',
    handle: (query, { search, connection }) =>
      search.find({ ...query, sessionId: query.sessionId ?? connection.person.sessionId }),
  },

  '_acphub/export': {
    role: 'viewer',
    async handle({ sessionId, after, through, whole }, { journal }) {
      const events: SessionEvent[] = [];
      const { value: slice } = await readHistory(journal, sessionId, after, through).next();
      for (const event of slice?.events ?? []) {
        const attached = whole && isCall(event) && event.whole !== undefined;
        events.push(attached ? await restored(journal, sessionId, event) : event);
        // A call that had to be shortened is large, so a response has one at most.
        if (attached) break;
      }
      return { after, events };
    },
  },

  '_acphub/imports/list': {
    role: 'approver',
    hubWide: true,
    handle: ({ worker }, { host, connection }) => host.conversations(worker, connection.caller),
  },

  '_acphub/imports/adopt': {
    role: 'approver',
    hubWide: true,
    handle: ({ name, ...conversation }, { host, connection }) =>
      withFreeName(connection, { name }, async () => {
        const sessionId = await host.adopt(conversation, connection.author, connection.caller);
        if (name) await host.command(sessionId, { type: 'rename', title: name, by: connection.author });
        return { sessionId };
      }),
  },
} satisfies Partial<Handlers>;
