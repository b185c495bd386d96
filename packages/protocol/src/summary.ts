import { askTitle } from './asks.ts';
import { activeStep, doneIn, wordingOf } from './checklist.ts';
import type { UsageLimit } from './events.ts';
import type { Author } from './people.ts';
import { heldPrompts } from './queue.ts';
import { backgroundWork, hasBackgroundWork, type SessionState } from './state.ts';
import { headline } from './text.ts';
import { hasChanges, type Tally } from './work.ts';

export type Status =
  | 'needs_action'
  | 'working'
  | 'background'
  | 'idle'
  | 'asleep'
  | 'interrupted'
  | 'failed'
  /** The session's worker is lost. Its history can be read, and it goes on when the worker is back. */
  | 'unreachable';

export const isBusy = (status: Status): boolean =>
  status === 'working' || status === 'background' || status === 'needs_action';

export interface Worktree {
  /** The folder that the session was asked for. */
  project: string;
  /** If the project is on another machine: that machine, and the same folder in this one's copy of the repository. */
  away?: { from: string; mirror: string };
  root: string;
  branch: string;
  /** The local branch that it began from, and lands on. */
  base?: string;
  /** The latest squash: its commit on the base, and the commit of `branch` that it stands for. */
  squashed?: { commit: string; tip: string };
  /** The branch or remote that it last went to, as which commit, and the snapshot of what went. */
  landed?: { into: string; commit?: string; snapshot?: string };
}

export type Maker = Pick<Author, 'id' | 'name'>;

/** What and where a session is, which may be shown to anyone who can see it. */
export interface SessionIdentity {
  id: string;
  agent: string;
  cwd: string;
  createdAt: number;
  worktree?: Worktree;
  /** The worker that runs it, unless the hub's own machine does. */
  worker?: string;
  /** Absent for a session that version 0.1.0 made. */
  createdBy?: Maker;
}

/** A session at a glance, as lists and the overview show it. */
export interface SessionSummary extends SessionIdentity {
  name: string;
  /** The project's path with links followed, if that is not the path that was given. */
  realProject?: string;
  status: Status;
  /** The checklist entry in progress, or why the agent waits for its model. */
  step?: string;
  /** Absent once a turn has begun after the checklist was finished, until the agent changes the list. */
  progress?: { done: number; total: number };
  cost?: { amount: number; currency: string };
  /** The agent's own id for the conversation. */
  conversationId?: string;
  queued: number;
  /** How many of those are held. */
  held?: number;
  /** Until when a usage limit holds it up, and whether it goes on by itself then. */
  limited?: { until: number; retries: boolean };
  limits?: UsageLimit[];
  /** What goes on in the background. */
  background?: string[];
  asks: { id: string; title: string }[];
  turnStartedAt?: number;
  lastTurn?: { id: string; stopReason: string; error?: string };
  updatedAt: number;
  /** All that has changed in its folder since its first snapshot. */
  changes?: Tally;
  /** The branch or remote on which all those changes have landed. */
  landedOn?: string;
  archived?: boolean;
  /** The machine that it is moving to. */
  movingTo?: string;
  /** False until the session is prompted or named, or has a worktree: editors create many that are never used. */
  listed: boolean;
}

/** The name that a session gets when a person gives it this one. */
export const givenName = (wanted: string): string => headline(wanted, 200);

export function statusOf(state: SessionState): Status {
  if (state.asks.length > 0) return 'needs_action';
  if (state.turn) return 'working';
  if (hasBackgroundWork(state)) return 'background';
  const stopReason = state.lastTurn?.outcome.stopReason;
  if (stopReason === 'failed' || stopReason === 'interrupted') return stopReason;
  return state.awake ? 'idle' : 'asleep';
}

export function summarize(identity: SessionIdentity, state: SessionState): SessionSummary {
  const { id, agent, cwd, createdAt, worktree, worker, createdBy } = identity;
  const { turn, lastTurn } = state;
  const checklist = state.checklistIsPast ? [] : state.checklist;
  const until = turn ? undefined : lastTurn?.outcome.error?.resetsAt;
  const background = turn ? [] : backgroundWork(state);
  const total = state.work?.total;
  const active = activeStep(checklist);
  return {
    id,
    name: state.title ?? 'New session',
    agent,
    cwd,
    worktree,
    worker,
    createdBy,
    conversationId: state.memory?.fork ? undefined : state.memory?.conversationId,
    status: statusOf(state),
    step: turn?.waiting ?? (active && headline(wordingOf(active), 200)),
    progress: checklist.length > 0 ? { done: doneIn(checklist), total: checklist.length } : undefined,
    cost: state.usage?.cost ?? undefined,
    queued: state.queue.length,
    held: heldPrompts(state).length || undefined,
    limited: until ? { until, retries: state.retry !== undefined } : undefined,
    limits: state.limits,
    background: background.length > 0 ? background.slice(0, 4).map((name) => headline(name, 80)) : undefined,
    asks: state.asks.map((ask) => ({ id: ask.id, title: headline(askTitle(ask), 200) })),
    turnStartedAt: turn?.startedAt,
    lastTurn: lastTurn && {
      id: lastTurn.id,
      stopReason: lastTurn.outcome.stopReason,
      error: lastTurn.outcome.error && headline(lastTurn.outcome.error.message, 300),
    },
    createdAt,
    updatedAt: Math.max(createdAt, turn?.startedAt ?? lastTurn?.endedAt ?? 0),
    changes:
      total && hasChanges(total) ? { files: total.files, added: total.added, removed: total.removed } : undefined,
    landedOn: worktree?.landed?.snapshot === total?.to ? worktree?.landed?.into : undefined,
    archived: state.archived || undefined,
    movingTo: state.move?.to,
    listed: state.prompted || state.named || worktree !== undefined,
  };
}

/** A session's project folder, spelled the same for all its sessions, however the path was typed. */
export const projectOf = ({ realProject, worktree, cwd }: SessionSummary): string =>
  realProject ?? worktree?.project ?? cwd;

export const isInFolder = ({ cwd, worktree, realProject }: SessionSummary, paths: string[]): boolean =>
  paths.some((path) => path === cwd || path === worktree?.project || path === realProject);

export interface ListQuery {
  cwd?: string;
  /** Other paths of the folder `cwd`. */
  aliases?: string[];
  /** A session's name, or the start of its id. */
  matching?: string;
  /** Includes the sessions that were never prompted or named. */
  unlisted?: boolean;
  /** Only the sessions that are archived, or only the others. */
  archived?: boolean;
  /** Only the sessions that wait to move. */
  moving?: boolean;
  /** The last session of the page before. */
  after?: Pick<SessionSummary, 'updatedAt' | 'id'>;
  limit: number;
}

export const fitsQuery = (
  summary: SessionSummary,
  { cwd, aliases = [], matching, archived, moving, unlisted = false }: ListQuery,
): boolean =>
  (summary.listed || unlisted) &&
  (!moving || summary.movingTo !== undefined) &&
  (archived === undefined || archived === (summary.archived ?? false)) &&
  (cwd === undefined || isInFolder(summary, [cwd, ...aliases])) &&
  (matching === undefined || summary.name === matching || summary.id.startsWith(matching));

/** What a list says of a usage limit that has not reset yet. */
export function limitText({ limited }: SessionSummary, format: (at: number) => string): string | undefined {
  if (!limited || limited.until <= Date.now()) return undefined;
  return `Limited until ${format(limited.until)}${limited.retries ? ', and goes on then' : ''}`;
}
