import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { TestHub } from '../kit/hub.ts';
import { put, startServer } from '../kit/lived-in.ts';

const statusWith = async (hub, token) =>
  (await fetch(`${hub.url}/metrics`, { headers: { authorization: `Bearer ${token}` } })).status;
const homeHas = (hub, text) =>
  readdirSync(hub.home, { recursive: true }).some(
    (name) =>
      name.includes(text) ||
      (statSync(join(hub.home, name)).isFile() && readFileSync(join(hub.home, name)).includes(text)),
  );

test('`acphub token` needs no hub, and its tokens are listed, revoked, and not on the disk', async () => {
  const hub = new TestHub();
  const [ci, other] = [await hub.json(['token', '--name', 'ci']), await hub.json(['token'])];
  expect(existsSync(join(hub.home, 'hub.json'))).toBe(false);
  const client = await (await hub.start()).client({ token: ci.token });
  const bystander = await hub.client({ token: other.token });
  expect(client.status.get().person).toMatchObject({ id: 'owner', role: 'owner' });
  expect([ci, other].map(({ token }) => homeHas(hub, token))).toEqual([false, false]);
  expect((await hub.cli(['share', 'list'])).stdout).toMatch(new RegExp(`${ci.id} +ci +owner +all +never`));

  await hub.json(['share', 'revoke', 'ci']);
  await client.status.until(({ state }) => state === 'closed');
  expect([await statusWith(hub, ci.token), await statusWith(hub, other.token), bystander.status.get().state]).toEqual([
    401,
    200,
    'open',
  ]);
});

test('the token file of format 1 is hashed and removed, and its token works until it is revoked', async () => {
  const hub = new TestHub();
  const token = 'the-token-of-an-earlier-version';
  put(join(hub.home, 'token'), `${token}\r\n`);
  put(join(hub.home, 'sign-in.html'), `#token=${token}`);
  await hub.start();
  expect([homeHas(hub, token), await statusWith(hub, token)]).toEqual([false, 200]);
  await hub.restart();
  expect(await statusWith(hub, token)).toBe(200);
  await hub.json(['share', 'revoke', 'token-file']);
  await hub.restart();
  expect(await statusWith(hub, token)).toBe(401);
});

test('a proof is good once and for a minute, and its name is none', async () => {
  const hub = await new TestHub().start();
  const prove = (secret, ageInSeconds) => {
    const hash = createHash('sha256').update(secret).digest('hex');
    const time = Date.now() / 1000 - ageInSeconds;
    put(join(hub.home, 'proofs', hash), '');
    utimesSync(join(hub.home, 'proofs', hash), time, time);
    return hash;
  };
  const [hash] = [prove('fresh', 0), prove('stale', 61), prove('unused', 61)];
  const statuses = [];
  for (const token of [hash, 'stale', 'fresh', 'fresh']) statuses.push(await statusWith(hub, token));
  expect([statuses, readdirSync(join(hub.home, 'proofs'))]).toEqual([[401, 401, 200, 401], []]);
});

test('a hub of the released version is named as such, and can be stopped', async () => {
  const hub = new TestHub();
  const address = join(hub.home, 'hub.json');
  const released = execa(process.execPath, ['-e', 'setInterval(() => {}, 1e6)'], { reject: false });
  onTestFinished(() => released.kill());
  const { url, paths } = await startServer();
  put(address, { pid: released.pid, url });
  expect(await hub.cli(['ls'])).toMatchObject({
    exitCode: 4,
    stderr: expect.stringContaining('Run `acphub stop` once'),
  });
  expect(await hub.json(['stop'])).toEqual({ stopped: true });
  expect([(await released).signal, paths, await hub.json(['ls'])]).toEqual(['SIGTERM', [], []]);
});
