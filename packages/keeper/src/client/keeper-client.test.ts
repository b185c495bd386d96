import { PassThrough } from 'node:stream';
import { setImmediate as nextTick } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { readFixture } from '../../../../test/kit/fixtures.ts';
import { KeeperClient } from './keeper-client.ts';

/** Written apart from `frames.ts`, so that a change there shows. */
function encode({ header, body }) {
  const parts = [JSON.stringify(header), body].map((text) => Buffer.from(text));
  const lengths = parts.map(({ length }) => Buffer.from(length.toString(16).padStart(8, '0'), 'hex'));
  return Buffer.concat([...lengths, ...parts]);
}

test('a hub still speaks version 1 of the protocol, byte for byte', async () => {
  const frames = readFixture('keeper-1.jsonl');
  const from = (side) => frames.filter((frame) => frame.from === side);
  const [toHub, fromHub, unsaid] = [new PassThrough(), new PassThrough(), from('keeper')];
  const keeperSays = (count) => toHub.write(Buffer.concat(unsaid.splice(0, count).map(encode))) && nextTick();
  const client = new KeeperClient(toHub, fromHub);

  await keeperSays(6);
  expect([client.pid, client.succeedsAHub, client.recall('colour')]).toEqual([100, true, 'blue']);
  const slot = client.slot('s');
  expect(slot.inherited(42)).toMatchObject({ state: 'committed', agent: { about: 'about' } });
  await slot.takeOver(42);
  const read = [];
  const agent = slot.adopt((stream, lines) => read.push([stream, String(lines)]));
  client.announce('ready');

  await keeperSays(1);
  expect(read).toEqual([['stdout', 'é\ntwo\n']]);
  agent.write('input\n');
  slot.cut(44, 'next').confirm();
  await Promise.all([agent.end(), keeperSays(1)]);
  expect(await agent.exited).toMatchObject({ detail: 'signal SIGTERM' });
  slot.noteExit();
  slot.cut(46).confirm();

  slot.start('b', { command: 'agent', args: ['--acp'], cwd: '/workspace', env: { NAME: 'value' } }, 'about b');
  client.remember('colour', undefined);
  client.announce('stopping');
  await keeperSays(2);
  expect([await client.dismissed, unsaid]).toEqual(['replaced', []]);
  expect(String(fromHub.read())).toBe(String(Buffer.concat(from('hub').map(encode))));
});
