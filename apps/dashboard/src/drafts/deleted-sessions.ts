import { ErrorCode, type HubClient, maySee } from '@acphub/client';
import { recall, remember } from '../storage.ts';
import { forgetDrafts, sessionsWithDrafts } from './drafts.ts';

interface Origins {
  /** The store of the hub that this browser last reached. */
  latest?: string;
  /** The store that each session with a draft was in. */
  bySession: Record<string, string>;
}

/** Two homes may be served in turn at one address, and neither has the other's sessions. */
function sessionsWithDraftsIn(journal = ''): string[] {
  const { latest = journal, bySession: known } = recall<Origins>('origins') ?? { bySession: {} };
  const origins = [...sessionsWithDrafts()].map((id) => [id, known[id] ?? latest] as const);
  remember('origins', { latest: journal, bySession: Object.fromEntries(origins) });
  return origins.flatMap(([id, origin]) => (origin === journal ? id : []));
}

/** Removes a session's drafts when it is deleted, or on the next connection if the page was not there to hear of that. */
export function forgetDraftsOfDeletedSessions(client: HubClient): void {
  function forgetIfDeleted(sessionId: string) {
    client.call('_acphub/state', { sessionId }, ({ error }) => {
      const { person } = client.status.get();
      // The hub gives the same answer for a session that this person's link does not cover.
      if (error?.code === ErrorCode.notFound && person && maySee(person, sessionId)) void forgetDrafts(sessionId);
    });
  }
  client.addFollower({
    async follow() {
      const { state, journal } = await client.status.until(({ state }) => state !== 'connecting');
      if (state === 'open') for (const id of sessionsWithDraftsIn(journal)) forgetIfDeleted(id);
    },
    keepsTrying: () => false,
    receive({ method, params }) {
      if (method === '_acphub/detached') void forgetDrafts(params.sessionId);
      // A session also leaves the overview when it is archived.
      if (method === '_acphub/sessions/changed')
        for (const id of params.removed) if (sessionsWithDrafts().has(id)) forgetIfDeleted(id);
    },
    end() {},
  });
}
