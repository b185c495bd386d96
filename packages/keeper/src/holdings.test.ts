import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { keeperInProcess } from '../../../test/kit/keeper.ts';
import { Watchable } from '../../../test/kit/waiting.ts';
import { frameWriter, readFrames } from './frames.ts';
import { HELD_BYTES } from './held-agent.ts';

const launchOf = (script) => ({ command: '/bin/sh', args: ['-c', script], cwd: '/', env: { PATH: '/usr/bin:/bin' } });

function reader() {
  const read = Object.assign(new Watchable(), { text: '' });
  read.onLines = (_, lines) => {
    read.text += lines;
    read.changed();
  };
  read.has = (words) => read.until(() => read.text.includes(words));
  return read;
}

async function adopt(client, name, head) {
  const [slot, read] = [client.slot(name), reader()];
  const inherited = slot.inherited(head);
  await slot.takeOver(head);
  return { slot, read, inherited, agent: slot.adopt(read.onLines) };
}

test('frames arrive whole, however the stream is cut', async () => {
  const frames = fc.array(
    fc.tuple(fc.record({ name: fc.string({ unit: 'grapheme' }) }), fc.string({ unit: 'grapheme' })),
  );
  const property = fc.asyncProperty(frames, fc.integer({ min: 1, max: 40 }), async (sent, size) => {
    const [written, cut, received] = [new PassThrough(), new PassThrough(), []];
    const send = frameWriter(written);
    for (const [header, body] of sent) send(header, [body]);
    await new Promise(process.nextTick);
    const bytes = Buffer.concat(await written.end().toArray());
    const closed = readFrames(cut, (header, body) => received.push([header, String(body)]));
    for (let at = 0; at < bytes.length; at += size) cut.write(bytes.subarray(at, at + size));
    cut.end();
    await closed;
    expect(received).toEqual(sent);
  });
  await fc.assert(property, { seed: 2027 });
});

test.each([
  ['before', 1, 'first', 'one\nend\n'],
  ['after', 2, 'second', 'two\nend\n'],
])(
  'if the hub dies %s a commit, its input is written and its output given again only as that says',
  async (_, head, state, rest) => {
    const keeper = keeperInProcess();
    const [slot, read] = [(await keeper.nextHub()).slot('s'), reader()];
    const agent = slot.start('a', launchOf('cat'), 'about it', read.onLines);
    agent.write('one\n');
    slot.cut(1, 'first').confirm();
    await read.has('one');
    agent.write('two\n');
    await slot.cut(2, 'second').handed;

    const next = await adopt(await keeper.nextHub('killed'), 's', head);
    expect(next.inherited).toMatchObject({ state, agent: { about: 'about it' } });
    next.agent.write('end\n');
    next.slot.cut(head, 'third').confirm();
    await next.read.has('end');
    expect(next.read.text).toBe(rest);
  },
);

test('nothing is adopted from a journal that something else has written to', async () => {
  const keeper = keeperInProcess();
  await (await keeper.nextHub()).slot('s').cut(5, 'state').handed;
  const slot = (await keeper.nextHub()).slot('s');
  expect([4, 5, 6].map((head) => slot.inherited(head)?.state)).toEqual([undefined, 'state', undefined]);
});

test('a hub that confirms nothing makes the agent wait at the bound, and loses nothing', async () => {
  const keeper = keeperInProcess();
  const lines = (8 * HELD_BYTES) / 1024;
  const flood = launchOf(`yes ${'x'.repeat(1023)} | head -n ${lines}`);
  const client = await keeper.nextHub();
  const [stalled, reading] = ['stalled', 'reading'].map((name) => {
    const flooded = { slot: client.slot(name), bytes: 0 };
    flooded.agent = flooded.slot.start(name, flood, '', (_, more) => (flooded.bytes += more.length));
    return flooded;
  });
  function confirmAll({ slot }) {
    slot.onChange = () => slot.cut(0, 'state').confirm();
    slot.onChange();
  }
  let exited = false;
  stalled.agent.exited.then(() => (exited = true));
  confirmAll(reading);
  await reading.agent.exited;
  expect([exited, stalled.bytes < HELD_BYTES / 4]).toEqual([false, true]);
  confirmAll(stalled);
  await stalled.agent.exited;
  expect([stalled.bytes, reading.bytes]).toEqual([lines * 1024, lines * 1024]);
});

test.each([
  [['crashed', 'crashed'], true],
  [['crashed', 'killed'], false],
  [['killed', 'killed', 'killed'], true],
])('hubs that are %s on the same output mark its agent (%s), and no other', async (endings, marked) => {
  const keeper = keeperInProcess();
  const client = await keeper.nextHub();
  const names = ['innocent', 'guilty', 'waiting'];
  for (const name of names) {
    const [slot, read] = [client.slot(name), reader()];
    slot.start(name, launchOf(`echo ${name}; cat`), '', read.onLines);
    slot.cut(0, 'state');
    await read.has(name);
  }
  for (const [index, ending] of endings.slice(0, -1).entries()) {
    const next = await keeper.nextHub(ending);
    const innocent = await adopt(next, 'innocent', 0);
    const [guilty, waiting] = [await adopt(next, 'guilty', 0), await adopt(next, 'waiting', 0)];
    if (index === 0) await innocent.read.has('innocent').then(() => innocent.slot.cut(0, 'state').confirm());
    await guilty.read.has('guilty');
    expect(waiting.read.text).toBe('');
  }
  const last = await keeper.nextHub(endings.at(-1));
  expect(names.map((name) => last.slot(name).inherited(0).agent.poisonous)).toEqual([false, marked, false]);
});
