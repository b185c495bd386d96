import { expect, test } from 'vitest';
import { withChangesAtTurnEnds } from './transcript.ts';

test("a turn's changes are shown at its end, though they arrive during the next turn", () => {
  const [start, end, next, changed] = [
    { type: 'turn_started', turnId: 'first' },
    { type: 'turn_ended', turnId: 'first' },
    { type: 'turn_started', turnId: 'second' },
    { type: 'turn_changed', turnId: 'first' },
  ];
  const entries = [start, end, next, changed];
  const shownAt = withChangesAtTurnEnds(entries);
  expect(entries.flatMap((_, index) => shownAt(index))).toEqual([start, end, changed, next]);
});
