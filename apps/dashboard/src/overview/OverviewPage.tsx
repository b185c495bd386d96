import { mayCreateSessions, type OverviewEntry } from '@acphub/client';
import { Inbox, ListFilter, Plus, Search } from 'lucide-react';
import { useDeferredValue } from 'react';
import { Link, useSearch } from 'wouter';
import { openDialog } from '../dialogs/current.ts';
import { useHub, useSessions } from '../hub/context.ts';
import { MachinesSection } from '../machines/MachinesSection.tsx';
import { AccountMenu } from '../shell/AccountMenu.tsx';
import { Brand } from '../shell/Brand.tsx';
import { Empty } from '../ui/Empty.tsx';
import { ArchivedSessions } from './ArchivedSessions.tsx';
import { Filters, passes } from './Filters.tsx';
import { Quotas } from './Quotas.tsx';
import { SessionCard } from './SessionCard.tsx';
import { groupByUrgency, useStableWaitingOrder } from './urgency.ts';
import { Welcome } from './Welcome.tsx';

function Board({ sessions }: { sessions: OverviewEntry[] }) {
  const filters = new URLSearchParams(useDeferredValue(useSearch()));
  const groups = groupByUrgency(useStableWaitingOrder(sessions).filter((session) => passes(session, filters)));
  return (
    <>
      <div className="board-head">
        <h1>Sessions</h1>
        <Filters sessions={sessions} />
      </div>
      <Quotas sessions={sessions} />
      {groups.map(({ title, members }) => (
        <section key={title} className="group" aria-label={title}>
          <h2 className="eyebrow">
            {title} <span className="figure">{members.length}</span>
          </h2>
          <div className={title === 'Needs you' ? 'cards roomy' : 'cards'}>
            {members.map((session) => (
              <SessionCard key={session.id} session={session} />
            ))}
          </div>
        </section>
      ))}
      {groups.length === 0 && (
        <Empty icon={ListFilter} title="No session fits these filters">
          <Link href="/" className="button">
            Show all
          </Link>
        </Empty>
      )}
    </>
  );
}

export function OverviewPage() {
  const mayCreate = mayCreateSessions(useHub().person);
  // Deferred, so that hundreds of cards render in slices between which the page responds.
  const sessions = useDeferredValue(useSessions() ?? null, null);
  return (
    <>
      <header className="bar">
        <Brand />
        <span className="spacer" />
        <button type="button" className="button search-button" aria-label="Search" onClick={() => openDialog('search')}>
          <Search />
          <span className="wide-only">Search</span>
          <kbd className="wide-only">/</kbd>
        </button>
        {mayCreate && (
          <button type="button" className="button primary" onClick={() => openDialog('new')}>
            <Plus />
            New session
          </button>
        )}
        <AccountMenu />
      </header>
      <main className="board">
        {sessions && sessions.length > 0 && <Board sessions={sessions} />}
        {sessions?.length === 0 &&
          (mayCreate ? (
            <Welcome />
          ) : (
            <Empty icon={Inbox} title="No sessions yet">
              <p>They appear here as soon as someone starts one.</p>
            </Empty>
          ))}
        {sessions && <ArchivedSessions version={String(sessions.length)} />}
        {mayCreate && sessions && <MachinesSection />}
      </main>
    </>
  );
}
