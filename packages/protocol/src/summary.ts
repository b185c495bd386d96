import { askTitle } from './asks.ts';
import { headline } from './content.ts';
import { hubMeta } from './events.ts';
import type { ListQuery } from './seams.ts';
import { hasBackgroundWork, type SessionState } from './state.ts';

export type Status = 'needs_action' | 'working' | 'background' | 'idle' | 'asleep' | 'interrupted' | 'failed';

/** What never changes about a session, and may be shown to anyone who can see it. */
export interface SessionIdentity {
  id: string;
  agent: string;
  cwd: string;
  createdAt: number;
}

/** A session at a glance, as lists and the overview show it. */
export interface SessionSummary extends SessionIdentity {
  name: string;
  status: Status;
  /** The checklist entry in progress. */
  step?: string;
  progress?: { done: number; total: number };
  cost?: { amount: number; currency: string };
  queued: number;
  asks: { id: string; title: string }[];
  turnStartedAt?: number;
  lastTurn?: { id: string; stopReason: string; error?: string };
  updatedAt: number;
  /** False until the session is prompted or named: editors create many that are never used. */
  listed: boolean;
}

export function statusOf(state: SessionState): Status {
  if (state.asks.length > 0) return 'needs_action';
  if (state.turn) return 'working';
  if (hasBackgroundWork(state)) return 'background';
  const stopReason = state.lastTurn?.outcome.stopReason;
  if (stopReason === 'failed' || stopReason === 'interrupted') return stopReason;
  return state.awake ? 'idle' : 'asleep';
}

export function summarize({ id, agent, cwd, createdAt }: SessionIdentity, state: SessionState): SessionSummary {
  const { checklist, turn, lastTurn } = state;
  const active = checklist.find(({ status }) => status === 'in_progress');
  const done = checklist.filter(({ status }) => status === 'completed').length;
  return {
    id,
    name: state.title ?? 'New session',
    agent,
    cwd,
    status: statusOf(state),
    step: active && headline(hubMeta(active).activeForm ?? active.content, 200),
    progress: checklist.length > 0 ? { done, total: checklist.length } : undefined,
    cost: state.usage?.cost ?? undefined,
    queued: state.queue.length,
    asks: state.asks.map((ask) => ({ id: ask.id, title: headline(askTitle(ask), 200) })),
    turnStartedAt: turn?.startedAt,
    lastTurn: lastTurn && {
      id: lastTurn.id,
      stopReason: lastTurn.outcome.stopReason,
      error: lastTurn.outcome.error && headline(lastTurn.outcome.error.message, 300),
    },
    createdAt,
    updatedAt: turn?.startedAt ?? lastTurn?.endedAt ?? createdAt,
    listed: state.prompted || state.named,
  };
}

export const fitsQuery = (summary: SessionSummary, { cwd, matching }: ListQuery): boolean =>
  summary.listed &&
  (cwd === undefined || summary.cwd === cwd) &&
  (matching === undefined || summary.name === matching || summary.id.startsWith(matching));
