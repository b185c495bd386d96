// Which turn and which steps the changes between two snapshots belong to.
import {
  type Changes,
  type Range,
  type SessionEvent,
  type SessionState,
  sameRange,
  stepKeys,
  type Work,
} from '@acphub/protocol';

type Count = (range: Range) => Promise<Changes>;

const runningSubagents = ({ subagents }: SessionState) => subagents.filter(({ status }) => status === 'running').length;
/** How many things go on in the background, and may change files after their turn has ended. */
const lingering = (state: SessionState) => state.backgroundTasks + runningSubagents(state);

/** The running turn is the one that the snapshots are following. */
export const isFollowed = ({ work, turn }: SessionState): boolean =>
  work?.turn !== undefined && work.turn.lingering === undefined && work.turn.id === turn?.id;

export const stepsOf = ({ checklist }: SessionState): Work['steps'] =>
  stepKeys(checklist).map((key, index) => ({ key, status: checklist[index]?.status ?? 'pending' }));

/** Changes whenever a step starts or ends. */
export const progressIn = (steps: Work['steps']): string =>
  JSON.stringify(steps.flatMap(({ key, status }) => (status === 'pending' ? [] : [key, status])));

/** Whether a step, a turn or some of its background work has ended or begun since the latest snapshot. */
export function isSnapshotDue(state: SessionState): boolean {
  const { work } = state;
  if (!work?.turn) return false;
  if (isFollowed(state)) return progressIn(stepsOf(state)) !== progressIn(work.steps);
  return work.turn.lingering === undefined || lingering(state) < work.turn.lingering;
}

/** `worked` says that the agent was at work since the latest snapshot, so that its steps take what has changed. */
async function accountSteps(state: SessionState, id: string, worked: boolean, count: Count): Promise<Work['steps']> {
  const latest = state.work?.total.to ?? id;
  const known = new Map(state.work?.steps.map((step) => [step.key, step]));
  const steps = stepsOf(state).map((step) => ({ ...step, before: known.get(step.key) }));
  // A step that was never seen in progress cannot be told from the one that ended with it.
  const ended = steps.find(({ status, before }) => before?.status === 'in_progress' && status !== 'in_progress');
  const accounted: Work['steps'] = [];
  for (const { before, ...step } of steps) {
    const [was, from] = [before?.status, before?.changes?.from];
    let range: Range | undefined = before?.changes;
    if (worked && was === 'in_progress') range = { from: from ?? latest, to: id };
    else if (worked && step.status === 'completed' && was !== 'completed')
      range = { from: from ?? ended?.before?.changes?.from ?? latest, to: id };
    else if (step.status === 'in_progress' && state.turn) range ??= { from: id, to: id };
    accounted.push({
      ...step,
      changes: !range || sameRange(range, before?.changes) ? before?.changes : await count(range),
    });
  }
  return accounted;
}

/** What a snapshot, taken in this state, adds to the journal. It `opens` the running turn if it is that turn's first. */
export async function account(state: SessionState, id: string, opens: boolean, count: Count): Promise<SessionEvent[]> {
  const { work, turn, lastTurn } = state;
  const open = work?.turn;
  const followed = isFollowed(state);
  const closes = open !== undefined && !followed && (isSnapshotDue(state) || runningSubagents(state) > 0);
  let next: Work['turn'];
  if (followed) next = open;
  else if (turn && opens) next = { id: turn.id, from: id };
  else if (open && !turn && lingering(state) > 0) next = { ...open, lingering: lingering(state) };
  const range = { from: work?.total.from ?? id, to: id };
  const [total, steps, changes] = await Promise.all([
    work && sameRange(work.total, range) ? work.total : count(range),
    accountSteps(state, id, followed || closes, count),
    closes && count({ from: open.from, to: id }),
  ]);
  const partial = work ? work.partial : lastTurn && true;
  const snapshot: SessionEvent = { type: 'snapshot', work: { total, partial, turn: next, steps } };
  if (!open || !changes) return [snapshot];
  const late = open.lingering !== undefined || lastTurn?.outcome.stopReason === 'interrupted' || undefined;
  return [{ type: 'turn_changed', turnId: open.id, changes, late }, snapshot];
}

/** After a snapshot that could not be taken, so that it is not due again. What it would have ended has no changes. */
export function accountLoss(state: SessionState): SessionEvent[] {
  const { work } = state;
  if (!work?.turn) return [];
  const known = new Map(work.steps.map((step) => [step.key, step]));
  const steps = stepsOf(state).map(
    (step) => (known.get(step.key)?.status === step.status && known.get(step.key)) || step,
  );
  return [{ type: 'snapshot', work: { ...work, turn: isFollowed(state) ? work.turn : undefined, steps } }];
}
