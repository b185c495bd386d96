import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { natsServer, startGateway, startNats, startWorker } from '../kit/cluster.ts';
import { TestHub } from '../kit/hub.ts';
import { repository } from '../kit/scratch.ts';

const fixture = (extension) => join(repository, `test/fixtures/format-1-cluster.${extension}`);
const recordsOf = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test.skipIf(!natsServer)("the first release's streams open whole, and their session goes on", async () => {
  const { url, servers } = await startNats();
  const [server] = servers;
  await server.kill();
  await execa('tar', ['-xzf', fixture('tar.gz'), '-C', server.store]);
  await server.start();

  await startWorker(new TestHub(), url, 'one', ['--folder', '/']);
  const hub = await startGateway(url, '/');
  const [{ status: _, ...session }, ...events] = recordsOf(readFileSync(fixture('jsonl'), 'utf8'));
  const { id } = session;
  expect(recordsOf((await hub.cli(['export', id, '--json'])).stdout)).toMatchObject([session, ...events]);
  expect(await hub.json(['share', 'list'])).toMatchObject([{ name: 'phone', sessionId: id }]);
  expect(await hub.json(['search', '日本語'])).toMatchObject([{ sessionId: id }]);
  await hub.shows(id, ({ status }) => status === 'asleep');
  expect(await hub.json(['send', id, 'hello', '--key', 'first'])).toMatchObject({ disposition: 'ended' });
  expect(await hub.json(['send', id, 'again', '--wait'])).toMatchObject({ stopReason: 'end_turn' });
});
