import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ended } from '../../../../test/kit/processes.ts';
import { HiddenLineages } from './hidden-lineages.ts';
import { startProcess } from './process.ts';
import { parsePs } from './process-list.ts';

const listings = vi.hoisted((): string[] => []);

// A ps that shows no environment, as that of macOS does for the system's programs.
vi.mock('node:child_process', async (original) => {
  const real = await original<typeof import('node:child_process')>();
  const execFile = (program: string, args: string[], options: object, done: (error: unknown, result: object) => void) =>
    real.execFile(program, ['-Aww', ...args.slice(1)], options, (error, stdout) => {
      listings.push(String(stdout));
      done(error, { stdout });
    });
  return { ...real, execFile };
});

test('a system shell whose agent dies is ended, although ps hides its environment', async () => {
  const stub = vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
  onTestFinished(() => stub.mockRestore());
  // As Claude Code does, it gives the command a session of its own.
  const script = `console.log(require('child_process').spawn('/bin/sh', ['-c', 'sleep 100; true'], { detached: true }).pid)`;
  let shell = 0;
  const launch = { command: process.execPath, args: ['-e', script], cwd: '/', env: { PATH: '/usr/bin:/bin' } };
  const agent = startProcess(launch, `test/${randomUUID()}`, (_, lines) => {
    shell = Number(lines);
  });
  onTestFinished(() => agent.end());
  await expect.poll(() => listings.flatMap(parsePs).some(({ pid }) => pid === shell)).toBe(true);
  process.kill(agent.pid as number, 'SIGKILL');
  await agent.exited;
  await ended(shell);
});

const lineagesIn = (hidden: HiddenLineages, rows: [number, number, number, string, string?][]) => {
  const lines = rows.map(
    ([pid, parent, group, command, at = '09:00:00']) => `${pid} ${parent} ${group} S Sat Jan  2 ${at} 2027 ${command}`,
  );
  return hidden.complete(parsePs(lines.join('\n'))).map(({ lineage }) => lineage);
};

test("a lineage passes to children and within a group, but not into tmux's panes or to a reused pid", () => {
  const hidden = new HiddenLineages();
  expect(
    lineagesIn(hidden, [
      [10, 1, 10, '/bin/zsh -c npm start'],
      [11, 10, 10, 'node server.js ACPHUB_LINEAGE=a'],
      [12, 11, 12, '/bin/sleep 9'],
      [20, 1, 20, 'tmux new ACPHUB_LINEAGE=a'],
      [21, 20, 21, '-zsh'],
      [30, 1, 30, '/bin/zsh -c make'],
    ]),
  ).toEqual(['a', 'a', 'a', 'a', undefined, undefined]);
  expect(
    lineagesIn(hidden, [
      [10, 1, 10, '/bin/zsh -c other', '09:30:00'],
      [12, 1, 12, '/bin/sleep 9'],
    ]),
  ).toEqual([undefined, 'a']);
});
