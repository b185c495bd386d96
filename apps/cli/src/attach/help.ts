import { padded, paint, prefixed, rule, wrapped } from './text.ts';
import type { App, View } from './view.ts';

const KEYS: [string, string][] = [
  ['Ctrl-L  Ctrl-N', 'All sessions; a new one'],
  ['Enter  Ctrl-S', 'Send or queue; steer the running turn'],
  ['Alt-Enter  Ctrl-T', 'Add a line; write in $EDITOR'],
  ['↑ ↓', 'Your earlier prompts'],
  ['/ @  Tab', 'Complete a command, or a file'],
  ['Esc  Ctrl-R', 'Stop the turn; retry one that failed'],
  ['Ctrl-Q', 'The queue'],
  ['Ctrl-G  Ctrl-X', 'Resume it; take its last prompt back'],
  ['Shift-Tab  Ctrl-P', 'The mode; the model and other options'],
  ['Ctrl-O', 'Unfold output and thoughts, or fold'],
  ['Ctrl-F', 'The changed files'],
  ['PgUp  PgDn', 'Scroll; Shift and the mouse select'],
  ['Ctrl-D', 'Leave; the agents work on'],
];
const KEY_WIDTH = 19;

/** The list of keys. Any key closes it and goes to `beneath`. Text gets the `?` back, since a prompt may begin with one. */
export const help = (app: App, beneath: View['press']): View => ({
  hints: ['Esc closes'],
  frame: (width, height) => ({
    lines: [
      rule('Keys', width),
      ...KEYS.flatMap(([keys, does]) =>
        prefixed(wrapped(does, width - KEY_WIDTH), paint('bold', padded(keys, KEY_WIDTH))),
      ),
    ].slice(0, height),
  }),
  press(input) {
    app.showPanel(undefined);
    return beneath(input.key === undefined ? { text: `?${input.text}` } : input);
  },
});
