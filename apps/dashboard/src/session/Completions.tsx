import { atLeast } from '@acphub/client';
import { type KeyboardEvent, type RefObject, type SyntheticEvent, useId, useState } from 'react';
import { flushSync } from 'react-dom';
import { useHub } from '../hub/context.ts';
import { useQuery } from '../hub/use-query.ts';
import { useSession, useSessionState } from './context.ts';

const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: 'nearest' });

interface Match {
  word: string;
  detail?: string;
}

function useCommands(typed: string | undefined): Match[] {
  const mayUseAll = atLeast(useHub().person, 'approver');
  return useSessionState()
    .commands.filter(
      ({ name }) =>
        typed !== undefined && name.toLowerCase().startsWith(typed.toLowerCase()) && (mayUseAll || name === 'compact'),
    )
    .sort((a, b) => a.name.localeCompare(b.name))
    .map(({ name, description, input }) => ({
      word: `/${name}`,
      detail: [input?.hint, description].filter(Boolean).join(' · '),
    }));
}

function useFiles(query: string | undefined): Match[] {
  const { id: sessionId } = useSession();
  const { result } = useQuery('_acphub/files', query === undefined ? undefined : { sessionId, query });
  // The answer may be to what was typed a moment ago.
  const paths = result?.paths.filter((path) => query !== undefined && path.toLowerCase().includes(query.toLowerCase()));
  return (paths ?? []).map((path) => ({ word: /\s/.test(path) ? `@"${path}"` : `@${path}` }));
}

/** Completes the agent's commands while the draft is a slash and one word, and a file's path after an @. */
export function useCompletions(
  draft: string,
  setDraft: (text: string) => void,
  input: RefObject<HTMLTextAreaElement | null>,
) {
  const [cursor, setCursor] = useState({ draft, index: 0, dismissed: false });
  const [caret, setCaret] = useState(0);
  const listId = useId();
  const { index, dismissed } = cursor.draft === draft ? cursor : { index: 0, dismissed: false };

  const command = dismissed ? undefined : /^\/(\S*)$/.exec(draft)?.[1];
  const mention = dismissed ? undefined : /(?:^|\s)@(\S{0,200})$/.exec(draft.slice(0, caret).slice(-202))?.[1];
  const matches = [...useCommands(command), ...useFiles(mention)];
  const [start, end] = mention === undefined ? [0, draft.length] : [caret - mention.length - 1, caret];

  function complete({ word }: Match) {
    const head = draft.slice(0, start) + word + (word.endsWith('/') ? '' : ' ');
    flushSync(() => setDraft(head + draft.slice(end).replace(/^ /, '')));
    input.current?.setSelectionRange(head.length, head.length);
    setCaret(head.length);
  }
  const selected = matches[index];

  /** Whether the list took the key. */
  function takes({ key, shiftKey }: KeyboardEvent): boolean {
    if (!selected || shiftKey) return false;
    const step = key === 'ArrowDown' ? 1 : key === 'ArrowUp' ? matches.length - 1 : 0;
    if (step || key === 'Escape') setCursor({ draft, index: (index + step) % matches.length, dismissed: !step });
    else if (key === 'Tab' || (key === 'Enter' && selected.word !== draft.slice(start, end))) complete(selected);
    else return false;
    return true;
  }

  const list = selected && (
    <div
      id={listId}
      className="commands"
      role="listbox"
      aria-label={mention === undefined ? 'Commands' : 'Files'}
      tabIndex={0}
    >
      {matches.map((match, place) => (
        <div
          key={match.word}
          id={`${listId}-${place}`}
          ref={place === index ? reveal : undefined}
          role="option"
          tabIndex={-1}
          aria-selected={place === index}
          onMouseDown={(event) => {
            // The focus stays in the composer.
            event.preventDefault();
            complete(match);
          }}
        >
          <code className="clip">{match.word}</code>
          <small className="clip">{match.detail}</small>
        </div>
      ))}
    </div>
  );
  const track = ({ currentTarget }: SyntheticEvent<HTMLTextAreaElement>) => setCaret(currentTarget.selectionEnd);
  const inputProps = {
    onSelect: track,
    onInput: track,
    ...(selected && { 'aria-controls': listId, 'aria-activedescendant': `${listId}-${index}` }),
  };
  return { list, inputProps, takes };
}
