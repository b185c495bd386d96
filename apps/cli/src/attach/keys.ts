import { emitKeypressEvents, type Interface, type Key } from 'node:readline';

/** How long a lone Esc waits to be the start of another key. */
const ESCAPE_MS = 50;
const MOUSE_REPORT = '\u001b[<';
const WHEEL = new Map([
  [64, 'wheelup'],
  [65, 'wheeldown'],
]);

/** A key that does something, such as `return`, `ctrl-u` or `alt-return`, or else text to insert. */
export type Input = { key: string } | { key?: undefined; text: string };

function inputOf(text: string | undefined, { name, ctrl, meta, shift }: Key): Input {
  if (text && /^(\P{Cc}|\n)/u.test(text)) return { text };
  return { key: `${ctrl ? 'ctrl-' : meta && name !== 'escape' ? 'alt-' : shift ? 'shift-' : ''}${name}` };
}

/** Keys that arrive together, as they do over a slow link, come one by one. A paste comes as one text. */
export function readKeys(stdin: NodeJS.ReadStream, handle: (input: Input) => void): void {
  let pasted: string | undefined;
  let mouse: string | undefined;
  emitKeypressEvents(stdin, { escapeCodeTimeout: ESCAPE_MS } as unknown as Interface);
  stdin.on('keypress', (text: string | undefined, key: Key) => {
    if (pasted !== undefined) {
      if (key.name === 'paste-end') handle({ text: pasted });
      pasted = key.name === 'paste-end' ? undefined : pasted + key.sequence;
    } else if (mouse !== undefined) {
      const goesOn = /^[\d;]$/.test(text ?? '');
      const wheel = !goesOn && WHEEL.get(Number.parseInt(mouse, 10));
      mouse = goesOn ? mouse + text : undefined;
      if (wheel) handle({ key: wheel });
    } else if (key.name === 'paste-start') pasted = '';
    else if (key.sequence === MOUSE_REPORT) mouse = '';
    else handle(inputOf(text, key));
  });
}
