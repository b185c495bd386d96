import type { SearchHit } from '@acphub/client';
import { type KeyboardEvent, useState } from 'react';
import { Link } from 'wouter';
import { agentName, baseName, projectOf, sessionPath } from '../format.ts';
import { useQuery, useSessions } from '../hub/context.ts';
import { type Closable, Dialog } from '../ui/Dialog.tsx';
import { Problem } from '../ui/Form.tsx';
import { stepFocus } from '../ui/use-keys.ts';

const MAX_NAMED = 6;

const pathOf = ({ sessionId, seq, anchor }: SearchHit) =>
  `${sessionPath(sessionId)}?${new URLSearchParams({ seq: String(seq), at: anchor })}`;

function onKeyDown(event: KeyboardEvent<HTMLElement>) {
  if (event.nativeEvent.isComposing) return;
  if (event.key === 'ArrowDown' || event.key === 'ArrowUp')
    stepFocus('.search :is(input, a)', event.key === 'ArrowDown' ? 1 : -1);
  else if (event.key === 'Enter' && event.target instanceof HTMLInputElement)
    event.currentTarget.querySelector<HTMLElement>('a:not([data-stale])')?.click();
  else return;
  event.preventDefault();
}

export function SearchDialog({ onClose }: Closable) {
  const [typed, setTyped] = useState('');
  const query = typed.trim();
  const { result, error, stale } = useQuery('_acphub/search', query ? { query } : undefined);
  const hits = (query && result?.hits) || [];
  const named = (useSessions() ?? []).filter(({ name }) => name.toLowerCase().includes(query.toLowerCase()));
  return (
    <Dialog title="Search" onClose={onClose}>
      <search className="search stack" onKeyDown={onKeyDown}>
        <input
          aria-label="Search"
          placeholder="Sessions, prompts, replies and commands"
          maxLength={1000}
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
          data-autofocus
        />
        <Problem>{error}</Problem>
        <div className="results">
          {named.length > 0 && <p className="eyebrow">Sessions</p>}
          {named.slice(0, MAX_NAMED).map((session) => (
            <Link key={session.id} href={sessionPath(session.id)} onClick={onClose}>
              <strong className="clip">{session.name}</strong>
              <small>{`${agentName(session.agent)} · ${baseName(projectOf(session))}`}</small>
            </Link>
          ))}
          {hits.length > 0 && <p className="eyebrow">In conversations</p>}
          {hits.map((hit, place) => (
            <Link key={place} href={pathOf(hit)} data-stale={stale || undefined} onClick={onClose}>
              <span>
                {hit.snippet.map(({ text, match }, index) => (match ? <mark key={index}>{text}</mark> : text))}
              </span>
              <small className="clip">{hit.name}</small>
            </Link>
          ))}
          {query && result && !stale && named.length + hits.length === 0 && <p className="nothing">Nothing matches.</p>}
        </div>
      </search>
    </Dialog>
  );
}
