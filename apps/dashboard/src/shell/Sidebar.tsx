import { mayCreateSessions, type OverviewEntry } from '@acphub/client';
import { ChevronDown, LayoutGrid, Plus, Search } from 'lucide-react';
import { useDeferredValue, useState } from 'react';
import { Link } from 'wouter';
import { openDialog } from '../dialogs/current.ts';
import { sessionPath } from '../format.ts';
import { useHub, useSessions } from '../hub/context.ts';
import { groupByUrgency } from '../overview/urgency.ts';
import { IconButton } from '../ui/IconButton.tsx';
import { Tally } from '../ui/Progress.tsx';
import { StatusBadge } from '../ui/Status.tsx';
import { Brand } from './Brand.tsx';

const FIRST_SHOWN = 15;
const MORE_SHOWN = 100;

function Group({ title, members, current }: { title: string; members: OverviewEntry[]; current: string }) {
  const [limit, setLimit] = useState(FIRST_SHOWN);
  const shown = members.filter(({ id }, index) => index < limit || id === current);
  const rest = members.length - shown.length;
  return (
    <div>
      <p className="eyebrow">{title}</p>
      {shown.map(({ id, name, status, progress }) => (
        <Link
          key={id}
          href={sessionPath(id)}
          className="sidebar-item"
          aria-current={id === current ? 'page' : undefined}
          data-session-link
        >
          <StatusBadge status={status} compact />
          <span className="clip">{name}</span>
          {progress && <Tally {...progress} />}
        </Link>
      ))}
      {rest > 0 && (
        <button type="button" className="sidebar-item muted" onClick={() => setLimit(limit + MORE_SHOWN)}>
          <ChevronDown />
          {rest > MORE_SHOWN ? `Show ${MORE_SHOWN} more of ${rest}` : `Show ${rest} more`}
        </button>
      )}
    </div>
  );
}

export function Sidebar({ current }: { current: string }) {
  const { person } = useHub();
  const sessions = useDeferredValue(useSessions()) ?? [];
  return (
    <nav className="sidebar" aria-label="Sessions">
      <div className="bar">
        <Brand />
        <span className="spacer" />
        <IconButton icon={Search} label="Search" onClick={() => openDialog('search')} />
        {mayCreateSessions(person) && <IconButton icon={Plus} label="New session" onClick={() => openDialog('new')} />}
      </div>
      <div className="sidebar-list">
        <Link href="/" className="sidebar-item">
          <LayoutGrid />
          <span className="clip">Overview</span>
          <span className="figure">{sessions.length}</span>
        </Link>
        {groupByUrgency(sessions).map(({ title, members }) => (
          <Group key={title} title={title} members={members} current={current} />
        ))}
      </div>
    </nav>
  );
}
