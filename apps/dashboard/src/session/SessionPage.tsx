import { atLeast, ErrorCode, isCall, type SessionView, statusOf } from '@acphub/client';
import { SearchX } from 'lucide-react';
import { Link, useSearchParams } from 'wouter';
import { AskCard } from '../asks/AskCard.tsx';
import { ChangesView } from '../changes/ChangesView.tsx';
import { WorkProvider } from '../changes/WorkProvider.tsx';
import { Cwd } from '../content/Diff.tsx';
import { useHub, useSessions } from '../hub/context.ts';
import { useQuery } from '../hub/use-query.ts';
import { MoveNotice } from '../machines/MoveNotice.tsx';
import { Transcript } from '../transcript/Transcript.tsx';
import { Empty } from '../ui/Empty.tsx';
import { Problem } from '../ui/Form.tsx';
import { Moving } from '../ui/Spinner.tsx';
import { isRunning } from '../ui/Status.tsx';
import { Archived } from './Archived.tsx';
import { Checklist } from './Checklist.tsx';
import { Composer } from './Composer.tsx';
import { SessionContext, StateContext, useSession } from './context.ts';
import { Queue } from './Queue.tsx';
import { Retry } from './Retry.tsx';
import { SessionHeader } from './SessionHeader.tsx';
import { Setup } from './Setup.tsx';
import { useLiveSession } from './use-live-session.ts';

/** The open asks, but for those that are answered on a plan's card in the transcript. */
function Asks({ view: { state, entries } }: { view: SessionView }) {
  const { id } = useSession();
  return state.asks.map((ask) => {
    const { planId, toolCall } = ask.kind === 'permission' ? ask : { planId: undefined, toolCall: undefined };
    if (planId && !ask.sub && entries.some((entry) => entry.type === 'proposal' && entry.planId === planId))
      return null;
    const call = entries.findLast(
      (entry) => isCall(entry) && entry.sub === ask.sub && entry.update.toolCallId === toolCall?.toolCallId,
    );
    return (
      <AskCard key={ask.id} sessionId={id} ask={ask} state={state} announced={isCall(call) ? call.update : undefined} />
    );
  });
}

export function SessionPage({ id }: { id: string }) {
  const { person, online } = useHub();
  const live = useLiveSession(id);
  const listed = useSessions()?.find((session) => session.id === id);
  // A session stays out of the overview until its first prompt.
  const unlisted = useQuery('_acphub/state', listed ? undefined : { sessionId: id }).result?.summary;
  const [search] = useSearchParams();
  if (!live) return <main className="session" aria-busy />;

  const { session, view, pages } = live;
  if (view.ended) {
    return (
      <main className="centered">
        <Empty icon={SearchX} title="This session is not available">
          <p>
            {view.ended.code === ErrorCode.notFound
              ? 'It was deleted, or your link does not cover it.'
              : view.ended.message}
          </p>
          {person.sessionId !== id && (
            <Link href="/" className="button">
              Go to the overview
            </Link>
          )}
        </Empty>
      </main>
    );
  }

  const { state } = view;
  const summary = listed ?? unlisted;
  const status = listed?.status === 'unreachable' ? listed.status : statusOf(state);
  const scope = search.get('changes');
  const fresh = !state.prompted && view.entries.length === 0;
  return (
    <SessionContext value={session}>
      <StateContext value={state}>
        <Cwd value={summary?.cwd}>
          <Moving value={online && isRunning(status)}>
            <WorkProvider summary={summary}>
              <main className="session">
                <SessionHeader summary={summary} status={status} watchers={listed?.attached ?? []} />
                {scope !== null ? (
                  <ChangesView key={scope} scope={scope} file={search.get('file') ?? undefined} />
                ) : fresh ? (
                  <Setup summary={summary} />
                ) : (
                  <Transcript view={view} pages={pages} />
                )}
                <div className="dock" hidden={scope !== null}>
                  <div className="dock-scroll">
                    <Problem>
                      {status === 'unreachable' &&
                        `This session's worker is lost. It goes on when ${summary?.worker} is back.`}
                    </Problem>
                    <MoveNotice summary={summary} />
                    <Asks view={view} />
                    <Retry summary={summary} />
                    <Queue />
                  </div>
                  <Checklist />
                  {state.archived ? (
                    <Archived summary={summary} />
                  ) : atLeast(person, 'contributor') ? (
                    <Composer showOptions={!fresh} />
                  ) : (
                    <p className="watching">You are watching as a viewer.</p>
                  )}
                </div>
              </main>
            </WorkProvider>
          </Moving>
        </Cwd>
      </StateContext>
    </SessionContext>
  );
}
