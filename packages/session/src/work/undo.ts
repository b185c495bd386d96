import { join, resolve } from 'node:path';
import { type Author, counted, listed, remark, type UndoPlan, type WorkParams } from '@acphub/protocol';
import { findRepository, type Reversal, refusal, reverse } from '@acphub/workspace';
import type { SessionEdges } from '../edges.ts';
import type { LiveSession } from '../runtime/live-session.ts';
import { type LedgerTurn, numbered } from './ledger.ts';
import { noteFor } from './notes.ts';
import { assertNobodyWorksIn, placeOf } from './place.ts';
import { isShared, noSnapshots } from './review.ts';

function chooseTurn(turns: LedgerTurn[], { turn: number, redo }: WorkParams<'undo'>): LedgerTurn | undefined {
  if (number !== undefined) return numbered(turns, number, 'turn');
  if (!redo) return turns.findLast(({ changes, undo }) => changes?.files && !undo);
  return turns.filter(({ undo }) => undo).sort((a, b) => (b.undo?.seq ?? 0) - (a.undo?.seq ?? 0))[0];
}

/** Undoes a turn, or redoes one. `live` gives all the sessions that have an actor. */
export async function undo(
  edges: SessionEdges,
  session: LiveSession,
  live: () => LiveSession[],
  params: WorkParams<'undo'>,
  by: Author,
): Promise<UndoPlan> {
  const { spec } = session;
  const { redo, preview, confirm } = params;
  session.assertBetweenTurns();
  assertNobodyWorksIn(spec.cwd, live());
  await session.settleWork();
  if (!session.state.work) throw await noSnapshots(edges, spec, 'this session');
  const turn = chooseTurn(await edges.ledgers.read(spec.id), params);
  if (!turn)
    throw refusal(redo ? 'No turn is undone, so there is nothing to redo.' : 'No turn has changes left to undo.');
  const { number, id: turnId } = turn;
  if (Boolean(redo) !== Boolean(turn.undo))
    throw refusal(`Turn ${number} is ${redo ? 'not undone' : 'undone already'}.`);
  const range = turn.undo?.changes ?? turn.changes;
  if (!range) throw await noSnapshots(edges, spec, `turn ${number}`);
  if (!redo && range.files === 0) throw refusal(`Turn ${number} changed no file that snapshots have.`);

  const place = await placeOf(edges, spec);
  const { root = spec.cwd, prefix = '' } = (await findRepository(spec.cwd, place.env)) ?? {};
  // Agents may name the folder as the session does, or by its real path.
  const edited = new Set([...turn.edited].map((path) => resolve(spec.cwd, path)));
  const isEdited = (path: string) =>
    edited.has(join(root, path)) || edited.has(join(spec.cwd, path.slice(prefix.length)));
  const doubtful = !redo && (turn.late || (await isShared(edges, spec)));
  const unexplainedIn = ({ files, skipped }: Reversal) =>
    doubtful || skipped.some(({ reason }) => reason === 'ignored')
      ? files.flatMap(({ path, oldPath = path }) => (isEdited(path) || isEdited(oldPath) ? [] : path))
      : [];

  const reversal = await reverse(edges.snapshots, place, range, (planned) => {
    if (preview) return false;
    assertNobodyWorksIn(spec.cwd, live());
    if (confirm === undefined) return unexplainedIn(planned).length === 0;
    if (confirm === planned.token) return true;
    throw refusal('The files have changed since that preview, so nothing was done. Look at it again.');
  });
  const { files, conflicts, skipped, token, made } = reversal;
  if (made) {
    const names =
      listed(
        files.map(({ path, oldPath }) => (oldPath ? `${oldPath} → ${path}` : path)),
        30,
      ) || 'no file';
    const note = redo
      ? `The user has brought back the file changes of your turn "${turn.title}", which had been undone.`
      : `The user has undone the file changes of your turn "${turn.title}". Do not make them again unless asked.`;
    await session.record([
      { type: 'turn_reversed', turnId, changes: await edges.snapshots.count(place, made), redo, by },
      remark(
        'info',
        `${by.name} ${redo ? 'redid' : 'undid'} turn ${number}, in ${counted(files.length, 'file')}`,
        names,
      ),
      noteFor(session.state, `${note} Read these again before you rely on them: ${names}.`),
    ]);
    await session.settleWork(true);
  }
  return {
    turn: number,
    files,
    conflicts,
    unexplained: unexplainedIn(reversal),
    skipped,
    token,
    done: made !== undefined,
  };
}
