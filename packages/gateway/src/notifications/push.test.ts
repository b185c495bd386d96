import { expect, test } from 'vitest';
import { deviceHolders } from './push.ts';

test("an owner's device counts only while its token exists, except in a cluster, where another gateway may have that", async () => {
  const services = {
    directory: { invitations: async () => [] },
    owner: { name: 'owner', tokens: () => [{ id: 'kept', role: 'owner' }] },
  };
  const roles = (holderOf) => ['kept', 'gone'].map((credential) => holderOf({ credential, owner: true })?.role);
  expect(roles(await deviceHolders({ ...services, roster: {} }))).toEqual(['owner', undefined]);
  expect(roles(await deviceHolders(services))).toEqual(['owner', 'owner']);
});
