import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratchFolder } from '../../../../test/kit/scratch.ts';

/** Sockets like those of agents' stdout, on a clock that moves only as lines are written. */
async function agents(count) {
  vi.resetModules();
  const { readBatched } = await import('./batched-reads.ts');
  const path = join(scratchFolder(), 's');
  const server = createServer().listen(path);
  const all = [];
  while (all.length < count) {
    const socket = connect(path);
    const [[stream]] = await Promise.all([once(server, 'connection'), once(socket, 'connect')]);
    const agent = { socket, stream, written: '', reads: [] };
    agent.reader = readBatched(stream, (bytes) => agent.reads.push(String(bytes)));
    all.push(agent);
  }
  server.close();
  vi.useFakeTimers({ toFake: ['setTimeout', 'performance'] });
  onTestFinished(() => {
    vi.useRealTimers();
    for (const { socket, stream } of all) for (const end of [socket, stream]) end.destroy();
  });
  return all;
}

async function writeLine(agents) {
  for (const agent of agents) {
    const line = `${agent.written.length}\n`;
    agent.written += line;
    agent.socket.write(line);
  }
  // One turn of the event loop takes up a pipe that is listened to again, and the next reads it.
  await nextTick();
  await nextTick();
}

async function stream(agents, lines, gapMs) {
  for (let count = 0; count < lines; count++) {
    await writeLine(agents);
    vi.advanceTimersByTime(gapMs);
  }
}

async function finish(agents) {
  const ended = agents.map(({ socket, stream }) => once(socket.end() && stream, 'end'));
  await nextTick();
  await vi.runAllTimersAsync();
  await Promise.all(ended);
  for (const { reads, written } of agents) expect(reads.join('')).toBe(written);
}

const isUpToDate = ({ reads, written }) => reads.join('') === written;

test('one agent at 200 lines a second is read as it writes', async () => {
  const all = await agents(1);
  await stream(all, 500, 5);
  await finish(all);
  expect(all[0].reads).toHaveLength(500);
});

test('a flood of small writes is read in few pieces, to its end', async () => {
  const all = await agents(1);
  await stream(all, 1000, 1);
  await finish(all);
  expect(all[0].reads.length).toBeLessThan(150);
});

test('many streaming agents are read together, but a first token and a reply do not wait', async () => {
  const [quiet, ...busy] = await agents(13);
  await stream(busy, 100, 10);
  expect(Math.max(...busy.map(({ reads }) => reads.length))).toBeLessThan(50);

  busy[0].reader.expectReply();
  await writeLine([quiet, ...busy]);
  expect([quiet, ...busy].filter(isUpToDate)).toEqual([quiet, busy[0]]);
  await finish([quiet, ...busy]);
});

test('a paused pipe is read by no tick, and loses nothing', async () => {
  const [agent] = await agents(1);
  await stream([agent], 200, 1);
  agent.reader.pause();
  const before = agent.reads.length;
  await stream([agent], 100, 1);
  expect(agent.reads).toHaveLength(before);
  agent.reader.resume();
  await finish([agent]);
});
