import { mayCreateSessions } from '@acphub/client';
import { LayoutGrid, Plus, Search } from 'lucide-react';
import { useDeferredValue } from 'react';
import { Link } from 'wouter';
import { openDialog } from '../dialogs/current.ts';
import { sessionPath } from '../format.ts';
import { useHub, useSessions } from '../hub/context.ts';
import { groupByUrgency } from '../overview/urgency.ts';
import { IconButton } from '../ui/IconButton.tsx';
import { Tally } from '../ui/Progress.tsx';
import { StatusBadge } from '../ui/Status.tsx';
import { Brand } from './Brand.tsx';

/** The overview has the rest. */
const MAX_PER_GROUP = 15;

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
          <div key={title}>
            <p className="eyebrow">{title}</p>
            {members.slice(0, MAX_PER_GROUP).map(({ id, name, status, progress }) => (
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
          </div>
        ))}
      </div>
    </nav>
  );
}
