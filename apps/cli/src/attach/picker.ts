import { oneLine } from '../terminal/output.ts';
import { draftFrame, EMPTY, edit, lineOf } from './draft.ts';
import type { Input } from './keys.ts';
import { around, clipped, marked, rule } from './text.ts';
import { type App, clamp, STEPS, type View } from './view.ts';

const ROWS = 10;

export interface Choice {
  label: string;
  isCurrent?: boolean;
  choose(): unknown;
}

/** A panel of choices, which typing narrows. */
export function picker(app: App, title: string, choices: Choice[]): View {
  let filter = EMPTY;
  let index = Math.max(
    0,
    choices.findIndex(({ isCurrent }) => isCurrent),
  );
  const matching = () => choices.filter(({ label }) => label.toLowerCase().includes(lineOf(filter).toLowerCase()));
  return {
    hints: ['↑↓ and Enter choose', 'Esc closes', 'Type to narrow'],
    frame(width, height) {
      const rows = matching().map(({ label, isCurrent }, at) =>
        marked(clipped(oneLine(`${isCurrent ? '✓ ' : ''}${label}`), width - 2), at === index),
      );
      const above = [rule(oneLine(title), width), ...around(rows, index, Math.min(ROWS, height - 2))];
      const { lines, cursor } = draftFrame(filter, '> ', width, 1);
      return { lines: [...above, ...lines], cursor: { ...cursor, row: above.length } };
    },
    press(input: Input) {
      const step = STEPS[input.key ?? ''] ?? (input.key?.endsWith('tab') ? 1 : 0);
      if (input.key === 'return') {
        app.showPanel(undefined);
        return matching()[index]?.choose();
      }
      if (!step) filter = edit(filter, input);
      const { length } = matching();
      index = input.key?.endsWith('tab') ? (index + 1) % length || 0 : clamp(step && index + step, length);
    },
  };
}
