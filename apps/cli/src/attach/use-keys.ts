import { emitKeypressEvents, type Interface, type Key } from 'node:readline';
import { useStdin } from 'ink';
import { useEffect, useRef } from 'react';

/** How long a lone Esc waits to be the start of another key. */
const ESCAPE_MS = 50;

/** A key that does something, such as `return`, `ctrl-u` or `alt-return`, or else text to insert. */
export type Input = { key: string } | { key?: undefined; text: string };

function inputOf(text: string | undefined, { name, ctrl, meta }: Key): Input {
  if (text && /^(\P{Cc}|[\t\n])/u.test(text)) return { text };
  return { key: `${ctrl ? 'ctrl-' : meta && name !== 'escape' ? 'alt-' : ''}${name}` };
}

/** Ink's own `useInput` takes keys that arrive together, as they do over a slow link, for one piece of text. */
export function useKeys(handle: (input: Input) => void) {
  const { stdin } = useStdin();
  const latest = useRef(handle);
  latest.current = handle;
  useEffect(() => {
    let pasted: string | undefined;
    const onKey = (text: string | undefined, key: Key) => {
      if (key.name === 'paste-start') pasted = '';
      else if (pasted === undefined) latest.current(inputOf(text, key));
      else if (key.name !== 'paste-end') pasted += key.sequence;
      else {
        latest.current({ text: pasted });
        pasted = undefined;
      }
    };
    emitKeypressEvents(stdin, { escapeCodeTimeout: ESCAPE_MS } as unknown as Interface);
    stdin.on('keypress', onKey);
    return () => void stdin.off('keypress', onKey).pause();
  }, [stdin]);
}
