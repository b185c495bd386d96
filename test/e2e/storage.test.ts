import { copyFileSync, linkSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { natsServer, puppetCluster, startGateway } from '../kit/cluster.ts';
import { puppetHub, TestHub } from '../kit/hub.ts';
import { joinWorker } from '../kit/machines.ts';
import { output } from '../kit/puppets.ts';
import { projectRepository } from '../kit/repository.ts';
import { repository } from '../kit/scratch.ts';

const MB = 2 ** 20;
const SECRET = 'xylophonequartz';

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());
// The index stores a word without the start that it shares with the one before.
const filesWith = (folder, word) =>
  filesIn(folder).filter((name) => readFileSync(join(folder, name)).includes(word.slice(3)));
const databaseBytes = ({ home }) =>
  filesIn(home)
    .filter((name) => /\.db(-wal)?$/.test(name))
    .reduce((sum, name) => sum + statSync(join(home, name)).size, 0);

async function snapshotContents({ home, env }) {
  const [store] = readdirSync(join(home, 'snapshots'));
  const args = ['--git-dir', join(home, 'snapshots', store), 'cat-file', '--batch-all-objects', '--batch'];
  return (await execa('git', args, { env, extendEnv: false })).stdout;
}

/** Its prompts are a word and a count: it makes so many calls that print the word. It can fork. */
const SCRIPT = {
  initialize: () => ({
    protocolVersion: 1,
    agentCapabilities: { loadSession: true, sessionCapabilities: { fork: {} } },
  }),
  'session/fork': () => ({ sessionId: 'native' }),
  'session/prompt': (_, agent) => {
    const [word, count] = agent.turn.text.split(' ');
    for (let index = 0; index < Number(count); index++) {
      const content = output(`${word} `.repeat(1 + ((index * 37) % 300)));
      agent.update('tool_call', { toolCallId: `${Math.random()}`, title: word, status: 'completed', content });
    }
    agent.turn.end();
  },
};

describe('`rm`, then a clean stop', () => {
  test.each(['this version', 'the first release'])(
    'leaves no copy in a home of %s, and frees the space',
    async (maker) => {
      const { hub, puppets } = await puppetHub(SCRIPT);
      if (maker === 'the first release')
        copyFileSync(join(repository, 'test/fixtures/format-1.db'), join(hub.home, 'acphub.db'));
      projectRepository(hub);
      const client = await (await hub.start()).client();
      const kept = await client.create({ cwd: hub.cwd, name: 'kept' });
      await puppets.next();
      const doomed = await client.create({ cwd: hub.cwd, name: SECRET, wireLog: true });
      (await puppets.next()).order('write', { stream: 'stdout', text: `${SECRET} is not JSON\n` });
      const a = await hub.connect();
      writeFileSync(join(hub.cwd, 'notes.txt'), SECRET);
      await a.resume(doomed.id);
      await a.prompt(doomed.id, `${SECRET} 0`);
      rmSync(join(hub.cwd, 'notes.txt'));
      await a.resume(kept.id);
      // Small commits of both sessions share pages.
      for (let turn = 0; turn < 30; turn++)
        for (const [{ id }, words] of [
          [doomed, `${SECRET} ${turn % 10 ? 1 : 1000}`],
          [kept, 'walrus 1'],
        ]) {
          await a.prompt(id, words);
        }
      expect(await hub.json(['search', SECRET])).not.toEqual([]);
      expect(filesWith(hub.home, SECRET)).toEqual(
        expect.arrayContaining(['acphub.db', 'search.db', `logs/wire/${doomed.id}.jsonl`]),
      );
      expect(databaseBytes(hub)).toBeGreaterThan(10 * MB);
      expect(await snapshotContents(hub)).toContain(SECRET);
      const history = (await hub.cli(['export', 'kept'])).stdout;

      await hub.json(['rm', SECRET]);
      await hub.json(['stop']);
      expect(filesWith(hub.home, SECRET)).toEqual([]);
      expect(await snapshotContents(hub)).not.toContain(SECRET);
      expect(databaseBytes(hub)).toBeLessThan(MB);
      await hub.restart('SIGTERM', '0');
      expect((await hub.cli(['export', 'kept'])).stdout).toBe(history);
      expect(await hub.json(['search', 'walrus'])).not.toEqual([]);
    },
  );

  test('also clears what the first release had deleted', async () => {
    const hub = new TestHub();
    const file = join(hub.home, 'acphub.db');
    copyFileSync(join(repository, 'test/fixtures/format-1.db'), file);
    const database = new DatabaseSync(file);
    database.exec(`PRAGMA secure_delete = FAST; INSERT INTO batches VALUES ('gone', 1, '${SECRET.repeat(9000)}')`);
    database.exec("DELETE FROM batches WHERE session_id = 'gone'");
    database.close();
    expect(filesWith(hub.home, SECRET)).toEqual(['acphub.db']);
    await (await hub.start()).kill('SIGTERM');
    expect(filesWith(hub.home, SECRET)).toEqual([]);
  });
});

describe.each(['hub', 'linked worker'])('a %s that is killed', (victim) => {
  async function withLongSession() {
    const { hub: machine } = await puppetHub(SCRIPT);
    const hub = await (victim === 'hub' ? machine : Object.assign(new TestHub(), { cwd: machine.cwd })).start();
    if (machine !== hub) await joinWorker(hub, machine);
    const { id } = await hub.json(['new', ...(machine === hub ? [] : ['--worker', 'box'])]);
    await (await hub.client()).request('_acphub/send', {
      sessionId: id,
      prompt: [{ type: 'text', text: `${SECRET} 12000` }],
    });
    await hub.shows(id, ({ lastTurn }) => lastTurn);
    const query = (sql, file = join(hub.home, 'acphub.db')) => {
      const database = new DatabaseSync(file, { readOnly: true, timeout: 5000 });
      const rows = database.prepare(sql).all();
      database.close();
      return rows.map((row) => row.id);
    };
    const stored = (file) =>
      query('SELECT session_id AS id FROM batches UNION SELECT session_id FROM attachments', file);
    /** Holds the machine still as soon as this is true. The caller then sees whether that was too late. */
    async function freezeWhen(condition) {
      await expect.poll(condition, { interval: 1 }).toBe(true);
      process.kill(machine.running.pid, 'SIGSTOP');
    }
    const listed = () => query('SELECT id FROM sessions');
    return { hub, machine, id, stored, listed, freezeWhen };
  }

  test('during a fork leaves nothing, in the home or in a backup', async () => {
    const { hub, machine, id, stored, listed, freezeWhen } = await withLongSession();
    (await hub.client()).request('session/fork', { sessionId: id }).catch(() => {});
    await freezeWhen(() => stored().length === 2);
    expect(listed()).toEqual([id]);
    expect(stored((await hub.json(['backup', 'copy.db'])).file)).toEqual([id]);
    await machine.crash();
    await expect.poll(() => stored().toSorted()).toEqual(listed().toSorted());
    expect(stored()).toEqual([id]);
  });

  test('during a deletion has it finished by the next start', async () => {
    const { hub, machine, id, stored, listed, freezeWhen } = await withLongSession();
    await hub.json(['search', SECRET]);
    (await hub.client()).request('session/delete', { sessionId: id }).catch(() => {});
    await freezeWhen(() => listed().length === 0);
    await machine.crash();
    await expect.poll(() => stored()).toEqual([]);
    await expect.poll(() => filesIn(join(machine.home, 'marks/unfinished'))).toEqual([]);
    await hub.kill('SIGTERM');
    expect(filesWith(hub.home, SECRET)).toEqual([]);
  });
});

test('`status` says how much disk is used, and by what', async () => {
  const hub = await new TestHub().start();
  for (const folder of ['worktrees/one', 'workers/box/snapshots'])
    mkdirSync(join(hub.home, folder), { recursive: true });
  writeFileSync(join(hub.home, 'worktrees/one/file'), Buffer.alloc(20 * MB, 1));
  writeFileSync(join(hub.home, 'workers/box/snapshots/own'), Buffer.alloc(2 * MB, 1));
  writeFileSync(join(hub.cwd, 'object'), Buffer.alloc(9 * MB, 1));
  linkSync(join(hub.cwd, 'object'), join(hub.home, 'workers/box/snapshots/shared'));
  expect((await hub.cli(['status'])).stdout).toMatch(
    /^disk: +26 MB in \S+ \(worktrees 20 MB, other 4\.\d MB, snapshots 2\.0 MB, /m,
  );
  const { disk } = await hub.json(['status']);
  expect([disk.folder, Math.round(disk.bytes.worktrees / MB), disk.unfinished]).toEqual([hub.home, 20, []]);
});

describe('a name is given to one session only', () => {
  async function refusesSecondNames(one, other) {
    const [a, b] = [await one.client(), await other.client()];
    const create = (client, name) => client.create({ cwd: one.cwd, name });
    const [first, second] = [await create(a, 'first'), await create(b)];
    await second.send('hello 0');
    await one.shows(second.id, ({ lastTurn }) => lastTurn);
    const fork = (client, name) =>
      client.request('session/fork', { sessionId: second.id, _meta: { acphub: { name } } });
    const rename = (client, { id }, title) => client.request('session/set_title', { sessionId: id, title });

    const refusal = { code: -32041, message: expect.stringContaining(`${first.id.slice(0, 8)} is named "first"`) };
    await expect(create(b, 'first')).rejects.toMatchObject(refusal);
    await expect(fork(b, ' first ')).rejects.toMatchObject(refusal);
    await expect(rename(b, second, 'first\nand a line that is cut off')).rejects.toMatchObject(refusal);
    await expect(b.request('_acphub/imports/adopt', { nativeId: 'any', name: 'first' })).rejects.toMatchObject(refusal);
    expect(await one.cli(['new', '--name', 'first'])).toMatchObject({ exitCode: 6 });
    await rename(b, first, 'first');

    await fork(a);
    await fork(a);
    const race = await Promise.allSettled([create(a, 'x'), create(b, 'x'), fork(a, 'x'), rename(b, second, 'x')]);
    expect(race.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);

    await rename(a, first, 'renamed');
    await a.request('session/delete', { sessionId: (await create(b, 'first')).id });
    await create(b, 'first');
    const names = (await b.request('_acphub/sessions', {})).sessions.map(({ name }) => name);
    expect(names.filter((name) => /^(first|x|.*\(fork.*)$/.test(name)).sort()).toEqual([
      'first',
      'hello 0 (fork 2)',
      'hello 0 (fork)',
      'x',
    ]);
  }

  test('by one hub', async () => {
    const hub = await (await puppetHub(SCRIPT)).hub.start();
    await refusesSecondNames(hub, hub);
  });

  test.skipIf(!natsServer)('by two gateways', async () => {
    const { nats, hub } = await puppetCluster(SCRIPT);
    await refusesSecondNames(hub, await startGateway(nats.url, hub.cwd));
    expect((await hub.json(['status'])).disk.natsBytes).toBeGreaterThan(0);
  });
});
