import { setTimeout as sleep } from 'node:timers/promises';
import type { Watcher } from '@acphub/protocol';
import {
  type Directory,
  fitsQuery,
  isInFolder,
  type ListQuery,
  maySee,
  type Person,
  type SessionSummary,
} from '@acphub/protocol';
import type { OverviewEntry } from '@acphub/protocol/methods';
import type { Connection } from '../transport/client-connection.ts';

/** The first change goes out at once; later ones are gathered for this long. */
const GATHER_MS = 100;
const RETRY_MS = 1000;

export async function listFor(directory: Directory, person: Person, query: ListQuery): Promise<SessionSummary[]> {
  if (person.sessionId === undefined) return directory.list(query);
  const only = await directory.get(person.sessionId);
  return only && !query.after && fitsQuery(only, query) ? [only] : [];
}

const namesOf = (watchers: Watcher[]) => [...new Set(watchers.flatMap(({ name, looks }) => (looks ? name : [])))];

export const withPresence = (directory: Directory, summaries: SessionSummary[]): Promise<OverviewEntry[]> =>
  Promise.all(
    summaries.map(async (summary) => ({ ...summary, attached: namesOf(await directory.presence(summary.id)) })),
  );

/** Gathers changes from now on. They are sent, each session in its latest state, once the returned function is called. */
export function watchOverview(connection: Connection, { cwd, aliases = [] }: ListQuery): () => void {
  const { directory, log } = connection.services;
  const changed = new Set<string>();
  let sending = true;

  async function sendLatest(ids: string[]) {
    const summaries = await Promise.all(ids.map((id) => directory.get(id)));
    const wanted = summaries.map((summary) =>
      summary && !summary.archived && (!cwd || isInFolder(summary, [cwd, ...aliases])) ? summary : undefined,
    );
    const sessions = await withPresence(
      directory,
      wanted.flatMap((summary) => (summary?.listed ? summary : [])),
    );
    const removed = ids.filter((_, index) => !wanted[index]);
    if (sessions.length + removed.length > 0) connection.notify('_acphub/sessions/changed', { sessions, removed });
  }

  async function send() {
    sending = true;
    while (changed.size > 0 && connection.writer.open) {
      const ids = [...changed];
      changed.clear();
      await sendLatest(ids).catch((err) => {
        log.warn({ err }, 'could not send the overview, and will try again');
        for (const id of ids) changed.add(id);
        return sleep(RETRY_MS);
      });
      await Promise.all([sleep(GATHER_MS), connection.writer.ready()]);
    }
    sending = false;
  }

  const unwatch = directory.watch((change) => {
    if (change.type === 'invitation_revoked') return;
    const id = change.type === 'session' ? change.summary.id : change.id;
    if (!maySee(connection.person, id)) return;
    changed.add(id);
    if (!sending) send();
  });
  connection.onGone(unwatch);
  return send;
}
