import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { acphub } from '../../kit/binaries.mjs';
import { fillHome } from '../fill.mjs';
import { newPlace, startAcphub, startBaseline, withHubs } from '../hubs.mjs';
import { interleaved, openSession, timed, turn, verified } from '../loads.mjs';

const run = promisify(execFile);

async function sessionWith(hub, text) {
  const session = await openSession(hub, 1);
  await turn(session, text);
  session.close();
  return session.sessionId;
}

async function load(hub, sessionId, text) {
  const client = await hub.connect();
  client.expect(text);
  const time = await timed(() => client.request('session/load', { sessionId, cwd: hub.place.cwd, mcpServers: [] }));
  await verified([client]);
  client.transport.close();
  return time;
}

async function loading({ report, rounds, scale }) {
  const text = `mixed ${scale(100_000)}`;
  const place = newPlace();
  const [big, tiny] = await withHubs([() => startAcphub(place)], async ([hub]) => [
    await sessionWith(hub, text),
    await sessionWith(hub, 'mixed 10'),
  ]);
  // A new process, so that the history can only come from the file.
  await withHubs([() => startAcphub(place), startBaseline], async ([hub, baseline]) => {
    const subjects = [
      [hub, big],
      [baseline, await sessionWith(baseline, text)],
    ];
    const [ours, theirs] = await interleaved(subjects, rounds, ([each, sessionId]) => load(each, sessionId, text));
    report.less(`\`session/load\` of \`${text}\`, ms, beside the baseline`, ours.ms, theirs.ms, 20);

    const tail = (sessionId) =>
      timed(async () => {
        const client = await hub.connect();
        await client.request('_acphub/attach', { sessionId });
        client.transport.close();
      });
    const [long, short] = await interleaved([big, tiny], 10 * rounds, tail);
    report.within('Connecting and opening it at its tail, ms, beside a session of ten updates', long.ms, short.ms, 2);
  });
}

async function manySessions({ report, rounds, scale }) {
  const [crowded, tiny, empty] = [newPlace(), newPlace(), newPlace()];
  await fillHome(crowded, scale(10_000), 10);
  await fillHome(tiny, 50, 10);
  const startUp = async (place) => {
    let hub;
    const time = await timed(async () => {
      hub = await startAcphub(place);
    });
    await hub.stop();
    return time;
  };
  const [full, bare] = await interleaved([crowded, empty], rounds, startUp);
  report.within(`Start-up with ${scale(10_000)} sleeping sessions, ms, beside an empty hub`, full.ms, bare.ms, 2);

  await withHubs(
    [crowded, tiny].map((place) => () => startAcphub(place)),
    async (hubs) => {
      const clients = await Promise.all(hubs.map((hub) => hub.connect()));
      const [many, few] = await interleaved(clients, 10 * rounds, (client) =>
        timed(() => client.request('session/list', {})),
      );
      report.within('Listing 50 of them, ms, beside a hub of 50', many.ms, few.ms, 2);
      const [busy, idle] = await Promise.all(hubs.map((hub) => hub.usageAtRest()));
      report.within('Memory with them, MB, beside a hub of 50', busy.rss / 1e6, idle.rss / 1e6);
      const { stdout } = await run('ps', ['-A', '-o', 'ppid=,args=']);
      report.under(
        'Agent processes for them',
        stdout.split('\n').filter((line) => Number.parseInt(line, 10) === hubs[0].child.pid && !line.includes('serve'))
          .length,
        0,
      );
    },
  );
}

async function commands({ report, rounds, scale }) {
  const [big, small] = [newPlace(), newPlace()];
  await fillHome(big, scale(1000), 1000);
  await fillHome(small, 10, 10);
  await withHubs(
    [big, small].map((place) => () => startAcphub(place)),
    async () => {
      const command =
        ({ env, cwd }, ...args) =>
        () =>
          timed(() => run(process.execPath, args, { env, cwd }));
      const search = async () => {
        let found;
        const time = await timed(async () => {
          found = await run(process.execPath, [acphub, 'search', 'parser', 'item77'], big);
        });
        if (!found.stdout.includes('item77')) throw new Error('The search found nothing');
        return time;
      };
      report.under(`First search, which indexes ${scale(1000)} sessions of 1,000 updates, ms`, (await search()).ms);
      const subjects = [command(small, '-e', '0'), command(small, acphub, 'ls'), command(big, acphub, 'ls'), search];
      const [node, ls, bigLs, searched] = await interleaved(subjects, 3 * rounds, (measure) => measure());
      report.within('`acphub ls`, ms, beside `node -e 0`', ls.ms, node.ms, 3);
      report.within(`\`acphub ls\` of ${scale(1000)} sessions, ms, beside \`node -e 0\``, bigLs.ms, node.ms, 3);
      report.within('`acphub search` of them, ms, beside the first `ls`', searched.ms, ls.ms, 2);
    },
  );
}

export async function history(run) {
  for (const part of [loading, manySessions, commands]) await part(run);
}
