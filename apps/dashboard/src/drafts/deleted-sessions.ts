import { ErrorCode, type HubClient, maySee } from '@acphub/client';
import { forgetDrafts, sessionsWithDrafts } from './drafts.ts';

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
    follow() {
      for (const id of sessionsWithDrafts()) forgetIfDeleted(id);
    },
    receive({ method, params }) {
      if (method === '_acphub/detached') void forgetDrafts(params.sessionId);
      // A session also leaves the overview when it is archived.
      if (method === '_acphub/sessions/changed')
        for (const id of params.removed) if (sessionsWithDrafts().has(id)) forgetIfDeleted(id);
    },
    end() {},
  });
}
