import { endOf, initialState, readHistory } from '@acphub/protocol';
import { expect, test } from 'vitest';
import { Inbox } from '../kit/waiting.ts';
import { inEveryMode } from './modes.ts';

const numbered = (after, count, padding = '') =>
  Array.from({ length: count }, (_, index) => ({ type: 'titled', title: `${after + index + 1} ${padding}` }));
const numbersIn = ({ events }) => events.map(({ title }) => Number.parseInt(title, 10));
const range = (after, through) => Array.from({ length: through - after }, (_, index) => after + index + 1);

/** 300 events in commits of three, with another session's in between. */
async function fill(journal) {
  for (let seq = 0; seq < 300; seq += 3) {
    for (const id of ['s', 'other']) await journal.append(id, { events: numbered(seq, 3, 'x'.repeat(100)) }, seq);
  }
}

inEveryMode((open) => {
  test('reads begin and end exactly where asked, in the middle of a commit too, and are bounded', async () => {
    const { journal, other } = await open();
    await fill(journal);
    for (const bytes of [1, 1000, 10_000]) {
      for (const place of [0, 1, 3, 149, 299, 300]) {
        const [forward, back] = [
          await other.journal.read('s', place, bytes),
          await other.journal.readBack('s', place, bytes),
        ];
        expect([forward.after, endOf(back)]).toEqual([place, place]);
        for (const slice of [forward, back]) {
          expect(numbersIn(slice)).toEqual(range(slice.after, endOf(slice)));
          expect(JSON.stringify(slice.events).length).toBeLessThan(bytes + 1000);
        }
        expect([forward.events.length > 0, back.events.length > 0]).toEqual([place < 300, place > 0]);
      }
    }
    expect(endOf(await journal.readBack('s', Number.MAX_SAFE_INTEGER, 1))).toBe(300);
    expect(await journal.read('missing', 0, 100)).toEqual({ after: 0, events: [] });
  });

  test('a writer that is behind is refused, and none of its commit counts', async () => {
    const { journal, other } = await open();
    const commit = (after, value) => ({
      events: numbered(after, 1, value),
      attachments: new Map([['note', value]]),
      checkpoint: { ...initialState, title: value },
    });
    await journal.append('s', commit(0, 'first'), 0);
    await other.journal.append('s', commit(1, 'winner'), 1);
    for (const seq of [0, 1, 5])
      await expect(journal.append('s', commit(seq, 'loser'), seq)).rejects.toMatchObject({ code: -32041 });
    expect(await journal.attachment('s', 'note')).toBe('winner');
    expect((await journal.checkpoint('s', 99)).state.title).toBe('winner');
    expect(JSON.stringify(await journal.read('s', 0, 1e6))).not.toContain('loser');
  });

  test('a follower gets everything after its position once and in order, whenever it starts', async () => {
    const { journal, other } = await open();
    const followers = [];
    for (let seq = 0; seq < 60; seq += 2) {
      const appending = journal.append('s', { events: numbered(seq, 2) }, seq);
      const inbox = Object.assign(new Inbox(), { from: Math.floor(seq / 3) });
      inbox.stop = other.journal.follow('s', inbox.from, (slice) => inbox.put(slice));
      followers.push(inbox);
      await appending;
    }
    for (const inbox of followers) {
      await inbox.until(() => inbox.all.some((slice) => endOf(slice) === 60));
      inbox.stop();
      expect(inbox.all.flatMap(numbersIn)).toEqual(range(inbox.from, 60));
    }
  });

  test('the latest checkpoint at or before a position is found', async () => {
    const { journal } = await open();
    for (let seq = 0; seq < 40; seq += 10)
      await journal.append(
        's',
        { events: numbered(seq, 10), checkpoint: { ...initialState, title: `${seq + 10}` } },
        seq,
      );
    const found = await Promise.all([9, 10, 29, 99].map((seq) => journal.checkpoint('s', seq)));
    expect(found.map((checkpoint) => checkpoint && [checkpoint.seq, checkpoint.state.title])).toEqual([
      undefined,
      [10, '10'],
      [20, '20'],
      [40, '40'],
    ]);
  });

  test("events, attachments and checkpoints may be larger than NATS's payload limit", async () => {
    const { journal, other } = await open();
    const huge = 'é😀'.repeat(600_000);
    const inbox = new Inbox();
    const stop = other.journal.follow('s', 0, (slice) => inbox.put(slice));
    await journal.append(
      's',
      {
        events: numbered(0, 1, huge),
        attachments: new Map([['a b.*>', huge]]),
        checkpoint: { ...initialState, title: huge },
      },
      0,
    );
    const texts = [
      (await inbox.next()).events[0].title.slice(2),
      await other.journal.attachment('s', 'a b.*>'),
      (await other.journal.checkpoint('s', 1)).state.title,
    ];
    stop();
    expect(texts.map((text) => text === huge)).toEqual([true, true, true]);
  });

  test('reads and sizes count bytes, not characters', async () => {
    const { journal } = await open();
    const events = [{ type: 'titled', title: '語'.repeat(10_000) }];
    for (let seq = 0; seq < 12; seq++) expect(await journal.append('s', { events }, seq)).toBeGreaterThan(30_000);
    expect((await journal.read('s', 0, 90_000)).events).toHaveLength(3);
    expect((await journal.readBack('s', 12, 90_000)).events).toHaveLength(3);
  });

  test("removing a session removes all of it and nothing of another's", async () => {
    const { journal } = await open();
    for (const id of ['s', 'other'])
      await journal.append(
        id,
        { events: numbered(0, 2), attachments: new Map([['a', 'b']]), checkpoint: initialState },
        0,
      );
    await journal.remove('s');
    expect([
      (await readHistory(journal, 's', 0).next()).done,
      await journal.attachment('s', 'a'),
      await journal.checkpoint('s', 9),
    ]).toEqual([true, undefined, undefined]);
    await expect(journal.append('s', { events: numbered(2, 1) }, 2)).rejects.toThrow(/Another writer|no session/);
    expect([numbersIn(await journal.read('other', 0, 999)), await journal.attachment('other', 'a')]).toEqual([
      [1, 2],
      'b',
    ]);
  });
});
