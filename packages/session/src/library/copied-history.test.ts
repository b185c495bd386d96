import { join } from 'node:path';
import { initialState, summarize } from '@acphub/protocol';
import { openStore } from '@acphub/store';
import { expect, onTestFinished, test } from 'vitest';
import { author } from '../../../../test/kit/fake-agents.ts';
import { scratchFolder } from '../../../../test/kit/scratch.ts';
import { appendStoredTurns, copyParentHistory } from './copied-history.ts';

const PARENT = { id: 'parent', agent: 'a', cwd: '/', createdAt: 1 };

/** Imports one turn of 8 MB, and notes the most that was written without a turn of the event loop. */
async function imported() {
  const store = openStore(join(scratchFolder(), 'db'));
  onTestFinished(store.close);
  const written = { now: 0, most: 0 };
  const append = store.journal.append.bind(store.journal);
  store.journal.append = (id, commit, seq) => {
    written.now += JSON.stringify([commit.events, [...(commit.attachments ?? [])]]).length;
    written.most = Math.max(written.most, written.now);
    setImmediate(() => Object.assign(written, { now: 0 }));
    return append(id, commit, seq);
  };
  // An input of the larger size is stored as an attachment.
  const items = Array.from({ length: 4040 }, (_, index) => ({
    type: 'update',
    update: {
      sessionUpdate: 'tool_call',
      toolCallId: `call-${index}`,
      title: 'Run',
      status: 'completed',
      rawInput: 'x'.repeat(index < 40 ? 100_000 : 1000),
    },
  }));
  const turns = [{ outcome: { stopReason: 'end_turn' }, items }];
  const end = await appendStoredTurns(
    store.journal,
    PARENT,
    { seq: 0, state: initialState },
    turns,
    author(),
    () => {},
  );
  await store.directory.put(summarize(PARENT, end.state));
  return { store, written, end };
}

test('an import and a fork write a long turn in slices, and the fork has all of it', async () => {
  const { store, written, end } = await imported();
  await copyParentHistory(store, 'parent', end, 'fork', author());
  expect(written.most).toBeLessThan(600_000);
  const [parent, fork] = await Promise.all(['parent', 'fork'].map((id) => store.journal.read(id, 0, 2 ** 30)));
  expect(fork.events.slice(0, end.seq)).toEqual(parent.events);
  const attached = await Promise.all(
    fork.events.flatMap(({ whole }) => (whole ? store.journal.attachment('fork', whole) : [])),
  );
  expect(attached.map((json) => JSON.parse(json).update.rawInput.length)).toEqual(Array(40).fill(100_000));
});

test('a fork fails if its parent is deleted meanwhile', async () => {
  const { store, end } = await imported();
  const refused = expect(copyParentHistory(store, 'parent', end, 'fork', author())).rejects.toThrow('was deleted');
  await store.directory.remove('parent');
  await store.journal.remove('parent');
  await refused;
});
