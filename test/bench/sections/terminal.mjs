import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { acphub } from '../../kit/binaries.mjs';
import { startAcphub, withHubs } from '../hubs.mjs';
import { interleaved, openSession, percentile, timed, turn } from '../loads.mjs';

const KEY_EVERY_MS = 100;
const FRAME_END = '\u001b[?2026l';
const TYPED = 'abcdefghijklmnopqrstuvwxyz';

/** `attach` in a terminal of 120 by 40, which util-linux's `script` makes. */
function attach({ env, cwd }, sessionId) {
  const command = `stty cols 120 rows 40; exec '${process.execPath}' '${acphub}' attach ${sessionId}`;
  const child = spawn('script', ['-qfc', command, '/dev/null'], { env: { ...env, TERM: 'xterm-256color' }, cwd });
  const screen = child.stdout.setEncoding('utf8');
  return {
    screen,
    type: (keys) => child.stdin.write(keys),
    drawn: (text) =>
      new Promise((resolve) => {
        let seen = '';
        screen.on('data', function look(more) {
          seen = seen.slice(-text.length) + more;
          if (seen.includes(text)) resolve(screen.off('data', look));
        });
      }),
    leave: () => child.stdin.write('\u0004') && once(child, 'exit'),
  };
}

async function whileStreaming(hub, session, text) {
  const terminal = attach(hub.place, session.sessionId);
  await terminal.drawn('Enter sends');
  const [echoes, lags] = [[], []];
  let unfinished = '';
  terminal.screen.on('data', (more) => {
    const frames = (unfinished + more).split(FRAME_END);
    unfinished = frames.pop();
    const micros = frames
      .join()
      .match(/\b\d{16}\b/g)
      ?.map(Number);
    if (micros) lags.push(performance.timeOrigin + performance.now() - Math.max(...micros) / 1000);
  });
  let streaming = true;
  const streamed = turn(session, text).finally(() => {
    streaming = false;
  });
  for (let key = 0; streaming; key++) {
    const line = TYPED.slice(0, (key % TYPED.length) + 1);
    terminal.type(line.length === 1 ? `\u0015${line}` : line.at(-1));
    echoes.push((await timed(() => terminal.drawn(`> ${line}`))).ms);
    await sleep(KEY_EVERY_MS);
  }
  await streamed;
  await terminal.leave();
  return { echoes, lags };
}

export const terminal = ({ report, rounds, scale }) =>
  withHubs([startAcphub], async ([hub]) => {
    const sessions = [await openSession(hub, 1), await openSession(hub, 1)];
    const text = `mixed ${scale(100_000)}`;
    await turn(sessions[0], text);
    await turn(sessions[1], 'mixed 20');
    const [long, short] = await interleaved(sessions, 2 * rounds, async ({ sessionId }) => {
      const opened = attach(hub.place, sessionId);
      const { ms } = await timed(() => opened.drawn('Enter sends'));
      await opened.leave();
      return { ms };
    });
    report.within(`\`attach\` to its first screen, ms, on \`${text}\` beside \`mixed 20\``, long.ms, short.ms, 2);

    const { echoes, lags } = await whileStreaming(hub, sessions[0], `paced ${scale(4000)} 200`);
    for (const [name, fraction] of [
      ['p50', 0.5],
      ['p99', 0.99],
    ]) {
      report.under(`200 updates a second: from a key to its echo, ${name} ms`, percentile(echoes, fraction), 50);
      report.under(`The same: the age of a frame's newest update, ${name} ms`, percentile(lags, fraction), 100);
    }
  });
