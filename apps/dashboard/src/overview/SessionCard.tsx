import { limitText, type OverviewEntry, tallyText } from '@acphub/client';
import { memo } from 'react';
import { Link } from 'wouter';
import { AskCard } from '../asks/AskCard.tsx';
import { Counts, Cwd } from '../content/Diff.tsx';
import { moment, money, sessionPath } from '../format.ts';
import { useQuery } from '../hub/use-query.ts';
import { Advice } from '../ui/Advice.tsx';
import { Contained } from '../ui/Contained.tsx';
import { AgentAndFolder, Watchers } from '../ui/Facts.tsx';
import { Progress, Tally } from '../ui/Progress.tsx';
import { StatusBadge } from '../ui/Status.tsx';
import { Ago, Elapsed } from '../ui/Time.tsx';

function OpenAsks({ session: { id, cwd, asks } }: { session: OverviewEntry }) {
  const ids = asks.map((ask) => ask.id);
  const state = useQuery('_acphub/state', { sessionId: id }, ids.join()).result?.state;
  return (
    <Cwd value={cwd}>
      {state?.asks
        .filter((ask) => ids.includes(ask.id))
        .map((ask) => (
          <AskCard key={ask.id} sessionId={id} ask={ask} state={state} />
        ))}
    </Cwd>
  );
}

function activityOf(session: OverviewEntry): string {
  const { status, step, progress, lastTurn, turnStartedAt, background } = session;
  const limit = limitText(session, moment);
  if (session.movingTo && !turnStartedAt && status !== 'unreachable') return `Moving to ${session.movingTo}`;
  if (session.landedOn && !turnStartedAt) return `Landed on ${session.landedOn}`;
  if (session.archived) return 'Archived';
  if (limit) return limit;
  if (status === 'failed' || status === 'interrupted') return lastTurn?.error ?? 'The turn was cut short.';
  if (status === 'unreachable') return 'Its worker is lost. It can be read, and goes on when the worker is back.';
  if (status === 'needs_action') return step ?? 'Waiting for an answer';
  if (status === 'background')
    return background ? `Still running: ${background.join(', ')}` : (step ?? 'Work goes on in the background');
  if (turnStartedAt) return step ?? 'Working on a prompt';
  if (lastTurn?.stopReason === 'cancelled') return 'Stopped';
  return progress && progress.done === progress.total ? 'All steps done' : 'Ready for a prompt';
}

export const SessionCard = memo(({ session }: { session: OverviewEntry }) => {
  const { id, name, status, step, progress, cost, changes, queued, held = 0, updatedAt } = session;
  const reachable = status !== 'unreachable';
  const turnStartedAt = reachable ? session.turnStartedAt : undefined;
  return (
    <article className="card" data-status={status} aria-label={name}>
      <header>
        <h3 className="clip">
          <Link href={sessionPath(id)} title={name} data-session-link>
            {name}
          </Link>
        </h3>
        <StatusBadge status={status} />
      </header>
      <div className="facts">
        <AgentAndFolder summary={session} />
      </div>
      <div className="card-step">
        <p>
          <Advice text={activityOf(session)} />
        </p>
        {progress && <Tally {...progress} />}
      </div>
      {progress && <Progress {...progress} active={step !== undefined && turnStartedAt !== undefined} />}
      {reachable && session.asks.length > 0 && (
        <Contained>
          <OpenAsks session={session} />
        </Contained>
      )}
      <footer className="facts">
        {turnStartedAt ? <Elapsed since={turnStartedAt} /> : <Ago at={updatedAt} />}
        {changes && (
          <span title={tallyText(changes)}>
            <Counts {...changes} />
          </span>
        )}
        {cost && <span className="figure">{money(cost)}</span>}
        {queued > held && <span className="figure">{queued - held} queued</span>}
        {held > 0 && <span className="figure">{held} held</span>}
        <span className="spacer" />
        <Watchers names={session.attached} />
      </footer>
    </article>
  );
});
