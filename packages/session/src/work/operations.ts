import type { Sender, WorkOperation, WorkParams, WorkResult } from '@acphub/protocol';
import { matchFiles, withHome } from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import { archive, relocate, unarchive } from '../library/shelving.ts';
import type { SessionRegistry } from '../runtime/session-registry.ts';
import type { SessionSpec } from '../spec.ts';
import { handOver, landSession } from './landing.ts';
import { placeOf } from './place.ts';
import { listChanges } from './review.ts';
import { undo } from './undo.ts';

export type WorkOperations = {
  [Name in WorkOperation]: (spec: SessionSpec, params: WorkParams<Name>, sender: Sender) => Promise<WorkResult<Name>>;
};

export const workOperations = (edges: SessionEdges, sessions: SessionRegistry): WorkOperations => ({
  async turns({ id: sessionId }) {
    await sessions.settleWork(sessionId, () => false);
    const turns = await edges.ledgers.read(sessionId);
    return {
      turns: turns.map(({ number, id, title, changes, undo }) => ({
        number,
        id,
        title,
        changes,
        undone: undo && true,
      })),
    };
  },

  changes: (spec, params) => listChanges(edges, sessions, spec, params),

  fileDiff: async (spec, { range, path }) =>
    edges.snapshots.compare(await placeOf(edges, spec), range, (comparison) => comparison.fileDiff(path)),

  patch: async (spec, { range, offset }) =>
    edges.snapshots.compare(await placeOf(edges, spec), range, (comparison) => comparison.patch(offset)),

  undo: ({ id }, params, { by }) =>
    sessions.use(id, (session) => undo(edges, session, () => sessions.live, params, by)),

  async land({ id }, params, sender) {
    const landing = await sessions.use(id, (session, signal) =>
      landSession(edges, session, sessions.live, params, sender, signal),
    );
    return handOver(sessions, id, landing, params, sender);
  },

  archive: ({ id }, { archived }, { by }) => (archived ? archive : unarchive)(edges, sessions, id, by),

  relocate: ({ id }, { cwd }, { by }) => relocate(edges, sessions, id, withHome(cwd), by),

  files: async (spec, { query }) => ({ paths: await matchFiles(spec.cwd, (await placeOf(edges, spec)).env, query) }),
});
