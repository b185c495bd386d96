import { initialState, summarize } from '@acphub/protocol';
import { expect, test } from 'vitest';
import { Inbox } from '../kit/waiting.ts';
import { inEveryMode } from './modes.ts';

const summary = (id, createdAt, more) => ({
  ...summarize({ id, agent: 'a', cwd: '/a', createdAt }, { ...initialState, prompted: true }),
  ...more,
});
const invitation = (id, sessionId) => ({ id, name: id, role: 'viewer', sessionId, createdAt: 1, expiresAt: 2 });

function watching({ directory }) {
  const changes = new Inbox();
  directory.watch((change) => changes.put(change));
  return (type, id) =>
    changes.until(() => changes.all.find((change) => change.type === type && (change.id ?? change.summary.id) === id));
}

inEveryMode((open) => {
  test('it lists the latest first, by folder, project, name or id, a page at a time, and never the unlisted', async () => {
    const { directory } = await open();
    const worktree = { project: '/b', root: '/w', branch: 'x' };
    for (const each of [
      summary('aa', 1),
      summary('ab', 2, { cwd: '/b' }),
      summary('ba', 2, { cwd: '/w', worktree, name: 'a%' }),
      summary('hidden', 9, { listed: false }),
    ]) {
      await directory.put(each);
    }
    const ids = async (query) => (await directory.list({ limit: 10, ...query })).map(({ id }) => id);
    expect(await ids()).toEqual(['ba', 'ab', 'aa']);
    expect([await ids({ limit: 1 }), await ids({ after: { updatedAt: 2, id: 'ba' } })]).toEqual([['ba'], ['ab', 'aa']]);
    expect([await ids({ cwd: '/b' }), await ids({ cwd: '/w' })]).toEqual([['ba', 'ab'], ['ba']]);
    expect([await ids({ matching: 'a' }), await ids({ matching: 'a%' })]).toEqual([['ab', 'aa'], ['ba']]);
    expect((await directory.get('hidden')).id).toBe('hidden');
    for (const id of ['missing', '>', '*', 'a.b', 'a b', '']) expect(await directory.get(id)).toBeUndefined();
  });

  test('changes of the push settings that cross are both kept, and are no invitation', async () => {
    const { directory, other } = await open();
    const adding = (endpoint) => (settings) => ({ ...settings, devices: [...settings.devices, { endpoint }] });
    await Promise.all([directory.changePush(adding('a')), other.directory.changePush(adding('b'))]);
    await expect
      .poll(async () => (await directory.push()).devices.map(({ endpoint }) => endpoint).sort())
      .toEqual(['a', 'b']);
    expect(await directory.invitations()).toEqual([]);
  });

  test("a watcher hears of sessions, presence and revocations, and a session's invitations go with it", async () => {
    const { directory, other } = await open();
    const hears = watching(other);
    await directory.put(summary('s', 1));
    await directory.invite(invitation('to-session', 's'), 'hash1');
    await directory.invite(invitation('to-hub'), 'hash2');
    const phone = { name: 'phone', looks: true, answers: false };
    await directory.setPresence('s', [phone]);
    await Promise.all([hears('session', 's'), hears('presence', 's')]);
    expect([await other.directory.presence('s'), (await other.directory.invitation('hash1')).id]).toEqual([
      [phone],
      'to-session',
    ]);

    await directory.remove('s');
    await Promise.all([hears('session_removed', 's'), hears('invitation_revoked', 'to-session')]);
    expect((await directory.invitations()).map(({ id }) => id)).toEqual(['to-hub']);
    expect([await directory.revoke('to-hub'), await directory.revoke('to-hub')]).toEqual([true, false]);
    expect([await other.directory.invitation('hash2'), await other.directory.get('s')]).toEqual([undefined, undefined]);
  });

  test('a notification is claimed once, whoever races for it', async () => {
    const { directory, other } = await open();
    const claims = await Promise.all(
      [directory, other.directory, directory].map((each) => each.claimNotification('s', 'ask a.b *')),
    );
    expect(claims.filter(Boolean)).toHaveLength(1);
    expect(await directory.claimNotification('s', 'another')).toBe(true);
  });

  test('work on one name takes turns across gateways, sees what came before, and frees the name if it fails', async () => {
    const { directory, other } = await open();
    await expect(directory.withName('a *', () => Promise.reject(new Error('failed')))).rejects.toThrow('failed');
    const take = (each, id) =>
      each.withName('a *', async () => {
        const isFree = (await each.list({ matching: 'a *', limit: 9 })).length === 0;
        if (isFree) await each.put(summary(id, 1, { name: 'a *' }));
        return isFree;
      });
    const taken = await Promise.all([take(directory, 'a'), take(other.directory, 'b'), take(directory, 'aa')]);
    expect(taken.filter(Boolean)).toHaveLength(1);
  });

  test('unsettled sessions are remembered until they settle', async () => {
    const { directory } = await open();
    for (const id of ['a', 'b']) {
      await directory.put(summary(id, 1));
      await directory.markUnsettled(id, true);
    }
    await directory.markUnsettled('a', false);
    expect(await directory.unsettled()).toEqual(['b']);
  });
});
