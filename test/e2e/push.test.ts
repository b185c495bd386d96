// No push service can be reached from a test, so its part is played here: the post is caught, and decrypted.
import { createECDH, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { initialState, summarize } from '@acphub/protocol';
import ece from 'http_ece';
import { expect, test } from 'vitest';
import { button, eventually, withBrowser } from '../kit/browser.ts';
import { bareGateway } from '../kit/gateway.ts';
import { repository } from '../kit/scratch.ts';
import { Inbox } from '../kit/waiting.ts';

const browser = withBrowser();

function newDevice(name) {
  const [privateKey, auth] = [createECDH('prime256v1'), randomBytes(16).toString('base64url')];
  const subscription = {
    endpoint: `https://push.example.com/${name}`,
    keys: { p256dh: privateKey.generateKeys('base64url'), auth },
  };
  return {
    subscription,
    decrypt: ({ body }) => String(ece.decrypt(body, { version: 'aes128gcm', privateKey, authSecret: auth })),
  };
}

async function pushingGateway() {
  const posts = new Inbox();
  const gateway = await bareGateway({
    dashboard: join(repository, 'dist/dashboard'),
    async postPush(post) {
      posts.put(post);
      return post.endpoint.endsWith('/gone') ? 410 : 201;
    },
  });
  const base = summarize({ id: 'session', agent: 'claude', cwd: '/', createdAt: 0 }, initialState);
  const show = (change) =>
    gateway.directory.put({ ...base, name: 'Fix the login', listed: true, updatedAt: Date.now(), ...change });
  await show();
  await gateway.directory.put({ ...base, id: 'another' });
  return { ...gateway, posts, show };
}

const ASKING = { status: 'needs_action', asks: [{ id: 'ask-1', title: 'deploy --key hunter2' }] };

test('each device hears only what its holder may see and answer, and nothing once the invitation or subscription has ended', async () => {
  const { enter, posts, show, directory } = await pushingGateway();
  const owner = await enter();
  await owner.request('_acphub/push/key', {});
  const guests = {};
  for (const [name, role, sessionId] of [
    ['approver', 'approver', 'session'],
    ['viewer', 'viewer'],
    ['stranger', 'approver', 'another'],
    ['revoked', 'approver'],
    ['gone', 'approver'],
  ]) {
    const { token, invitation } = await owner.request('_acphub/invitations/create', { name, role, sessionId });
    guests[name] = { ...newDevice(name), invitation };
    await (await enter(token)).request('_acphub/push/subscribe', guests[name].subscription);
  }
  await directory.revoke(guests.revoked.invitation.id);
  const called = (from) =>
    posts.all
      .slice(from)
      .map(({ endpoint }) => endpoint.split('/').at(-1))
      .sort();

  await show(ASKING);
  await expect.poll(async () => (await directory.push()).devices.length).toBe(4);
  expect(called(0)).toEqual(['approver', 'gone']);
  expect(JSON.parse(guests.approver.decrypt(posts.all[0]))).toEqual({
    text: 'claude needs you: Fix the login',
    path: '/sessions/session',
    ask: 'ask-1',
  });
  await show({ lastTurn: { id: 'turn', stopReason: 'end_turn' } });
  await posts.until(() => posts.all.length >= 4);
  expect(called(2)).toEqual(['approver', 'viewer']);
  await expect(
    owner.request('_acphub/push/subscribe', { ...newDevice('x').subscription, endpoint: 'https://127.0.0.1/' }),
  ).rejects.toThrow('public HTTPS');
});

browser.test(
  'a page subscribes, its service worker shows the push with the way to the request, and signing out ends it',
  async () => {
    const { url, enter, posts, show, directory } = await pushingGateway();
    const { token } = await (await enter()).request('_acphub/invitations/create', { name: 'phone', role: 'approver' });
    const device = newDevice('phone');
    const page = await browser.open(`${url}/#token=${token}`, { permissions: ['notifications'] }, (context) =>
      context.addInitScript((json) => {
        const subscription = { endpoint: json.endpoint, toJSON: () => json, unsubscribe: async () => true };
        PushManager.prototype.subscribe = PushManager.prototype.getSubscription = async () => subscription;
        document.hasFocus = () => true;
      }, device.subscription),
    );
    const devtools = await page.context().newCDPSession(page);
    const registrations = new Inbox();
    devtools.on('ServiceWorker.workerRegistrationUpdated', (event) =>
      event.registrations.forEach((each) => void registrations.put(each)),
    );
    await devtools.send('ServiceWorker.enable');
    await button(page, 'Settings').click();
    await button(page, 'Turn notifications on').click();
    const devices = async () => (await directory.push()).devices.length;
    await eventually(devices).toBe(1);

    await show(ASKING);
    const { registrationId } = await registrations.next();
    await devtools.send('ServiceWorker.deliverPushMessage', {
      origin: url,
      registrationId,
      data: device.decrypt(await posts.next()),
    });
    await eventually(() =>
      page.evaluate(async () =>
        (await (await navigator.serviceWorker.ready).getNotifications()).map(({ body, data }) => [body, data.path]),
      ),
    ).toEqual([['claude needs you: Fix the login', '/sessions/session?ask=ask-1']]);

    await button(page, 'Settings').click();
    await button(page, 'Sign out').click();
    await eventually(devices).toBe(0);
  },
);
