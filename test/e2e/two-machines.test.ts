import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { becomes, twoMachines } from '../kit/machines.ts';
import { cableUp, canMakeMachines, lendPort, startSshd } from '../kit/namespaces.ts';
import { addCodex, bash, exec, lastRequest, shell, tool } from '../kit/real-agents.ts';
import { filesIn, writeFiles } from '../kit/repository.ts';
import { endRelayedWorker } from '../kit/ssh.ts';
import { gate } from '../kit/waiting.ts';

const PARTITION_MS = 30_000;

const plan = (...statuses) =>
  exec('update_plan', { plan: statuses.map((status, index) => ({ step: `Step ${index + 1}`, status })) });
const task = (subject) => tool('TaskCreate', { subject, description: subject });
const finish = (taskId) => tool('TaskUpdate', { taskId, status: 'completed' });

test.skipIf(!canMakeMachines)(
  'across two network namespaces and a real sshd, Claude Code and Codex move mid-checklist, work through a partition, come back and land',
  { timeout: 240_000 },
  async () => {
    const { hub, box, atHome, onBox, git } = await twoMachines('claude');
    const claude = { atHome, onBox };
    const codex = { atHome: await addCodex(hub), onBox: await addCodex(box) };
    const cable = cableUp(hub, box);
    for (const models of [claude, codex])
      await Promise.all([lendPort(hub, models.atHome.port), lendPort(box, models.onBox.port)]);
    await startSshd(hub, box);
    endRelayedWorker(hub, box, 'box');
    await hub.start();
    const names = ['claude', 'codex'];
    const say = (name, text) => hub.json(['send', name, '--wait', '--on-ask', 'allow', text]);
    const progressOf = async (name) => (await hub.json(['status', name])).progress;

    await hub.json(['new', '--agent', 'claude', '--name', 'claude', '--mode', 'acceptEdits']);
    await hub.json(['new', '--agent', 'codex', '--name', 'codex', '--worktree', '--mode', 'auto']);
    writeFiles(hub.cwd, { 'a.txt': 'uncommitted\n' });
    claude.atHome.plays(task('One'), task('Two'), bash('echo one > claude.txt'), finish('1'), 'Halfway.');
    codex.atHome.plays(shell('echo one > codex.txt'), plan('completed', 'in_progress'), [{ text: 'Halfway.' }]);
    for (const name of names) await say(name, 'Remember the narwhal');

    expect(await hub.json(['workers', 'add', 'ssh://box'])).toMatchObject({ name: 'box', state: 'ready' });
    for (const name of names) {
      expect(await hub.json(['move', name, '--to', 'box'])).toMatchObject({
        worker: 'box',
        progress: { done: 1, total: 2 },
      });
    }

    const [unplugged, ...gates] = [gate(), gate(), gate(), gate(), gate()];
    const [asked, finished] = [gates.slice(0, 2), gates.slice(2)];
    const after =
      ({ open }, reply, wait) =>
      async () => {
        open();
        await wait;
        return reply;
      };
    claude.onBox.plays(
      after(asked[0], bash('echo two >> claude.txt'), unplugged.opened),
      finish('2'),
      after(finished[0], 'Finished on the box.'),
    );
    codex.onBox.plays(
      after(asked[1], shell('echo two >> codex.txt'), unplugged.opened),
      plan('completed', 'completed'),
      after(finished[1], [{ text: 'Finished on the box.' }]),
    );
    for (const name of names) await hub.json(['send', name, 'Go on']);
    await Promise.all(asked.map(({ opened }) => opened));
    cable.unplug();
    unplugged.open();
    // Both agents finish their turns with no hub. The length of the partition is what is being tested.
    await Promise.all([sleep(PARTITION_MS), becomes(hub, 'box', 'away'), ...finished.map(({ opened }) => opened)]);
    expect(await Promise.all(names.map(progressOf))).toEqual(names.map(() => ({ done: 1, total: 2 })));
    cable.plugIn();

    for (const [name, models] of Object.entries({ claude, codex })) {
      expect(await hub.json(['wait', name])).toMatchObject({ outcome: { stopReason: 'end_turn' } });
      expect([await progressOf(name), lastRequest(models.onBox)]).toEqual([
        { done: 2, total: 2 },
        expect.stringMatching(/narwhal.*Halfway/),
      ]);
      await hub.json(['move', name, '--to', 'local']);
      await say(name, 'What now?');
      expect(lastRequest(models.atHome)).toMatch(/narwhal.*Halfway.*Finished on the box.*What now/);
      await hub.json(['land', name]);
    }
    expect(filesIn(hub.cwd)).toEqual({
      'a.txt': 'uncommitted\n',
      'claude.txt': 'one\ntwo\n',
      'codex.txt': 'one\ntwo\n',
    });
    expect(git('status', '--porcelain')).toBe('');
  },
);
