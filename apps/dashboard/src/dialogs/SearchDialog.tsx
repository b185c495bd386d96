import type { SearchHit } from '@acphub/client';
import { projectOf } from '@acphub/client';
import { X } from 'lucide-react';
import { Fragment, type KeyboardEvent, useEffect, useRef, useState } from 'react';
import { Link } from 'wouter';
import { agentName, baseName, sessionPath } from '../format.ts';
import { useHub, useSessions } from '../hub/context.ts';
import { hitPath, notePick } from '../transcript/sought.ts';
import { type Closable, Dialog } from '../ui/Dialog.tsx';
import { Problem } from '../ui/Form.tsx';
import { stepFocus } from '../ui/use-keys.ts';
import { useHits } from './use-hits.ts';

const FIRST_NAMED = 6;
const MORE_NAMED = 30;

function HitLink({ hit, query }: { hit: SearchHit; query: string }) {
  return (
    <Link href={hitPath(hit, query)} onClick={notePick}>
      <span>{hit.snippet.map(({ text, match }, index) => (match ? <mark key={index}>{text}</mark> : text))}</span>
      <small className="clip">{hit.checklist ? `${hit.name} · Checklist` : hit.name}</small>
    </Link>
  );
}

export function SearchDialog({ onClose }: Closable) {
  const { online } = useHub();
  const [typed, setTyped] = useState('');
  const [within, setWithin] = useState<SearchHit>();
  const [mostNamed, setMostNamed] = useState(FIRST_NAMED);
  /** Enter was pressed before the hub had answered. */
  const [entered, setEntered] = useState(false);
  const field = useRef<HTMLInputElement>(null);
  const results = useRef<HTMLDivElement>(null);
  const query = typed.trim();
  const { page, error, stale, loadMore } = useHits({ query, sessionId: within?.sessionId });
  const hits = (online || !stale ? page?.hits : undefined) ?? [];
  const lastHits = new Map(hits.map((hit) => [hit.sessionId, hit]));
  const sessions = useSessions() ?? [];
  const named = within ? [] : sessions.filter(({ name }) => name.toLowerCase().includes(query.toLowerCase()));
  const answered = named.length > 0 || !stale;

  useEffect(() => {
    if (!entered || (online && query && !answered)) return;
    setEntered(false);
    if (answered) results.current?.querySelector('a')?.click();
  }, [entered, online, query, answered]);

  function onKeyDown(event: KeyboardEvent<HTMLElement>) {
    if (event.key === 'ArrowDown' || event.key === 'ArrowUp') {
      setEntered(false);
      stepFocus('.search :is(input, a, button)', event.key === 'ArrowDown' ? 1 : -1);
    } else if (event.key === 'Enter' && event.target === field.current) setEntered(true);
    else return;
    event.preventDefault();
  }
  function narrow(hit: SearchHit | undefined) {
    setWithin(hit);
    field.current?.focus();
  }

  return (
    <Dialog title="Search" onClose={onClose}>
      <search className="search stack" onKeyDown={onKeyDown}>
        <input
          ref={field}
          aria-label="Search"
          placeholder="Sessions, prompts, replies and commands"
          maxLength={1000}
          value={typed}
          onChange={({ target }) => {
            setTyped(target.value);
            setEntered(false);
          }}
          data-autofocus
        />
        {within && (
          <button type="button" className="tag" title="Search every session" onClick={() => narrow(undefined)}>
            <span className="clip">{`Only in ${within.name}`}</span>
            <X />
          </button>
        )}
        <Problem>
          {online ? error : 'The link to the hub is lost. Conversations will be searched as soon as it is back.'}
        </Problem>
        <div ref={results} className="results">
          {named.length > 0 && <p className="eyebrow">Sessions</p>}
          {named.slice(0, mostNamed).map((session) => (
            <Link key={session.id} href={sessionPath(session.id)}>
              <strong className="clip">{session.name}</strong>
              <small>{`${agentName(session.agent)} · ${baseName(projectOf(session))}`}</small>
            </Link>
          ))}
          {named.length > mostNamed && (
            <button type="button" className="more" onClick={() => setMostNamed(mostNamed + MORE_NAMED)}>
              More sessions
            </button>
          )}
          {hits.length > 0 && <p className="eyebrow">In conversations</p>}
          {hits.map((hit, place) => (
            <Fragment key={place}>
              <HitLink hit={hit} query={query} />
              {page?.more.includes(hit.sessionId) && lastHits.get(hit.sessionId) === hit && (
                <button type="button" className="more" onClick={() => narrow(hit)}>
                  <span className="clip">{`More in ${hit.name}`}</span>
                </button>
              )}
            </Fragment>
          ))}
          {page?.nextCursor && !stale && (
            <button type="button" className="more" onClick={loadMore}>
              More matches
            </button>
          )}
          {page && !stale && named.length + hits.length === 0 && <p className="nothing">Nothing matches.</p>}
        </div>
      </search>
    </Dialog>
  );
}
