import { atLeast, type SessionSummary, type Status } from '@acphub/client';
import { ArrowLeft, FileDiff, Search, Share2 } from 'lucide-react';
import { Link } from 'wouter';
import { Counts } from '../content/Diff.tsx';
import { openDialog } from '../dialogs/current.ts';
import { changesPath, money } from '../format.ts';
import { useHub } from '../hub/context.ts';
import { AccountMenu } from '../shell/AccountMenu.tsx';
import { AgentAndFolder, Watchers } from '../ui/Facts.tsx';
import { IconButton } from '../ui/IconButton.tsx';
import { StatusBadge } from '../ui/Status.tsx';
import { useSession, useSessionState } from './context.ts';
import { SessionMenu } from './SessionMenu.tsx';

interface Props {
  summary?: SessionSummary;
  status: Status;
  watchers: string[];
}

export function SessionHeader({ summary, status, watchers }: Props) {
  const { person } = useHub();
  const { id } = useSession();
  const { title = 'New session', usage, work } = useSessionState();
  return (
    <header className="bar session-bar">
      {!person.sessionId && (
        <Link href="/" className="icon-button back" aria-label="Overview">
          <ArrowLeft />
        </Link>
      )}
      <div className="session-title">
        <h1 className="clip">{title}</h1>
        <div className="facts">
          <StatusBadge status={status} />
          {summary && <AgentAndFolder summary={summary} />}
          {usage?.cost && <span className="figure">{money(usage.cost)}</span>}
          {usage && usage.size > 0 && (
            <span className="figure wide-only">{Math.round((100 * usage.used) / usage.size)}% of context</span>
          )}
        </div>
      </div>
      <span className="facts wide-only">
        <Watchers names={watchers} />
      </span>
      {work && (
        <Link href={changesPath(id, 'all')} className="button changes-button" title="Changes">
          <FileDiff />
          <span className="visually-hidden">Changes </span>
          {work.total.files > 0 && <Counts {...work.total} />}
        </Link>
      )}
      {person.sessionId && <IconButton icon={Search} label="Search" onClick={() => openDialog('search')} />}
      {atLeast(person, 'owner') && <IconButton icon={Share2} label="Share" onClick={() => openDialog('share', id)} />}
      <SessionMenu title={title} summary={summary} />
      <AccountMenu />
    </header>
  );
}
