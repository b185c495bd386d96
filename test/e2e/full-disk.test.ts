// A file system that really fills up. Only root can make one, so elsewhere this is skipped.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { EVERYTHING } from '../kit/acp-client.ts';
import { TestHub } from '../kit/hub.ts';
import { isRunning } from '../kit/processes.ts';
import { begin, startPuppets } from '../kit/puppets.ts';

test('on a full disk, `cancel` stops the work, `rm` makes room, and a start says why it fails', async ({ skip }) => {
  const hub = new TestHub();
  skip((await execa('mount', ['-t', 'tmpfs', '-o', 'size=12m,mode=700', 'tmpfs', hub.home], { reject: false })).failed);
  onTestFinished(async () => {
    if (hub.process) await hub.kill('SIGTERM');
    await execa('umount', ['--lazy', hub.home]);
  });
  const puppets = await startPuppets(hub.root);
  hub.configure({ defaultAgent: 'puppet', port: 0, agents: { puppet: puppets.profile } });
  const a = await (await hub.start()).connect({ capabilities: EVERYTHING });
  const [id, agent] = [await a.create(), await puppets.next()];
  await begin(a, id, agent);
  for (let index = 0; index < 300; index++) agent.say('x'.repeat(50_000));
  await a.isTold(/disk is full|free space/);

  expect([(await hub.cli(['cancel', id])).stderr, await isRunning(agent.pid)]).toEqual([
    expect.stringContaining('is stopped'),
    false,
  ]);
  await hub.json(['rm', id]);
  expect(await hub.json(['run', '--agent', 'demo', 'hello'])).toMatchObject({ stopReason: 'end_turn' });

  await hub.kill('SIGTERM');
  expect(() => writeFileSync(join(hub.home, 'filler'), Buffer.alloc(12 * 2 ** 20))).toThrow('ENOSPC');
  expect((await hub.cli(['ls'])).stderr).toMatch(/free (some )?space/);
});
