import { atLeast } from '@acphub/client';
import { type KeyboardEvent, useId, useState } from 'react';
import { useHub } from '../hub/context.ts';
import { useSessionState } from './context.ts';

const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: 'nearest' });

/** Completes the agent's commands while the draft is a slash and one word. */
export function useSlashCommands(draft: string, setDraft: (text: string) => void) {
  const mayUseAll = atLeast(useHub().person, 'approver');
  const { commands } = useSessionState();
  const [cursor, setCursor] = useState({ draft, index: 0, dismissed: false });
  const listId = useId();
  const { index, dismissed } = cursor.draft === draft ? cursor : { index: 0, dismissed: false };

  const word = dismissed ? undefined : /^\/(\S*)$/.exec(draft)?.[1]?.toLowerCase();
  const matches = commands
    .filter(
      ({ name }) => word !== undefined && name.toLowerCase().startsWith(word) && (mayUseAll || name === 'compact'),
    )
    .sort((a, b) => a.name.localeCompare(b.name));
  const selected = matches[index];

  /** Whether the list took the key. */
  function takes({ key, shiftKey }: KeyboardEvent): boolean {
    if (!selected || shiftKey) return false;
    const step = key === 'ArrowDown' ? 1 : key === 'ArrowUp' ? matches.length - 1 : 0;
    if (step || key === 'Escape') setCursor({ draft, index: (index + step) % matches.length, dismissed: !step });
    else if (key === 'Tab' || (key === 'Enter' && selected.name !== word)) setDraft(`/${selected.name} `);
    else return false;
    return true;
  }

  const list = selected && (
    <div id={listId} className="commands" role="listbox" aria-label="Commands" tabIndex={0}>
      {matches.map(({ name, description, input }, place) => (
        <div
          key={name}
          id={`${listId}-${place}`}
          ref={place === index ? reveal : undefined}
          role="option"
          tabIndex={-1}
          aria-selected={place === index}
          onMouseDown={(event) => {
            // The focus stays in the composer.
            event.preventDefault();
            setDraft(`/${name} `);
          }}
        >
          <code>/{name}</code>
          <small className="clip">{[input?.hint, description].filter(Boolean).join(' · ')}</small>
        </div>
      ))}
    </div>
  );
  const inputProps = selected && { 'aria-controls': listId, 'aria-activedescendant': `${listId}-${index}` };
  return { list, inputProps, takes };
}
